// The names of features, and the simplest host of them.

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/scalars.h"
#include "expression/binder.h"
#include "expression/printer.h"

namespace rankex {
namespace {

// Features inside features are put in normal form too, this many levels down. Each may double
// the escapes in a string.
constexpr int kNormalizedDepth = 8;

// Whether the text is a name, a number or a whole feature, and so needs no quotes.
bool IsPlain(absl::string_view argument) {
  int depth = 0;
  for (const char c : argument) {
    depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (depth < 0) return false;
    if (depth == 0 && !absl::ascii_isalnum(c) && !absl::StrContains("_+-$@.)", c)) return false;
  }
  return depth == 0 && !argument.empty();
}

Feature Spell(const Expr& reference, int depth) {
  Feature feature{
      .name = reference->text, .output = reference->output(), .range = reference->range};
  for (const Expr& argument : reference->children) {
    const bool nested = argument->kind == SyntaxKind::kReference && depth < kNormalizedDepth;
    // Digits may be a key, such as 007 or an id of 64 bits, which a double would change.
    const bool is_spelt =
        argument->kind == SyntaxKind::kNumber && argument->range &&
        argument->range.text().find_first_not_of("-0123456789") == std::string::npos;
    feature.arguments.push_back(argument->kind == SyntaxKind::kString ? argument->text
                                : is_spelt ? std::string(argument->range.text())
                                : nested   ? Spell(argument, depth + 1).ToString()
                                           : Print(argument));
  }
  return feature;
}

}  // namespace

std::string Feature::ToString() const {
  const auto format = [](std::string* out, const std::string& argument) {
    out->append(IsPlain(argument) ? argument : Quote(argument));
  };
  std::string text = name;
  if (!arguments.empty()) absl::StrAppend(&text, "(", absl::StrJoin(arguments, ",", format), ")");
  if (!output.empty()) absl::StrAppend(&text, ".", output);
  return text;
}

Feature ToFeature(const Expr& reference) { return Spell(reference, 0); }

DeclaredInputs::DeclaredInputs(const std::vector<Input>& inputs) {
  for (const Input& input : inputs) Declare(input);
}

void DeclaredInputs::Declare(Input input) {
  std::string name = input.name;
  inputs_.insert_or_assign(std::move(name), std::move(input));
}

void DeclaredInputs::Alias(std::string name, NodeId node) {
  aliases_.insert_or_assign(std::move(name), node);
}

absl::StatusOr<std::optional<NodeId>> DeclaredInputs::Resolve(const Feature& feature,
                                                              Binder& binder) {
  const std::string name = feature.ToString();
  if (const auto alias = aliases_.find(name); alias != aliases_.end()) return alias->second;
  const auto input = inputs_.find(name);
  if (input == inputs_.end()) return std::nullopt;
  return binder.graph().AddInput(input->second);
}

std::vector<std::string> DeclaredInputs::Names() const {
  std::vector<std::string> names;
  for (const auto& [name, input] : inputs_) names.push_back(name);
  for (const auto& [name, node] : aliases_) names.push_back(name);
  return names;
}

}  // namespace rankex
