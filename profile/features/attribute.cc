// Features that read a document's attributes. Each form is a column of its own, made while the feed
// is read, so scoring never looks inside an array or a weighted set.

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "profile/features/scope.h"
#include "tensor/cells.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

using Collection = Field::Collection;
using Kind = Field::Kind;
using EntryVisitor = absl::FunctionRef<absl::Status(absl::string_view key, double weight)>;

bool IsPrimitive(const Field& field) { return field.kind <= Kind::kDouble; }

absl::StatusOr<double> ToValue(Kind kind, const FieldValue& value) {
  const bool is_set = value && !value->is_null();
  if (kind == Kind::kString) {
    if (is_set && (value->is_array() || value->is_object())) {
      return Invalid("expected a string, but found ", value->Excerpt());
    }
    return HashString(is_set ? value->ToText() : "");
  }
  if (!is_set) return kind == Kind::kBool ? 0 : std::nan("");
  if (kind == Kind::kBool && value->is_string()) {
    if (bool truth = false; absl::SimpleAtob(value->string(), &truth)) return truth ? 1 : 0;
  }
  RANKEX_ASSIGN_OR_RETURN(const double number, value->ToNumber());
  if (kind == Kind::kInteger && std::isfinite(number) && number != std::trunc(number)) {
    return Invalid("expected a whole number, but found ", value->Excerpt());
  }
  return kind == Kind::kFloat ? static_cast<float>(number) : number;
}

// A weighted set as an object, or as a list of keys with their weights.
absl::Status ForEachWeight(JsonValue set, EntryVisitor visit) {
  const auto visit_json = [&](absl::string_view key, JsonValue weight) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const double number, weight.ToNumber());
    return visit(key, number);
  };
  if (!set.is_array()) return set.ForEachMember(visit_json);
  return set.ForEachElement([&](JsonValue entry) {
    const FieldValue key = entry.Find("item") ? entry.Find("item") : entry.Find("key");
    const FieldValue weight = entry.Find("weight");
    if (!key || !weight) return Invalid("expected a weighted set, but found ", set.Excerpt());
    return visit_json(key->ToText(), *weight);
  });
}

absl::StatusOr<std::string> ToLabel(Kind kind, JsonValue value) {
  RANKEX_ASSIGN_OR_RETURN(const double number, ToValue(kind, value));
  if (kind == Kind::kString) return value.is_null() ? "" : value.ToText();
  // A long is more exact as text than as a double.
  int64_t whole = 0;
  return absl::SimpleAtoi(value.ToText(), &whole) ? absl::StrCat(whole) : PrintNumber(number);
}

// Each value of a field as a key, with the weight 1.
absl::Status ForEachLabel(const Field& field, JsonValue value, EntryVisitor visit) {
  const auto visit_one = [&](JsonValue label) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, ToLabel(field.kind, label));
    return visit(text, 1);
  };
  if (field.collection == Collection::kSingle) return visit_one(value);
  if (field.collection == Collection::kArray) return value.ForEachElement(visit_one);
  return ForEachWeight(value, [&](absl::string_view key, double) { return visit(key, 1); });
}

// "{a:1,b:2}", the same in round brackets, or "[1 2]", whose keys are its indexes.
absl::Status ForEachWeight(absl::string_view text, EntryVisitor visit) {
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
    RANKEX_RETURN_IF_ERROR(
        visit(has_key ? StripQuotes(entry.substr(0, colon)) : absl::StrCat(index++), *weight));
  }
  return absl::OkStatus();
}

NodeId AddColumn(const std::string& name, const TensorType& type, const Field& field,
                 decltype(ColumnNeed::append) append, FeatureScope& scope) {
  return scope.AddInput(
      name, type,
      {.kind = InputSource::Kind::kColumn, .column = {type, field.name, std::move(append)}});
}

NodeId AddScalarColumn(const Feature& feature, const Field& field,
                       std::function<absl::StatusOr<double>(const FieldValue&)> read,
                       FeatureScope& scope) {
  const auto append = [read = std::move(read)](const FieldValue& value, JsonTensorReader&,
                                               Column& column) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const double number, read(value));
    column.Append(number);
    return absl::OkStatus();
  };
  Feature named = feature;
  if (named.output == "value") named.output = "";
  return AddColumn(named.ToString(), TensorType(), field, append, scope);
}

