// The features that make a tensor of an array, a weighted set or a map, and their dot products.

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/features/scope.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using Kind = FieldType::Kind;
using EntryVisitor = absl::FunctionRef<void(absl::string_view key, double weight)>;
using Entries = void (*)(const FieldColumn& field, size_t row, EntryVisitor visit);

void VisitLabel(const FieldColumn& labels, size_t row, double weight, EntryVisitor visit) {
  labels.kind == Kind::kString ? visit(labels.String(row), weight)
                               : visit(labels.Text(row), weight);
}

void ForEachWeight(const FieldColumn& sets, size_t row, EntryVisitor visit) {
  for (auto [i, end] = sets.Parts(row); i < end; ++i)
    VisitLabel(sets.children[0], i, sets.children[1].Number(i), visit);
}

// Each value of a field as a key, with the weight 1.
void ForEachLabel(const FieldColumn& field, size_t row, EntryVisitor visit) {
  if (!field.IsSet(row)) return;
  if (field.kind != Kind::kList) return VisitLabel(field, row, 1, visit);
  for (auto [i, end] = field.Parts(row); i < end; ++i) VisitLabel(field.children[0], i, 1, visit);
}

// Each number of an array under its index.
void ForEachElement(const FieldColumn& arrays, size_t row, EntryVisitor visit) {
  const auto [begin, end] = arrays.Parts(row);
  for (size_t i = begin; i < end; ++i) visit(absl::StrCat(i - begin), arrays.children[0].Number(i));
}

// "{a:1,b:2}", the same in round brackets, or "[1 2]", whose keys are its indexes.
absl::Status ReadWeights(absl::string_view text, EntryVisitor visit) {
  text = absl::StripAsciiWhitespace(text);
  const std::string ends = text.size() < 2 ? "" : std::string{text.front(), text.back()};
  if (ends != "{}" && ends != "()" && ends != "[]") {
    return Invalid("expected {key:weight,...} or [weight ...], but found ", Quote(text));
  }
  size_t index = 0;
  const absl::string_view inside = text.substr(1, text.size() - 2);
  for (const absl::string_view entry :
       absl::StrSplit(inside, absl::ByAnyChar(ends == "[]" ? ", " : ","), absl::SkipWhitespace())) {
    const size_t colon = entry.rfind(':');
    const std::optional<double> weight = ParseNumber(StripQuotes(entry.substr(colon + 1)));
    const bool has_key = colon != absl::string_view::npos;
    if (!weight || (!has_key && ends != "[]")) {
      return Invalid("expected key:weight, but found ", Quote(entry));
    }
    visit(has_key ? StripQuotes(entry.substr(0, colon)) : absl::StrCat(index++), *weight);
  }
  return absl::OkStatus();
}

// A column with one mapped dimension, whose cells `entries` finds in a field.
NodeId AddSparseColumn(const std::string& name, const TensorType& type, const Field& field,
                       Entries entries, FeatureScope& scope) {
  const auto append = [entries](const FieldColumn& values, size_t row, Column& column) {
    std::vector<LabelId> labels;
    std::vector<double> weights;
    absl::flat_hash_map<LabelId, size_t> places;
    entries(values, row, [&](absl::string_view key, double weight) {
      const auto [place, is_new] = places.emplace(column.Intern(key), labels.size());
      if (is_new) labels.push_back(place->first);
      weights.resize(labels.size());
      weights[place->second] = weight;
    });
    void* cells = column.AppendUninitialized(labels.size(), labels);
    for (size_t i = 0; i < weights.size(); ++i)
      StoreCell(column.type().cell_type(), cells, i, weights[i]);
    return absl::OkStatus();
  };
  return scope.AddColumn(name, {type, field.name, append});
}

using TextFinder = std::function<std::optional<std::string>(const Query&)>;

