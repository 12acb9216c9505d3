#include "search/query/presentation.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/query/yql.h"

namespace rankex {
namespace {

// "2", "2.5s" or "500 ms".
absl::StatusOr<double> ParseSeconds(absl::string_view text) {
  constexpr std::pair<absl::string_view, double> kUnits[] = {
      {"ms", 1e-3}, {"µs", 1e-6}, {"ks", 1e3}, {"s", 1}, {"", 1}};
  for (const auto& [unit, seconds] : kUnits) {
    absl::string_view digits = absl::StripAsciiWhitespace(text);
    if (!absl::ConsumeSuffix(&digits, unit)) continue;
    const std::optional<double> count = ParseNumber(absl::StripAsciiWhitespace(digits));
    if (count && *count >= 0) return *count * seconds;
  }
  return Invalid("timeout: expected a time such as 2s or 500ms, but found ", Quote(text));
}

void ReadYql(const Query& query, Presentation& presentation) {
  const auto& clauses = query.yql->clauses;
  if (clauses.size() > 1 && clauses[0].rule == "SELECT") {
    const ParseTree& projection = clauses[1];
    if (projection.children.empty() && projection.text != "*")
      presentation.selected.push_back(projection.text);
    for (const ParseTree& name : projection.children) {
      if (name.text != "," && name.text != "*") presentation.selected.push_back(name.text);
    }
  }
  const ParseTree* timeout = query.yql->Find("timeout");
  if (timeout == nullptr) return;
  const std::string* text =
      timeout->rule == "parameter" ? query.FindParameter((*timeout)[1].text) : &timeout->text;
  if (const std::optional<double> milliseconds = text ? ParseNumber(*text) : std::nullopt)
    presentation.timeout = *milliseconds / 1000;
}

}  // namespace

absl::StatusOr<TensorFormat> TensorFormat::Parse(absl::string_view name) {
  absl::string_view form = name.empty() ? "short" : name;
  const bool is_bare = absl::ConsumeSuffix(&form, "-value");
  if (form == "short") return TensorFormat{JsonForm::kShort, is_bare};
  if (form == "long") return TensorFormat{JsonForm::kVerbose, is_bare};
  if (form == "hex") return TensorFormat{JsonForm::kHex, is_bare};
  return Invalid("format.tensors: expected short, long or hex, with or without -value, but found ",
                 Quote(name));
}

std::string TensorFormat::Print(const Tensor& value) const {
  if (value.type().is_scalar() && !std::isfinite(value.AsDouble())) return "null";
  std::string json = PrintJsonTensor(value, form);
  if (value.type().is_scalar()) return json;
  // Such a cell makes the sum so too. A label is followed by a colon.
  for (const std::string word : {"\"NaN\"", "\"Infinity\"", "\"-Infinity\""}) {
    if (std::isfinite(value.AsDouble())) break;
    absl::StrReplaceAll({{word + ",", "null,"}, {word + "]", "null]"}, {word + "}", "null}"}},
                        &json);
  }
  if (!is_bare) return json;
  const size_t start = json.find(':', json.find("\",\"")) + 1;  // Past the type and the next key.
  return json.substr(start, json.size() - start - 1);
}

absl::StatusOr<std::string> TensorFormat::Respell(const std::string& json,
                                                  const Limits& limits) const {
  const bool is_finite = !absl::StrContains(json, "NaN") && !absl::StrContains(json, "Infinity");
  if (form == JsonForm::kShort && !is_bare && is_finite) return json;
  RANKEX_ASSIGN_OR_RETURN(const Tensor value, ParseJsonTensor(json, nullptr, limits));
  return Print(value);
}

absl::StatusOr<Presentation> Presentation::Of(const Query& query) {
  Presentation presentation;
  for (const auto& [spelling, value] : query.parameters) {
    const std::string lowered = absl::AsciiStrToLower(spelling);
    const absl::string_view key = absl::StripPrefix(lowered, "presentation.");
    const bool is_on = value != "false" && value != "0";
    if (key == "summary") presentation.summary = value;
    if (key == "format.tensors") presentation.tensor_format = value;
    if (key == "timing") presentation.has_timing = is_on;
    if (key == "timeout") {
      RANKEX_ASSIGN_OR_RETURN(presentation.timeout, ParseSeconds(value));
    }
    const bool is_other_format = key == "format" && value != "json" && value != "default";
    const bool is_extra =
        key == "ranking.listfeatures" || key == "trace.level" || key == "tracelevel";
    if (is_other_format || (is_extra && is_on)) presentation.unmet.push_back(spelling);
  }
  RANKEX_RETURN_IF_ERROR(TensorFormat::Parse(presentation.tensor_format).status());
  if (query.yql != nullptr) ReadYql(query, presentation);
  return presentation;
}

}  // namespace rankex
