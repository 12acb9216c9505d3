// Features that are the same for every document, and random numbers.

#include <lz4frame.h>

#include <bit>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "profile/features/scope.h"
#include "tensor/binary.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

constexpr size_t kMaxConstantBytes = size_t{2} << 30;

absl::StatusOr<std::string> Decompress(absl::string_view frame) {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  const absl::Cleanup free = [context] { LZ4F_freeDecompressionContext(context); };
  std::string text;
  for (size_t expected = 1; expected != 0 || !frame.empty();) {
    const size_t end = text.size();
    if (end > kMaxConstantBytes) return Invalid("it expands beyond the limit of 2 GiB");
    size_t written = size_t{1} << 20;
    size_t read = frame.size();
    text.resize(end + written);
    expected = LZ4F_decompress(context, text.data() + end, &written, frame.data(), &read, nullptr);
    if (LZ4F_isError(expected) || (read == 0 && written == 0)) {
      return Invalid("not a whole LZ4 frame");
    }
    text.resize(end + written);
    frame.remove_prefix(read);
  }
  return text;
}

absl::StatusOr<Tensor> DecodeConstant(absl::string_view path, absl::string_view bytes,
                                      const TensorType* type, const Limits& limits) {
  std::string expanded;
  if (absl::ConsumeSuffix(&path, ".lz4")) {
    RANKEX_ASSIGN_OR_RETURN(expanded, Decompress(bytes));
    bytes = expanded;
  }
  if (absl::EndsWith(path, ".tbf")) {
    RANKEX_ASSIGN_OR_RETURN(Tensor value, DecodeBinary(bytes));
    return type != nullptr ? InputValue{std::move(value)}.As(*type) : value;
  }
  RANKEX_ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  return ParseJsonTensor(text, type, limits);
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
  if (type.subspace_size() > limits.cells) {
    return Invalid(type.ToString(), " has more cells than the limit of ", limits.cells);
  }

  const Statement* declaration = scope.profile().Find("input", name);
  std::optional<Tensor> fallback;
  for (const Statement* statement : {scope.profile().Find("rank-property", "$" + name),
                                     scope.profile().Find("rank-property", input), declaration}) {
    if (statement == nullptr || statement->value.empty()) continue;
    const auto value = InputValue{.text = StripQuotes(statement->value)}.As(type, limits);
    if (!value.ok()) return ErrorAt(statement->value_range, value.status().message());
    fallback = *value;
  }
  const auto read = [=](const QueryContext& context) -> absl::StatusOr<Tensor> {
    const std::optional<InputValue> value = FindInput(context.query, name);
    if (value) return value->As(type, limits);
    return fallback ? *fallback : Tensor::Empty(type);
  };
  std::string note = declared ? "declared in a query-profile type" : "not declared under `inputs`";
  if (declaration != nullptr) {
    note = absl::StrCat("declared on line ", declaration->head_range.line());
  }
  return scope.AddInput(input, type,
                        {.kind = InputSource::Kind::kQuery, .read = read, .note = note});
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
    std::string key =
        absl::StrCat(property, " ", seed != 0 ? std::bit_cast<uint64_t>(seed) : context.seed, " ");
    const size_t prefix = key.size();
    for (const uint32_t row : rows) {
      key.replace(prefix, std::string::npos, context.documents.id(row));
      constexpr uint64_t kMantissa = (uint64_t{1} << 52) - 1;
      column.Append(0x1p-52 * (std::bit_cast<uint64_t>(HashString(key)) & kMantissa));
    }
    return absl::OkStatus();
  };
  return scope.AddInput(is_match ? name + ".match" : name, TensorType(),
                        {.kind = InputSource::Kind::kComputed, .compute = compute});
}

constexpr FeatureDefinition kFeatures[] = {
    {"query", 1, 1, "out", BindQuery},
    {"constant", 1, 1, "out", BindConstant},
    {"now", 0, 0, "out", BindNow},
    {"random", 0, 1, "out match", BindRandom},
};

}  // namespace

absl::Span<const FeatureDefinition> QueryFeatures() { return kFeatures; }

std::optional<InputValue> FindInput(const Query& query, const std::string& name) {
  if (const auto found = query.inputs.find(name); found != query.inputs.end()) return found->second;
  for (const std::string& key : {name, "$" + name}) {
    const auto found = query.properties.find(key);
    if (found != query.properties.end()) return InputValue{.text = found->second};
  }
  return std::nullopt;
}

absl::StatusOr<Tensor> ReadConstant(const Statement& statement, const Application& application) {
  // Either `constant w { file: path  type: t }`, or `w t: value` where the value may name a file.
  const Statement* type_statement = statement.Find("type");
  std::string type_text = type_statement != nullptr ? type_statement->value : "";
  if (statement.children.empty()) type_text = ReadDeclaration(statement).type;
  absl::string_view value = statement.value;
  std::string path;
  if (const Statement* file = statement.Find("file")) path = StripQuotes(file->value);
  if (absl::ConsumePrefix(&value, "file")) {
    path = StripQuotes(absl::StripPrefix(absl::StripLeadingAsciiWhitespace(value), ":"));
  }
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
    absl::StatusOr<Tensor> tensor =
        DecodeConstant(path, file.bytes, expected, application.limits());
    return tensor.ok() ? std::move(tensor) : At(path, tensor.status());
  };
  absl::StatusOr<Tensor> tensor = read();
  return tensor.ok() ? std::move(tensor) : ErrorAt(statement.head_range, tensor.status().message());
}

}  // namespace rankex
