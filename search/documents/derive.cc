#include "search/documents/derive.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "search/text/text_index.h"

namespace rankex {
namespace {

struct StepInput {
  JsonValue value;
  absl::string_view argument;
  const TensorType* type;  // Of a tensor that need not give its own.
};

using Json = absl::StatusOr<std::string>;

Json ToNumber(const StepInput& input, double (*convert)(double)) {
  RANKEX_ASSIGN_OR_RETURN(const double number, input.value.ToNumber());
  return JsonNumber(convert(number));
}

Json Member(const StepInput& input) {
  const auto member = [&](JsonValue value) {
    const std::optional<JsonValue> found = value.Find(input.argument);
    return found ? found->ToJson() : "null";
  };
  if (!input.value.is_array()) return member(input.value);
  std::vector<std::string> members;
  RANKEX_RETURN_IF_ERROR(input.value.ForEachElement([&](JsonValue element) {
    members.push_back(member(element));
    return absl::OkStatus();
  }));
  return absl::StrCat("[", absl::StrJoin(members, ","), "]");
}

// A map as an array of structs with a key and a value.
Json Entries(const StepInput& input) {
  if (input.value.is_array()) return input.value.ToJson();
  std::vector<std::string> entries;
  RANKEX_RETURN_IF_ERROR(input.value.ForEachMember([&](absl::string_view key, JsonValue value) {
    entries.push_back(
        absl::StrCat("{\"key\":", JsonString(key), ",\"value\":", value.ToJson(), "}"));
    return absl::OkStatus();
  }));
  return absl::StrCat("[", absl::StrJoin(entries, ","), "]");
}

// A tensor with the labels of `value`, each of whose cells is made from `group` cells of it.
Json Regroup(const Tensor& value, const TensorType& type, size_t group,
             absl::FunctionRef<double(size_t first)> make) {
  TensorBuilder builder(type);
  for (size_t subspace = 0, next = 0; subspace < value.subspace_count(); ++subspace) {
    const absl::Span<const std::string> labels = value.labels(subspace);
    for (double& cell : builder.Subspace({labels.begin(), labels.end()})) {
      cell = make(std::exchange(next, next + group));
    }
  }
  return PrintJsonTensor(builder.Build(), JsonForm::kHex);
}

Json Binarize(const StepInput& input) {
  RANKEX_ASSIGN_OR_RETURN(const Tensor value, ReadJsonTensor(input.value, input.type));
  const double threshold = ParseNumber(input.argument).value_or(0);
  return Regroup(value, value.type(), 1, [&](size_t i) { return value.cell(i) > threshold; });
}

Json PackBits(const StepInput& input) {
  RANKEX_ASSIGN_OR_RETURN(const Tensor value, ReadJsonTensor(input.value, input.type));
  if (value.type().indexed_dimensions().size() != 1 || value.type().subspace_size() % 8 != 0) {
    return Invalid("pack_bits needs one indexed dimension, whose size is a multiple of 8");
  }
  std::vector<Dimension> dimensions = value.type().dimensions();
  for (Dimension& dimension : dimensions) dimension.size /= 8;
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(CellType::kInt8, dimensions));
  return Regroup(value, type, 8, [&](size_t first) {
    int byte = 0;
    for (size_t bit = 0; bit < 8; ++bit) byte = 2 * byte + (value.cell(first + bit) > 0 ? 1 : 0);
    return byte;
  });
}

constexpr struct {
  absl::string_view names;
  Json (*run)(const StepInput&);
} kSteps[] = {
    {"member", Member},
    {"entries", Entries},
    {"binarize", Binarize},
    {"pack_bits", PackBits},
    {"to_byte to_int to_long", [](const StepInput& in) { return ToNumber(in, std::trunc); }},
    {"to_float to_double",
     [](const StepInput& in) { return ToNumber(in, [](double x) { return x; }); }},
    {"to_string", [](const StepInput& in) -> Json { return JsonString(in.value.ToText()); }},
    {"to_array", [](const StepInput& in) -> Json { return "[" + in.value.ToJson() + "]"; }},
    {"lowercase",
     [](const StepInput& in) -> Json { return JsonString(Lowercase(in.value.ToText())); }},
    {"trim",
     [](const StepInput& in) -> Json {
       return JsonString(absl::StripAsciiWhitespace(in.value.ToText()));
     }},
};

bool IsAmong(absl::string_view name, absl::string_view names) {
  const auto split = absl::StrSplit(names, ' ');
  return std::find(split.begin(), split.end(), name) != split.end();
}

absl::StatusOr<FieldValue> Concatenate(const Derivation& derivation,
                                       absl::FunctionRef<FieldValue(const std::string&)> given,
                                       JsonParser& parser) {
  std::string text;
  for (const Derivation::Part& part : derivation.parts) {
    const FieldValue value = part.field.empty() ? std::nullopt : given(part.field);
    if (!value && !part.literal) return FieldValue();
    if (value && derivation.parts.size() == 1) return value;
    if (value && (value->is_array() || value->is_object())) {
      return Invalid("rankex concatenates only strings and numbers, and ", part.field,
                     " is neither; give this field's value in the document");
    }
    text += value ? value->ToText() : *part.literal;
  }
  return parser.TryParse(JsonString(text));
}

}  // namespace

bool IsAsFed(const Field& field, const std::optional<Derivation>& derivation) {
  if (!derivation) return true;
  const std::vector<Derivation::Part>& parts = derivation->parts;
  return field.in_document && derivation->steps.empty() && parts.size() == 1 &&
         parts[0].field == field.name && !parts[0].literal;
}

absl::StatusOr<FieldValue> Derive(const Derivation& derivation, const Schema& schema,
                                  bool for_index,
                                  absl::FunctionRef<FieldValue(const std::string&)> given,
                                  JsonParser& parser) {
  RANKEX_ASSIGN_OR_RETURN(FieldValue value, Concatenate(derivation, given, parser));
  const Field* source = schema.FindField(derivation.parts[0].field);
  const TensorType* type = source != nullptr ? &source->tensor_type : nullptr;
  // Without a source in the document, the script makes its value of something else, such as `now`.
  const bool has_source = source == nullptr || source->in_document;
  for (const std::string& step : derivation.steps) {
    const std::pair<absl::string_view, absl::string_view> words =
        absl::StrSplit(step, absl::MaxSplits(' ', 1));
    // Most steps make nothing of nothing.
    const bool makes_a_value = absl::StrContains(step, "||") ||
                               IsAmong(words.first, "get_var input now random select_input");
    if (!value && has_source && !makes_a_value) continue;
    if (for_index && IsAmong(words.first, "chunk lowercase normalize to_array tokenize trim")) {
      continue;
    }
    const auto* row = std::find_if(std::begin(kSteps), std::end(kSteps), [&](const auto& known) {
      return IsAmong(words.first, known.names);
    });
    if (row == std::end(kSteps) || !value) {
      return Invalid("rankex cannot run the indexing step ", Quote(step),
                     "; give this field's value in the document");
    }
    RANKEX_ASSIGN_OR_RETURN(const std::string json, row->run({*value, words.second, type}));
    value = parser.TryParse(json);
    if (value && value->is_null()) value.reset();
    type = nullptr;
  }
  return value;
}

}  // namespace rankex