// A column with one mapped dimension, whose cells `entries` finds in a field's value.
NodeId AddSparseColumn(const std::string& name, const TensorType& type, const Field& field,
                       std::function<absl::Status(JsonValue, EntryVisitor)> entries,
                       FeatureScope& scope) {
  const auto append = [entries = std::move(entries)](const FieldValue& value, JsonTensorReader&,
                                                     Column& column) -> absl::Status {
    std::vector<LabelId> labels;
    std::vector<double> weights;
    absl::flat_hash_map<LabelId, size_t> places;
    const auto add = [&](absl::string_view key, double weight) {
      const auto [place, is_new] = places.emplace(column.Intern(key), labels.size());
      if (is_new) labels.push_back(place->first);
      weights.resize(labels.size());
      weights[place->second] = weight;
      return absl::OkStatus();
    };
    if (value) RANKEX_RETURN_IF_ERROR(entries(*value, add));
    void* cells = column.AppendUninitialized(labels.size(), labels);
    for (size_t i = 0; i < weights.size(); ++i) {
      StoreCell(column.type().cell_type(), cells, i, weights[i]);
    }
    return absl::OkStatus();
  };
  return AddColumn(name, type, field, append, scope);
}

// A tensor with one mapped dimension, from text in the query or else in the profile.
NodeId AddSparseInput(const std::string& name, const TensorType& type, InputSource source,
                      std::function<std::optional<std::string>(const Query&)> find,
                      const std::optional<std::string>& otherwise, FeatureScope& scope) {
  source.kind = InputSource::Kind::kQuery;
  source.read = [type, find = std::move(find),
                 otherwise](const QueryContext& context) -> absl::StatusOr<Tensor> {
    TensorBuilder builder(type);
    const std::string text = find(context.query).value_or(otherwise.value_or("{}"));
    RANKEX_RETURN_IF_ERROR(ForEachWeight(text, [&](absl::string_view key, double weight) {
      builder.Subspace({std::string(key)})[0] = weight;
      return absl::OkStatus();
    }));
    return builder.Build();
  };
  return scope.AddInput(name, type, std::move(source));
}

absl::Status AppendTensor(const FieldValue& value, JsonTensorReader& reader, Column& column) {
  if (value) return reader.Append(*value, column);
  column.Append(Tensor::Empty(column.type()));
  return absl::OkStatus();
}

