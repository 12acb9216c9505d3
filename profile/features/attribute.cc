// attribute(), and the features of time. Each form is a column of its own, made while documents are
// read, so scoring never looks inside an array or a weighted set.

#include <algorithm>
#include <cmath>

#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/embedders.h"
#include "profile/features/scope.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;

NodeId AddScalarColumn(Feature feature, const Field& field,
                       std::function<double(const FieldColumn&, size_t row)> read,
                       FeatureScope& scope) {
  const auto append = [read = std::move(read)](const FieldColumn& values, size_t row,
                                               Column& column) {
    column.Append(read(values, row));
    return absl::OkStatus();
  };
  if (feature.output == "value") feature.output = "";
  return scope.AddColumn(feature.ToString(), {TensorType(), field.name, append});
}

NodeId BindWeight(const Feature& feature, const Field& field, FeatureScope& scope) {
  std::string key = feature.arguments[1];
  const bool has_text = field.holds(Kind::kString);
  if (int64_t whole = 0; !has_text && absl::SimpleAtoi(key, &whole)) key = absl::StrCat(whole);
  const double own = has_text ? HashString(key) : ParseNumber(key).value_or(0);
  const auto read = [=, output = feature.output](const FieldColumn& sets, size_t row) -> double {
    // Of a key that is given twice, the later counts.
    for (auto [begin, i] = sets.Parts(row); i-- > begin;) {
      const FieldColumn& keys = sets.children[0];
      if (has_text ? keys.String(i) != key : keys.Text(i) != key) continue;
      return output == "weight" ? sets.children[1].Number(i) : output == "contains" ? 1 : own;
    }
    return 0;
  };
  return AddScalarColumn(feature, field, read, scope);
}

absl::StatusOr<NodeId> BindElement(const Feature& feature, const Field& field,
                                   FeatureScope& scope) {
  size_t index = 0;
  if (!absl::SimpleAtoi(feature.arguments[1], &index)) {
    return Invalid("expected an index into the array ", field.name, ", but found ",
                   feature.arguments[1]);
  }
  const auto read = [index](const FieldColumn& arrays, size_t row) {
    const FieldColumn::Range elements = arrays.Parts(row);
    return index < elements.size() ? arrays.children[0].Number(elements.begin + index) : 0;
  };
  return AddScalarColumn(feature, field, read, scope);
}

// Null unless the field's script embeds.
const Embedders* EmbeddersFor(const Field& field, FeatureScope& scope) {
  if (field.type.kind != Kind::kTensor || !field.attribute || field.attribute->embedders.empty())
    return nullptr;
  for (const std::string& id : field.attribute->embedders) {
    if (const std::optional<std::string> doubt = DoubtEmbedder(scope.application(), id))
      scope.bound().warnings.push_back(*doubt);
  }
  return &EmbeddersOf(scope.application());
}

absl::StatusOr<NodeId> BindAttribute(const Feature& feature, FeatureScope& scope) {
  if (scope.schema().name.empty()) return kNoNode;
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(feature.arguments[0]));
  const std::string whole = absl::StrCat("attribute(", field->name, ")");
  const Kind kind = field->type.kind;
  const bool is_plain = feature.arguments.size() == 1 && feature.output == "value";
  if (is_plain && (kind == Kind::kTensor || field->type.is_primitive())) {
    const bool is_field_itself = kind == Kind::kTensor || kind == Kind::kDouble;
    return scope.AddColumn(whole, {field->type.tensor, field->name, AppendValue, is_field_itself,
                                   EmbeddersFor(*field, scope)});
  }
  if (!field->element().is_primitive())
    return Invalid(feature.ToString(), " does not fit the field's type");
  if (field->is_single()) {
    if (feature.output != "value") return scope.Number(feature.output == "count" ? 1 : 0);
    return AddScalarColumn(feature, *field, &FieldColumn::Number, scope);
  }
  if (feature.output == "count") {
    const auto count = [](const FieldColumn& values, size_t row) {
      return values.Parts(row).size();
    };
    return AddScalarColumn(feature, *field, count, scope);
  }
  if (feature.arguments.size() == 1) {
    scope.bound().warnings.push_back(
        absl::StrCat(whole, " is 0, since the field has several values; read one with attribute(",
                     field->name, field->is_array() ? ", INDEX)" : ", KEY).weight"));
    return scope.Number(0);
  }
  if (field->is_weighted_set()) return BindWeight(feature, *field, scope);
  return feature.output == "value" ? BindElement(feature, *field, scope) : scope.Number(0);
}

absl::StatusOr<NodeId> BindAge(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const NodeId time, scope.Use("attribute", feature.arguments));
  RANKEX_ASSIGN_OR_RETURN(const NodeId now, scope.Use("now"));
  // Vespa reads an unset time as the smallest long.
  return scope.Formula("max(now - if(isNan(time), -(2 ^ 63), time), 0)",
                       {{"time", time}, {"now", now}});
}

absl::StatusOr<NodeId> BindFreshness(const Feature& feature, FeatureScope& scope) {
  constexpr double kDay = 24 * 60 * 60;
  const std::string prefix = Feature{feature.name, feature.arguments}.ToString();
  RANKEX_ASSIGN_OR_RETURN(const double given, scope.NumberProperty(prefix + ".maxAge", 90 * kDay));
  RANKEX_ASSIGN_OR_RETURN(const double half,
                          scope.NumberProperty(prefix + ".halfResponse", 7 * kDay));
  RANKEX_ASSIGN_OR_RETURN(const NodeId age, scope.Use("age", feature.arguments));
  const double max = std::max(given, 1.0);
  return Falloff(feature, age, max, FalloffScale(half, max), scope);
}

constexpr FeatureDefinition kAttributeFeatures[] = {
    {"attribute", 1, 2, "value weight contains count", BindAttribute},
    {"age", 1, 1, "out", BindAge},
    {"freshness", 1, 1, "out logscale", BindFreshness},
};

}  // namespace

absl::Span<const FeatureDefinition> AttributeFeatures() { return kAttributeFeatures; }

double FalloffScale(double half_response, double max) {
  double half = std::max(half_response, 1.0);
  if (half >= max / 2) half = max / 2 - 1;
  return half * half / (max - 2 * half);
}

absl::StatusOr<NodeId> Falloff(const Feature& feature, NodeId x, double max, double scale,
                               FeatureScope& scope) {
  return scope.Formula(feature.output == "logscale"
                           ? "(log(m + s) - log(max(min(x, m), 0) + s)) / (log(m + s) - log(s))"
                           : "max(1 - x / m, 0)",
                       {{"x", x}, {"m", scope.Number(max)}, {"s", scope.Number(scale)}});
}

}  // namespace rankex