// A tensor with one mapped dimension, from text in the query.
NodeId AddSparseInput(const std::string& name, const TensorType& type, InputSource source,
                      TextFinder find, bool has_whole_weights, FeatureScope& scope) {
  source.kind = InputSource::Kind::kQuery;
  source.read = [=](const QueryContext& context) -> absl::StatusOr<Tensor> {
    TensorBuilder builder(type);
    const std::string text = find(context.query).value_or("{}");
    RANKEX_RETURN_IF_ERROR(ReadWeights(text, [&](absl::string_view key, double weight) {
      builder.Subspace({std::string(key)})[0] = has_whole_weights ? std::trunc(weight) : weight;
    }));
    return builder.Build();
  };
  if (!has_whole_weights) return scope.AddInput(name, type, std::move(source));
  source.doubt = [name, find = std::move(find)](const Query& query, const QueryTree&,
                                                const Documents&) {
    std::string doubt;
    ReadWeights(find(query).value_or("{}"), [&](absl::string_view, double weight) {
      if (weight == std::trunc(weight) || !doubt.empty()) return;
      doubt = absl::StrCat(name, " has whole weights, as in Vespa, so the query's ", weight,
                           " loses its fraction; send a tensor to keep it");
    }).IgnoreError();  // Ranking will say why.
    return doubt;
  };
  return scope.AddInput(name, type, std::move(source));
}

// tensorFromWeightedSet and tensorFromLabels: (source[, dimension[, cell type]]).
absl::StatusOr<NodeId> BindTensorFrom(const Feature& feature, FeatureScope& scope) {
  const std::vector<std::string>& arguments = feature.arguments;
  absl::string_view source = arguments[0];
  const bool from_query = absl::ConsumePrefix(&source, "query(");
  if (!(from_query || absl::ConsumePrefix(&source, "attribute(")) ||
      !absl::ConsumeSuffix(&source, ")")) {
    return Invalid(feature.name, " reads attribute(NAME) or query(NAME), not ", arguments[0]);
  }
  const std::string name(source);
  const std::optional<CellType> cells =
      ParseCellType(arguments.size() > 2 ? arguments[2] : "double");
  if (!cells) return Invalid("there is no cell type ", arguments[2]);
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          TensorType::Make(*cells, {{arguments.size() > 1 ? arguments[1] : name}}));
  const bool wants_labels = feature.name == "tensorFromLabels";
  const std::string input = Feature{feature.name, arguments}.ToString();

  if (from_query) {
    const auto find = [name, wants_labels, otherwise = scope.Property(name)](
                          const Query& query) -> std::optional<std::string> {
      const std::optional<InputValue> value = FindInput(query, name);
      if (!value) return otherwise;
      const std::string text = value->tensor ? PrintLiteral(*value->tensor) : value->text;
      if (!wants_labels) return text.substr(value->tensor ? text.find("):") + 2 : 0);
      std::string set = "{";
      for (const absl::string_view label : absl::StrSplit(text, absl::ByAnyChar("[], "))) {
        if (!label.empty()) absl::StrAppend(&set, label, ":1,");
      }
      return set + "}";
    };
    return AddSparseInput(input, type, {.query_input = name}, find, true, scope);
  }
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(name));
  if (!field->element().is_primitive() || (!wants_labels && !field->is_weighted_set())) {
    return Invalid(feature.name, " does not fit the type of the field ", name);
  }
  if (wants_labels && field->is_weighted_set()) {
    scope.Warn(
        "tensorFromLabels of a weighted set has no cells, as in Vespa; use tensorFromWeightedSet");
    return scope.graph().AddConstant(Tensor::Empty(type));
  }
  return AddSparseColumn(input, type, *field, wants_labels ? ForEachLabel : ForEachWeight, scope);
}

// The field of an argument `attribute(NAME)`, which must be an array or, if `takes_maps`, a map.
absl::StatusOr<const Field*> CollectionArgument(const Feature& feature, bool takes_maps,
                                                const FeatureScope& scope) {
  absl::string_view name = feature.arguments[0];
  const bool is_attribute =
      absl::ConsumePrefix(&name, "attribute(") && absl::ConsumeSuffix(&name, ")");
  const Field* field = is_attribute ? scope.schema().FindField(name) : nullptr;
  if (field != nullptr && (field->is_array() || (takes_maps && field->type.kind == Kind::kMap)))
    return field;
  return Invalid(feature.name, " reads the attribute of an array, not ", feature.arguments[0]);
}

// tensorFromLabelsWithOffset(attribute(f), label dimension, offset dimension)
absl::StatusOr<NodeId> BindLabelsWithOffset(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, CollectionArgument(feature, false, scope));
  if (!field->element().is_primitive())
    return Invalid(feature.name, " does not fit the type of the field ", field->name);
  const std::vector<std::string>& names = feature.arguments;
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          TensorType::Make(CellType::kFloat, {{names[1]}, {names[2]}}));
  const auto append = [label_first = names[1] < names[2]](const FieldColumn& arrays, size_t row,
                                                          Column& column) {
    TensorBuilder builder(column.type());
    const auto [begin, end] = arrays.Parts(row);
    for (size_t i = begin; i < end; ++i) {
      Labels labels(2, absl::StrCat(i - begin));
      labels[label_first ? 0 : 1] = arrays.children[0].Text(i);
      builder.Subspace(labels)[0] = 1;
    }
    column.Append(builder.Build());
    return absl::OkStatus();
  };
  return scope.AddColumn(Feature{feature.name, names}.ToString(), {type, field->name, append});
}