absl::StatusOr<NodeId> BindWeight(const Feature& feature, const Field& field, FeatureScope& scope) {
  const auto read = [key = feature.arguments[1], kind = field.kind,
                     output = feature.output](const FieldValue& set) -> absl::StatusOr<double> {
    double result = 0;
    const auto look = [&](absl::string_view candidate, double weight) {
      if (candidate != key) return absl::OkStatus();
      const double own = kind == Kind::kString ? HashString(key) : ParseNumber(key).value_or(0);
      result = output == "weight" ? weight : output == "contains" ? 1 : own;
      return absl::OkStatus();
    };
    if (set) RANKEX_RETURN_IF_ERROR(ForEachWeight(*set, look));
    return result;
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
  const auto read = [index, kind = field.kind](const FieldValue& array) -> absl::StatusOr<double> {
    if (!array) return 0;
    if (!array->is_array()) return Invalid("expected a list, but found ", array->Excerpt());
    const FieldValue element = array->Element(index);
    return element ? ToValue(kind, element) : 0;
  };
  return AddScalarColumn(feature, field, read, scope);
}

absl::StatusOr<NodeId> BindAttribute(const Feature& feature, FeatureScope& scope) {
  if (scope.schema().name.empty()) return kNoNode;
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(feature.arguments[0]));
  const std::string whole = absl::StrCat("attribute(", field->name, ")");
  const bool is_plain = feature.arguments.size() == 1 && feature.output == "value";
  if (field->kind == Kind::kTensor && is_plain) {
    return AddColumn(whole, field->tensor_type, *field, AppendTensor, scope);
  }
  if (!IsPrimitive(*field)) return Invalid(feature.ToString(), " does not fit the field's type");
  if (field->collection == Collection::kSingle) {
    if (feature.output != "value") return scope.Number(feature.output == "count" ? 1 : 0);
    const auto read = [kind = field->kind](const FieldValue& value) {
      return ToValue(kind, value);
    };
    return AddScalarColumn(feature, *field, read, scope);
  }
  if (feature.output == "count") {
    const auto count = [](const FieldValue& value) -> absl::StatusOr<double> {
      if (!value || value->is_array() || value->is_object()) return value ? value->size() : 0;
      return Invalid("expected a list or a weighted set, but found ", value->Excerpt());
    };
    return AddScalarColumn(feature, *field, count, scope);
  }
  if (feature.arguments.size() == 1) {
    scope.bound().warnings.push_back(absl::StrCat(
        whole, " is 0, since the field has several values; read one with attribute(", field->name,
        field->collection == Collection::kArray ? ", INDEX)" : ", KEY).weight"));
    return scope.Number(0);
  }
  if (field->collection == Collection::kWeightedSet) return BindWeight(feature, *field, scope);
  return feature.output == "value" ? BindElement(feature, *field, scope) : scope.Number(0);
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
    const auto find = [name, wants_labels](const Query& query) -> std::optional<std::string> {
      const std::optional<InputValue> value = FindInput(query, name);
      if (!value) return std::nullopt;
      const std::string text = value->tensor ? PrintLiteral(*value->tensor) : value->text;
      if (!wants_labels) return text.substr(value->tensor ? text.find("):") + 2 : 0);
      std::string set = "{";
      for (const absl::string_view label : absl::StrSplit(text, absl::ByAnyChar("[], "))) {
        if (!label.empty()) absl::StrAppend(&set, label, ":1,");
      }
      return set + "}";
    };
    return AddSparseInput(input, type, {.query_input = name}, find, scope.Property(name), scope);
  }
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(name));
  if (!IsPrimitive(*field) || (!wants_labels && field->collection != Collection::kWeightedSet)) {
    return Invalid(feature.name, " does not fit the type of the field ", name);
  }
  const auto entries = [field, wants_labels](JsonValue value, EntryVisitor visit) {
    return wants_labels ? ForEachLabel(*field, value, visit) : ForEachWeight(value, visit);
  };
  return AddSparseColumn(input, type, *field, entries, scope);
}

// The field of an argument `attribute(NAME)`, which must be an array.
absl::StatusOr<const Field*> ArrayArgument(const Feature& feature, const FeatureScope& scope) {
  absl::string_view name = feature.arguments[0];
  const bool is_attribute =
      absl::ConsumePrefix(&name, "attribute(") && absl::ConsumeSuffix(&name, ")");
  const Field* field = is_attribute ? scope.schema().FindField(name) : nullptr;
  if (field != nullptr && field->collection == Collection::kArray) return field;
  return Invalid(feature.name, " reads the attribute of an array, not ", feature.arguments[0]);
}

// A column with a cell for each element of an array, which `add` puts in place.
NodeId AddElementColumn(const Feature& feature, const TensorType& type, const Field& field,
                        std::function<absl::Status(JsonValue, size_t, TensorBuilder&)> add,
                        FeatureScope& scope) {
  const auto append = [add = std::move(add)](const FieldValue& value, JsonTensorReader&,
                                             Column& column) -> absl::Status {
    TensorBuilder builder(column.type());
    size_t offset = 0;
    const auto add_next = [&](JsonValue element) { return add(element, offset++, builder); };
    if (value) RANKEX_RETURN_IF_ERROR(value->ForEachElement(add_next));
    column.Append(builder.Build());
    return absl::OkStatus();
  };
  return AddColumn(Feature{feature.name, feature.arguments}.ToString(), type, field, append, scope);
}

// tensorFromLabelsWithOffset(attribute(f), label dimension, offset dimension)
absl::StatusOr<NodeId> BindLabelsWithOffset(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, ArrayArgument(feature, scope));
  const std::vector<std::string>& names = feature.arguments;
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          TensorType::Make(CellType::kFloat, {{names[1]}, {names[2]}}));
  const auto add = [kind = field->kind, label_first = names[1] < names[2]](
                       JsonValue element, size_t offset, TensorBuilder& builder) -> absl::Status {
    Labels labels(2, absl::StrCat(offset));
    RANKEX_ASSIGN_OR_RETURN(labels[label_first ? 0 : 1], ToLabel(kind, element));
    builder.Subspace(labels)[0] = 1;
    return absl::OkStatus();
  };
  return AddElementColumn(feature, type, *field, add, scope);
}

