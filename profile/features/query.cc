// Features that are the same for every document, and random numbers.

#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/unpack.h"
#include "profile/embedders.h"
#include "profile/features/scope.h"
#include "tensor/cells.h"
#include "tensor/forms/binary.h"
#include "tensor/forms/json.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

absl::StatusOr<Tensor> DecodeConstant(absl::string_view path, const FileBytes& packed,
                                      const TensorType* type, const Limits& limits) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, Unpack(packed, limits.scratch_bytes));
  if (absl::EndsWith(absl::StripSuffix(absl::StripSuffix(path, ".lz4"), ".gz"), ".tbf")) {
    RANKEX_ASSIGN_OR_RETURN(const Tensor value, DecodeBinary(file.bytes));
    return type != nullptr ? ConvertCells(value, *type) : value;
  }
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(file.bytes));
  return ParseJsonTensor(text, type, limits);
}

// Such as "1,5". A scalar input takes any text that is no number for a word, and hashes it.
bool HasDecimalComma(std::string text) {
  const size_t comma = text.find(',');
  if (comma == std::string::npos) return false;
  text[comma] = '.';
  return ParseNumber(absl::StripAsciiWhitespace(text)).has_value();
}

absl::StatusOr<NodeId> BindConstant(const Feature& feature, FeatureScope& scope) {
  const std::string& name = feature.arguments[0];
  const Statement* statement = scope.profile().Find("constant", name);
  if (statement == nullptr) {
    std::vector<std::string> names;
    for (const auto& [known, unused] : scope.profile().All("constant")) names.push_back(known);
    return Invalid("there is no constant ", name, Suggest(name, names));
  }
  RANKEX_ASSIGN_OR_RETURN(const Tensor value, ReadConstant(*statement, scope.application()));
  return scope.graph().AddConstant(value);
}

decltype(InputSource::doubt) DoubtUnset(const std::string& name, const TensorType& type) {
  const char* value = type.is_dense() ? "all zeros" : "empty";
  return [name, value](const Query& query, const QueryTree&, const Documents&) -> std::string {
    if (query.inputs.contains(name) || FindInput(query, name)) return "";
    return absl::StrCat("a query does not set the tensor query(", name, "), so it is ", value);
  };
}

decltype(InputSource::doubt) DoubtText(const std::string& name) {
  return [name](const Query& query, const QueryTree&, const Documents&) -> std::string {
    const std::optional<InputValue> value = FindInput(query, name);
    if (!value || value->tensor) return "";
    const absl::string_view text = absl::StripAsciiWhitespace(value->text);
    if (ParseNumber(text) || text == "true" || text == "false") return "";
    return absl::StrCat("query(", name, ") is declared as a number, but a query gives it text, ",
                        "which stands for its hash; if that is meant, declare it as a string");
  };
}

void WarnIfMisspelt(const Feature& feature, FeatureScope& scope) {
  const std::string& name = feature.arguments[0];
  // Names that differ in one of two letters, or in a digit, are rarely slips.
  if (name.size() <= 2 || absl::ascii_isdigit(name.back()) || !scope.TakeHint()) return;
  std::vector<std::string> declared;
  for (const auto& [known, statement] : scope.profile().All("input")) declared.push_back(known);
  const std::string hint = Suggest(name, declared);
  if (!hint.empty()) scope.Warn(absl::StrCat("query(", name, ") is not declared", hint));
}

absl::StatusOr<NodeId> BindQuery(const Feature& feature, FeatureScope& scope) {
  const std::string& name = feature.arguments[0];
  const std::string input = absl::StrCat("query(", name, ")");
  RANKEX_ASSIGN_OR_RETURN(const std::optional<TensorType> declared, scope.InputType(name));
  const Statement* strict = scope.profile().Find("strict");
  if (!declared && strict != nullptr && strict->value == "true") {
    return Invalid(input, " is not declared under `inputs`, and the profile is strict");
  }
  const TensorType type = declared.value_or(TensorType());
  const Limits limits = scope.application().limits();

  const Statement* declaration = scope.profile().Find("input", name);
  const bool is_number =
      type.is_scalar() && (!declaration || ReadDeclaration(*declaration).type != "string");
  const auto convert = [=](const InputValue& value) -> absl::StatusOr<Tensor> {
    if (!is_number || !HasDecimalComma(value.text)) return value.As(type, limits);
    return Invalid(Quote(value.text), " has a comma; write a number with a decimal point, or ",
                   "declare the input as a string");
  };
  std::optional<Tensor> fallback;
  for (const Statement* statement : {scope.profile().Find("rank-property", "$" + name),
                                     scope.profile().Find("rank-property", input), declaration}) {
    if (statement == nullptr || statement->value.empty()) continue;
    const auto value = convert({.text = StripQuotes(statement->value)});
    if (!value.ok()) return ErrorAt(statement->value_range, value.status().message());
    fallback = *value;
  }
  const auto read = [=, application = &scope.application()](
                        const QueryContext& context) -> absl::StatusOr<Tensor> {
    const std::optional<InputValue> value = FindInput(context.query, name);
    if (value && !type.is_scalar() && IsEmbedCall(value->text))
      return EvaluateEmbedCall(value->text, type, context.query, EmbeddersOf(*application));
    if (value) return convert(*value);
    return fallback ? *fallback : Tensor::Empty(type);
  };
  InputSource source = {.kind = InputSource::Kind::kQuery, .read = read, .query_input = name};
  if (!type.is_scalar() && !fallback) source.doubt = DoubtUnset(name, type);
  if (is_number && declaration != nullptr) source.doubt = DoubtText(name);
  if (!declared) WarnIfMisspelt(feature, scope);
  return scope.AddInput(input, type, std::move(source));
}

