#include "search/documents/needs.h"

#include "base/scalars.h"
#include "base/status.h"
#include "expression/binder.h"
#include "expression/parser.h"

namespace rankex {

absl::Status DocumentNeeds::Add(const DocumentNeeds& other) {
  for (const auto& [feature, need] : other.columns) {
    ColumnNeed& known = columns.emplace(feature, need).first->second;
    known.is_optional = known.is_optional && need.is_optional;
    const TensorType& type = known.type;
    if (type == need.type) continue;
    return Invalid("one profile reads ", feature, " as ", type.ToString(), " and another as ",
                   need.type.ToString());
  }
  indexes.insert(other.indexes.begin(), other.indexes.end());
  optional_indexes.insert(other.optional_indexes.begin(), other.optional_indexes.end());
  computed.insert(other.computed.begin(), other.computed.end());
  return absl::OkStatus();
}

absl::StatusOr<std::string> NormalFeatureName(absl::string_view text) {
  const absl::StatusOr<Expr> parsed = ParseExpression(std::string(text));
  if (!parsed.ok() || (*parsed)->kind != SyntaxKind::kReference) {
    return Invalid(Quote(text), " is not the name of a feature");
  }
  const Feature feature = ToFeature(*parsed);
  const bool is_function = feature.name == "rankingExpression" && feature.arguments.size() == 1;
  return is_function ? feature.arguments[0] : feature.ToString();
}

absl::Status AppendValue(const FieldColumn& field, size_t row, Column& column) {
  field.kind == FieldType::Kind::kTensor ? column.Append(field.tensors, row)
                                         : column.Append(field.Number(row));
  return absl::OkStatus();
}

}  // namespace rankex