// tensorFromStructs(attribute(f), key member..., value member, cell type)
absl::StatusOr<NodeId> BindStructs(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, ArrayArgument(feature, scope));
  const std::optional<CellType> cells = ParseCellType(feature.arguments.back());
  if (!cells) return Invalid("there is no cell type ", feature.arguments.back());
  std::vector<std::string> names(feature.arguments.begin() + 1, feature.arguments.end() - 1);
  std::sort(names.begin(), names.end() - 1);
  std::vector<Kind> kinds;
  std::vector<Dimension> dimensions;
  for (const std::string& name : names) {
    RANKEX_ASSIGN_OR_RETURN(const Field* const member,
                            scope.Attribute(absl::StrCat(field->name, ".", name)));
    kinds.push_back(member->kind);
    if (&name != &names.back()) dimensions.push_back({name});
  }
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(*cells, std::move(dimensions)));
  const auto add = [names, kinds](JsonValue element, size_t,
                                  TensorBuilder& builder) -> absl::Status {
    Labels labels(names.size() - 1);
    for (size_t i = 0; i < labels.size(); ++i) {
      const FieldValue key = element.Find(names[i]);
      if (!key)
        return Invalid("expected a struct with ", names[i], ", but found ", element.Excerpt());
      RANKEX_ASSIGN_OR_RETURN(labels[i], ToLabel(kinds[i], *key));
    }
    RANKEX_ASSIGN_OR_RETURN(builder.Subspace(labels)[0],
                            ToValue(kinds.back(), element.Find(names.back())));
    return absl::OkStatus();
  };
  return AddElementColumn(feature, type, *field, add, scope);
}

absl::StatusOr<NodeId> BindDotProduct(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(feature.arguments[0]));
  const bool is_array = field->collection == Collection::kArray;
  if (!IsPrimitive(*field) || field->collection == Collection::kSingle ||
      (is_array && field->kind == Kind::kString)) {
    return Invalid("dotProduct needs a weighted set or an array of numbers, which ", field->name,
                   " is not");
  }
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(CellType::kDouble, {{"key"}}));
  const auto entries = [is_array, kind = field->kind](JsonValue value, EntryVisitor visit) {
    if (!is_array) return ForEachWeight(value, visit);
    size_t index = 0;
    return value.ForEachElement([&](JsonValue element) -> absl::Status {
      RANKEX_ASSIGN_OR_RETURN(const double number, ToValue(kind, element));
      return visit(absl::StrCat(index++), number);
    });
  };
  const std::string property = "dotProduct." + feature.arguments[1];
  const auto find = [property](const Query& query) -> std::optional<std::string> {
    const auto found = query.properties.find(property);
    if (found == query.properties.end()) return std::nullopt;
    return found->second;
  };
  const std::string column = absl::StrCat("attribute(", field->name, ").entries");
  return scope.Formula("sum(a * q)",
                       {{"a", AddSparseColumn(column, type, *field, entries, scope)},
                        {"q", AddSparseInput(property, type, {.properties = {property}}, find,
                                             scope.Property(property), scope)}});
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

constexpr FeatureDefinition kFeatures[] = {
    {"attribute", 1, 2, "value weight contains count", BindAttribute},
    {"tensorFromWeightedSet", 1, 3, "tensor", BindTensorFrom},
    {"tensorFromLabels", 1, 3, "tensor", BindTensorFrom},
    {"tensorFromLabelsWithOffset", 3, 3, "tensor", BindLabelsWithOffset},
    {"tensorFromStructs", 4, 8, "tensor", BindStructs},
    {"dotProduct", 2, 2, "scalar", BindDotProduct},
    {"age", 1, 1, "out", BindAge},
    {"freshness", 1, 1, "out logscale", BindFreshness},
};

}  // namespace

absl::Span<const FeatureDefinition> AttributeFeatures() { return kFeatures; }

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