// A number that the query's rank properties may set.
absl::StatusOr<double> NumberProperty(const Query& query, const std::string& name,
                                      double otherwise) {
  const auto found = query.properties.find(name);
  if (found == query.properties.end()) return otherwise;
  if (const std::optional<double> number = ParseNumber(found->second)) return *number;
  return Invalid(name, " must be a number, but is ", Quote(found->second));
}

absl::StatusOr<NodeId> BindNow(const Feature&, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const double fixed, scope.NumberProperty("vespa.now", -1));
  const auto read = [fixed](const QueryContext& context) -> absl::StatusOr<Tensor> {
    RANKEX_ASSIGN_OR_RETURN(const double now, NumberProperty(context.query, "vespa.now",
                                                             fixed < 0 ? context.now : fixed));
    return Tensor(now);
  };
  return scope.AddInput("now", TensorType(), {.kind = InputSource::Kind::kQuery, .read = read});
}

// A hash of the seed and the document's id, so every phase sees the same number for a document.
absl::StatusOr<NodeId> BindRandom(const Feature& feature, FeatureScope& scope) {
  const std::string name = Feature{feature.name, feature.arguments}.ToString();
  const bool is_match = feature.output == "match";
  const std::string property = name + (is_match ? ".match.seed" : ".seed");
  RANKEX_ASSIGN_OR_RETURN(const double own, scope.NumberProperty(property, is_match ? 1024 : 0));
  const auto compute = [=](const QueryContext& context, absl::Span<const uint32_t> rows,
                           Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const double shared,
                            is_match ? own : NumberProperty(context.query, "random.seed", own));
    RANKEX_ASSIGN_OR_RETURN(const double seed, NumberProperty(context.query, property, shared));
    // In a profile 0 means no seed, as in Vespa.
    const auto& given = context.query.properties;
    const bool is_fixed = seed != 0 || given.contains(property) || given.contains("random.seed");
    std::string key =
        absl::StrCat(property, " ", is_fixed ? std::bit_cast<uint64_t>(seed) : context.seed, " ");
    const size_t prefix = key.size();
    for (const uint32_t row : rows) {
      key.replace(prefix, std::string::npos, context.documents.id(row));
      constexpr uint64_t kMantissa = (uint64_t{1} << 52) - 1;
      column.Append(0x1p-52 * (std::bit_cast<uint64_t>(HashString(key)) & kMantissa));
    }
    return absl::OkStatus();
  };
  return scope.AddInput(is_match ? name + ".match" : name, TensorType(),
                        {.kind = InputSource::Kind::kComputed,
                         .compute = compute,
                         .properties = {property, is_match ? property : "random.seed"}});
}

constexpr FeatureDefinition kQueryFeatures[] = {
    {"query", 1, 1, "out", BindQuery},
    {"constant", 1, 1, "out", BindConstant},
    {"now", 0, 0, "out", BindNow},
    {"random", 0, 1, "out match", BindRandom},
};

}  // namespace

absl::Span<const FeatureDefinition> QueryFeatures() { return kQueryFeatures; }

std::optional<InputValue> FindInput(const Query& query, const std::string& name) {
  if (const auto found = query.inputs.find(name); found != query.inputs.end()) return found->second;
  for (const std::string& key : {name, "$" + name}) {
    const auto found = query.properties.find(key);
    if (found != query.properties.end()) return InputValue{.text = found->second};
  }
  return std::nullopt;
}

absl::StatusOr<Tensor> ReadConstant(const Statement& statement, const Application& application) {
  const ConstantSource source = ReadConstantSource(statement);
  const std::string& type_text = source.type;
  const std::string& path = source.path;
  const absl::string_view value = statement.value;
  const auto read = [&]() -> absl::StatusOr<Tensor> {
    if (statement.Find("uri") || absl::StartsWith(value, "uri")) {
      return Invalid("rankex downloads nothing; put the constant in a file of the application");
    }
    std::optional<TensorType> type;
    if (!type_text.empty()) {
      RANKEX_ASSIGN_OR_RETURN(type, TensorType::Parse(type_text == "float" ? "double" : type_text));
    }
    const TensorType* expected = type ? &*type : nullptr;
    if (path.empty()) return ParseLiteral(value, expected, application.limits());
    RANKEX_ASSIGN_OR_RETURN(const FileBytes file, application.files().Read(path));
    absl::StatusOr<Tensor> tensor = DecodeConstant(path, file, expected, application.limits());
    return tensor.ok() ? std::move(tensor) : At(path, tensor.status());
  };
  absl::StatusOr<Tensor> tensor = read();
  return tensor.ok() ? std::move(tensor) : ErrorAt(statement.head_range, tensor.status().message());
}

}  // namespace rankex