// In the elements of an array or a map, the column of a member such as "price" or "value.price".
const FieldColumn& MemberOf(const FieldColumn& collections, const std::string& path) {
  const FieldColumn* column =
      collections.kind == Kind::kList ? &collections.children[0] : &collections;
  for (const absl::string_view name : absl::StrSplit(path, '.')) column = column->Find(name);
  return *column;
}

// tensorFromStructs(attribute(f), key member..., value member, cell type)
absl::StatusOr<NodeId> BindStructs(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, CollectionArgument(feature, true, scope));
  const std::optional<CellType> cells = ParseCellType(feature.arguments.back());
  if (!cells) return Invalid("there is no cell type ", feature.arguments.back());
  std::vector<std::string> keys(feature.arguments.begin() + 1, feature.arguments.end() - 1);
  for (const std::string& name : keys) {
    RANKEX_ASSIGN_OR_RETURN(const Field* const member,
                            scope.Attribute(absl::StrCat(field->name, ".", name)));
    if (!member->element().is_primitive())
      return Invalid(member->name, " holds neither strings nor numbers");
  }
  const std::string value = keys.back();
  keys.pop_back();
  std::ranges::sort(keys);
  std::vector<Dimension> dimensions;
  dimensions.reserve(keys.size());
  for (const std::string& key : keys) dimensions.push_back({key});
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(*cells, std::move(dimensions)));
  const auto append = [keys, value](const FieldColumn& collections, size_t row, Column& column) {
    TensorBuilder builder(column.type());
    for (auto [i, end] = collections.Parts(row); i < end; ++i) {
      Labels labels;
      for (const std::string& key : keys) {
        const FieldColumn& member = MemberOf(collections, key);
        if (member.IsNull(i)) return Invalid("expected a struct with ", key);
        labels.push_back(member.Text(i));
      }
      builder.Subspace(labels)[0] = MemberOf(collections, value).Number(i);
    }
    column.Append(builder.Build());
    return absl::OkStatus();
  };
  return scope.AddColumn(Feature{feature.name, feature.arguments}.ToString(),
                         {type, field->name, append});
}

absl::StatusOr<NodeId> BindDotProduct(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(feature.arguments[0]));
  if (!field->is_weighted_set() && !(field->is_array() && field->element().is_number())) {
    return Invalid("dotProduct needs a weighted set or an array of numbers, which ", field->name,
                   " is not");
  }
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(CellType::kDouble, {{"key"}}));
  const Entries entries = field->is_array() ? ForEachElement : ForEachWeight;
  const std::string property = "dotProduct." + feature.arguments[1];
  const auto find = [property](const Query& query) -> std::optional<std::string> {
    const auto found = query.properties.find(property);
    if (found == query.properties.end()) return std::nullopt;
    return found->second;
  };
  if (scope.Property(property)) {
    scope.Warn(
        absl::StrCat(property, " has no effect in a profile; as in Vespa, only a query gives it"));
  }
  const std::string column = absl::StrCat("attribute(", field->name, ").entries");
  return scope.Formula(
      "sum(a * q)",
      {{"a", AddSparseColumn(column, type, *field, entries, scope)},
       {"q", AddSparseInput(property, type, {.properties = {property}}, find, false, scope)}});
}

constexpr FeatureDefinition kCollectionFeatures[] = {
    {"tensorFromWeightedSet", 1, 3, "tensor", BindTensorFrom},
    {"tensorFromLabels", 1, 3, "tensor", BindTensorFrom},
    {"tensorFromLabelsWithOffset", 3, 3, "tensor", BindLabelsWithOffset},
    {"tensorFromStructs", 4, 8, "tensor", BindStructs},
    {"dotProduct", 2, 2, "scalar", BindDotProduct},
};

}  // namespace

absl::Span<const FeatureDefinition> CollectionFeatures() { return kCollectionFeatures; }

}  // namespace rankex
