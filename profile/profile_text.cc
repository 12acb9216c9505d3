#include "profile/profile_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "search/schema/rank_profile.h"

namespace rankex {
namespace {

std::string Trimmed(absl::string_view text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

}  // namespace

absl::StatusOr<SourceRange> ExpressionSource(const Statement& expression,
                                             const ApplicationFiles& files) {
  absl::string_view file = expression.value;
  if (!absl::ConsumePrefix(&file, "file:")) return expression.value_range;
  std::string name = StripQuotes(file);
  if (!name.ends_with(".expression")) name += ".expression";
  // It lies beside the file that names it, or else beside the schema.
  const std::string& here = expression.value_range.source->name;
  std::string path = here.substr(0, here.rfind('/') + 1) + name;
  if (!files.Contains(path)) path = here.substr(0, here.find('/') + 1) + name;
  absl::StatusOr<SourceRange> text = files.ReadSource(path);
  if (!text.ok()) return ErrorAt(expression.value_range, text.status().message());
  return text;
}

absl::StatusOr<WrittenProfile> ReadProfileText(const BoundProfile& bound) {
  RANKEX_ASSIGN_OR_RETURN(const RankProfile profile,
                          RankProfile::Resolve(*bound.name.schema, bound.name.profile));
  WrittenProfile written;
  for (const absl::string_view phase : kPhaseNames) {
    if (const Statement* expression = profile.Find(phase, "expression")) {
      RANKEX_ASSIGN_OR_RETURN(const SourceRange text,
                              ExpressionSource(*expression, bound.application->files()));
      written.phases.emplace_back(phase, Trimmed(text.text()));
    } else if (phase == kPhaseNames[kFirstPhase]) {
      written.phases.emplace_back(phase, "nativeRank");
    }
  }
  for (const auto& [name, function] : profile.All("function")) {
    const Statement* expression = function->Find("expression");
    if (expression != nullptr) written.functions.emplace_back(name, Trimmed(expression->value));
  }
  for (const auto& [name, input] : profile.All("input"))
    written.defaults[name] = Trimmed(input->value);
  for (const auto& [key, property] : profile.All("rank-property")) {
    const std::optional<std::string> name = key.starts_with('$') ? key.substr(1) : InputOfKey(key);
    if (name && written.defaults[*name].empty())
      written.defaults[*name] = StripQuotes(property->value);
  }
  const Query plain = bound.application->MakeQuery({}).value_or(Query());
  for (const auto& [name, value] : plain.inputs) written.defaults[name] = value.text;
  return written;
}

}  // namespace rankex
