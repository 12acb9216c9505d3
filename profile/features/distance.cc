// distance, closeness and closest, as expressions over an attribute and what the query searches
// for.
//
// A profile does not say how many nearestNeighbor operators a query will have, so the expression
// covers none, one (the usual, dense case) and several, and each query takes one branch.

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "profile/embedders.h"
#include "profile/features/scope.h"

namespace rankex {
namespace {

constexpr double kEarthRadiusKm = 6371.0088;

// Between vectors a and q along the dimensions X.
constexpr std::pair<absl::string_view, absl::string_view> kMetrics[] = {
    {"euclidean", "sqrt(cell_cast(sum((a - q) * (a - q), X), double))"},
    {"angular",
     "acos(max(min(cell_cast(sum(a * q, X), double) / map(cell_cast(sum(a * a, X), double) * "
     "sum(q * q, X), f(n)(if(n > 0, sqrt(n), 1))), 1), -1))"},
    {"prenormalized-angular",
     "1 - max(min(cell_cast(sum(a * q, X), double) / map(sum(q * q, X), f(n)(if(n > 0, n, 1))), "
     "1), -1)"},
    {"dotproduct", "-cell_cast(sum(a * q, X), double)"},
    {"hamming", "cell_cast(sum(hamming(a, q), X), double)"},
    {"differing-cells", "cell_cast(sum(a != q, X), double)"},
    {"geodegrees",
     "2 * radius * asin(sqrt(min((1 - cos(degree * (LAT(a) - LAT(q))) + cos(degree * LAT(a)) * "
     "cos(degree * LAT(q)) * (1 - cos(degree * (LNG(a) - LNG(q))))) / 2, 1)))"},
};

absl::StatusOr<NodeId> Measure(absl::string_view metric, NodeId a, NodeId q, FeatureScope& scope) {
  const TensorType vector = scope.graph().type(a).SubspaceType();
  if (vector.cell_type() == CellType::kBFloat16) {
    // Vespa cuts the query's cells to the attribute's.
    RANKEX_ASSIGN_OR_RETURN(q,
                            scope.Formula("cell_cast(cell_cast(q, bfloat16), float)", {{"q", q}}));
  }
  if (metric == "innerproduct") metric = "prenormalized-angular";
  if (metric == "hamming" && vector.cell_type() != CellType::kInt8) metric = "differing-cells";
  const auto* row = std::find_if(std::begin(kMetrics), std::end(kMetrics),
                                 [&](const auto& known) { return known.first == metric; });
  if (row == std::end(kMetrics)) return Invalid("there is no distance-metric ", metric);
  const std::string x = absl::StrJoin(vector.dimension_names(), ", ");
  const auto cell = [&](absl::string_view of, int index) {
    return absl::StrCat("cell_cast(", of, "{", x, ":", index, "}, double)");
  };
  return scope.Formula(absl::StrReplaceAll(row->second, {{"X", x},
                                                         {"LAT(a)", cell("a", 0)},
                                                         {"LAT(q)", cell("q", 0)},
                                                         {"LNG(a)", cell("a", 1)},
                                                         {"LNG(q)", cell("q", 1)}}),
                       {{"a", a},
                        {"q", q},
                        {"radius", scope.Number(kEarthRadiusKm)},
                        {"degree", scope.Number(std::numbers::pi / 180)}});
}

NodeId AddQueryInput(const std::string& name, const TensorType& type,
                     decltype(InputSource::read) read, FeatureScope& scope,
                     decltype(InputSource::doubt) doubt = nullptr) {
  return scope.AddInput(
      name, type,
      {.kind = InputSource::Kind::kQuery, .read = std::move(read), .doubt = std::move(doubt)});
}

// True also where the documents do not tell.
bool AnyHasVector(const Documents& documents, const std::string& field) {
  const std::string attribute = absl::StrCat("attribute(", field, ")");
  if (documents.size() == 0) return true;
  if (const auto* column = documents.FindColumn(attribute); column && column->view.offsets) {
    return column->view.offsets[documents.size()] > column->view.offsets[0];
  }
  const auto* present = documents.FindColumn(attribute + ".present");
  if (present == nullptr || !present->type.is_scalar()) return true;
  const auto* flags = static_cast<const double*>(present->view.cells);
  return std::any_of(flags, flags + documents.size(), [](double flag) { return flag != 0; });
}

decltype(InputSource::doubt) DoubtSearch(const std::string& field, const std::string& label) {
  return [field, label](const Query&, const QueryTree& tree,
                        const Documents& documents) -> std::string {
    const std::vector<const QueryNode*> searches = tree.Find(QueryNode::Op::kNeighbors);
    const auto search = std::ranges::find_if(searches, [&](const QueryNode* one) {
      return label.empty() ? one->index == field : one->style.label == label;
    });
    if (search == searches.end()) {
      return absl::StrCat("a query has no nearestNeighbor ",
                          label.empty() ? "on " + field : "with the label " + label,
                          " in its yql, so that closeness is 0 for every document");
    }
    if ((*search)->index != field || AnyHasVector(documents, field)) return "";
    return absl::StrCat("no document has a vector in ", field, ", so its closeness is always 0");
  };
}

// The dimension along which a query's several vectors lie.
constexpr char kSearch[] = "nearest_neighbor_search";

// The operators that search a field, or only those with a label, and the distances to their
// vectors.
struct Searches {
  NodeId count;
  NodeId to_first;  // With the field's mapped dimensions.
  NodeId to_each;   // With kSearch as well.
};

absl::StatusOr<Searches> BindSearches(const Field& field, const std::string& label,
                                      FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const NodeId attribute, scope.Use("attribute", {field.name}));
  TensorType vector = scope.graph().type(attribute).SubspaceType();
  if (vector.is_scalar()) return Invalid("the field ", field.name, " holds no vectors");
  if (field.distance_metric != "hamming") vector = vector.WithCellType(Decay(vector.cell_type()));
  std::vector<Dimension> dimensions = vector.dimensions();
  dimensions.push_back({kSearch});
  RANKEX_ASSIGN_OR_RETURN(const TensorType several,
                          TensorType::Make(vector.cell_type(), dimensions));

  const auto inputs = [name = field.name, label](const QueryContext& context) {
    std::vector<std::string> found;
    for (const QueryNode* search : context.tree.Find(QueryNode::Op::kNeighbors)) {
      if (search->index != name || (!label.empty() && search->style.label != label)) continue;
      found.push_back(search->text);
    }
    return found;
  };
  const auto value = [vector, application = &scope.application()](const Query& query,
                                                                  const std::string& input) {
    const std::optional<InputValue> given = FindInput(query, input);
    absl::StatusOr<Tensor> tensor =
        !given ? Invalid("the query has no value")
        : IsEmbedCall(given->text)
            ? EvaluateEmbedCall(given->text, vector, query, EmbeddersOf(*application))
            : given->As(vector);
    return tensor.ok() ? std::move(tensor)
                       : At(absl::StrCat("query(", input, ")"), tensor.status());
  };
  const auto read_first = [=](const QueryContext& context) -> absl::StatusOr<Tensor> {
    const std::vector<std::string> names = inputs(context);
    return names.empty() ? Tensor::Empty(vector) : value(context.query, names[0]);
  };
  const auto read_all = [=](const QueryContext& context) -> absl::StatusOr<Tensor> {
    TensorBuilder builder(several);
    for (const std::string& input : inputs(context)) {
      RANKEX_ASSIGN_OR_RETURN(const Tensor one, value(context.query, input));
      const absl::Span<double> cells = builder.Subspace({input});
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = one.cell(i);
    }
    return builder.Build();
  };
  const auto read_count = [=](const QueryContext& context) {
    return Tensor(static_cast<double>(inputs(context).size()));
  };

  const std::string name =
      absl::StrCat("nearestNeighbor(", field.name, label.empty() ? "" : ",", label, ")");
  const NodeId first = AddQueryInput(name, vector, read_first, scope);
  const NodeId all =
      AddQueryInput(name + ".all", several, read_all, scope, DoubtSearch(field.name, label));
  Searches searches = {AddQueryInput(name + ".count", TensorType(), read_count, scope)};
  RANKEX_ASSIGN_OR_RETURN(searches.to_first,
                          Measure(field.distance_metric, attribute, first, scope));
  RANKEX_ASSIGN_OR_RETURN(searches.to_each, Measure(field.distance_metric, attribute, all, scope));
  return searches;
}

// 0 where a dense attribute is unset, which its zeros cannot tell.
NodeId BindPresence(const Field& field, FeatureScope& scope) {
  const std::string attribute = absl::StrCat("attribute(", field.name, ")");
  if (!field.type.tensor.is_dense() || scope.IsSupplied(attribute)) return scope.Number(1);
  const auto append = [](const FieldColumn& vectors, size_t row, Column& column) {
    column.Append(vectors.IsNull(row) ? 0 : 1);
    return absl::OkStatus();
  };
  return scope.AddInput(attribute + ".present", TensorType(),
                        {.kind = InputSource::Kind::kColumn,
                         .column = {TensorType(), field.name, append},
                         .defaults_to_one = true});
}

// Either feature for one field; `otherwise` if the query does not search it.
absl::StatusOr<NodeId> BindVectorFeature(bool is_distance, const Field& field,
                                         const std::string& label, NodeId otherwise,
                                         FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Searches searches, BindSearches(field, label, scope));
  const NodeId far = scope.Number(DBL_MAX);
  RANKEX_ASSIGN_OR_RETURN(
      const NodeId distance,
      scope.Formula(
          absl::StrCat("max(if(n == 1, ",
                       scope.graph().type(searches.to_first).is_scalar()
                           ? "first"
                           : "if(count(first) > 0, reduce(first, min), far)",
                       ", if(count(each) > 0, reduce(each, min), far)), if(present, -far, far))"),
          {{"n", searches.count},
           {"first", searches.to_first},
           {"each", searches.to_each},
           {"present", BindPresence(field, scope)},
           {"far", far}}));
  const char* value = is_distance                             ? "d"
                      : field.distance_metric == "dotproduct" ? "-d"
                                                              : "if(d == far, 0, 1 / (1 + d))";
  return scope.Formula(
      absl::StrCat("if(n == 0, otherwise, ", value, ")"),
      {{"n", searches.count}, {"d", distance}, {"far", far}, {"otherwise", otherwise}});
}

// A label may be on any field whose vectors have the dimensions of a declared input.
absl::StatusOr<NodeId> BindByLabel(bool is_distance, const std::string& label,
                                   FeatureScope& scope) {
  std::vector<std::string> inputs;
  for (const auto& [name, statement] : scope.profile().All("input")) inputs.push_back(name);
  for (const auto& [name, type] : scope.application().input_types()) inputs.push_back(name);
  std::vector<std::vector<Dimension>> declared;
  for (const std::string& name : inputs) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<TensorType> type, scope.InputType(name));
    if (type && !type->is_scalar()) declared.push_back(type->dimensions());
  }
  // The worst value stands for a field that is not searched, until all have been tried.
  const NodeId none = scope.Number(is_distance ? DBL_MAX : -INFINITY);
  NodeId best = none;
  for (const auto& [name, field] : scope.schema().fields) {
    const std::vector<Dimension> vector = field.type.tensor.indexed_dimensions();
    if (!field.attribute || std::count(declared.begin(), declared.end(), vector) == 0) continue;
    RANKEX_ASSIGN_OR_RETURN(const NodeId one,
                            BindVectorFeature(is_distance, field, label, none, scope));
    RANKEX_ASSIGN_OR_RETURN(
        best, scope.Formula(is_distance ? "min(a, b)" : "max(a, b)", {{"a", best}, {"b", one}}));
  }
  if (is_distance) return best;
  return scope.Formula("if(best == none, 0, best)", {{"best", best}, {"none", none}});
}

absl::Status AppendPositions(const FieldColumn& field, size_t row, Column& column) {
  const bool is_list = field.kind == FieldType::Kind::kList;
  const FieldColumn& positions = is_list ? field.children[0] : field;
  std::vector<LabelId> labels;
  std::vector<double> degrees;
  for (auto [i, end] = is_list ? field.Parts(row) : FieldColumn::Range{row, row + 1}; i < end;
       ++i) {
    if (positions.IsNull(i)) continue;
    labels.push_back(column.Intern(absl::StrCat(labels.size())));
    for (const FieldColumn& angle : positions.children)
      degrees.push_back(std::round(angle.Number(i) * 1e6) / 1e6);
  }
  void* cells = column.AppendUninitialized(labels.size(), labels);
  std::copy(degrees.begin(), degrees.end(), static_cast<double*>(cells));
  return absl::OkStatus();
}

// Those that the query gives for this field, or else for any other.
std::vector<Area::Point> CentersFor(const QueryTree& tree, const std::string& field) {
  std::vector<Area::Point> own;
  std::vector<Area::Point> others;
  for (const QueryNode* node : tree.Find(QueryNode::Op::kArea)) {
    if (node->area.center) (node->index == field ? own : others).push_back(*node->area.center);
  }
  return own.empty() ? others : own;
}

// From the query's geoLocation to the nearest position, in km or in millionths of a degree.
absl::StatusOr<NodeId> BindGeoDistance(const Field& field, bool in_km, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const TensorType positions,
                          TensorType::Parse("tensor(position{},angle[2])"));
  RANKEX_ASSIGN_OR_RETURN(const TensorType locations,
                          TensorType::Parse("tensor(location{},angle[2])"));
  const auto read = [locations, name = field.name](const QueryContext& context) {
    TensorBuilder builder(locations);
    for (const Area::Point center : CentersFor(context.tree, name)) {
      const absl::Span<double> cells = builder.Subspace({absl::StrCat(builder.cell_count())});
      cells[0] = center.latitude / 1e6;
      cells[1] = center.longitude / 1e6;
    }
    return builder.Build();
  };
  const NodeId a = scope.AddInput(
      absl::StrCat("attribute(", field.name, ")"), positions,
      {.kind = InputSource::Kind::kColumn, .column = {positions, field.name, AppendPositions}});
  const auto doubt = [name = field.name](const Query&, const QueryTree& tree,
                                         const Documents&) -> std::string {
    if (!CentersFor(tree, name).empty()) return "";
    return absl::StrCat("a query has no geoLocation on ", name,
                        " in its yql, so every document is equally far");
  };
  const NodeId q =
      AddQueryInput(absl::StrCat("geoLocation(", field.name, ")"), locations, read, scope, doubt);
  RANKEX_ASSIGN_OR_RETURN(const NodeId km, Measure("geodegrees", a, q, scope));
  const double unit = in_km ? 1 : 180e6 / (std::numbers::pi * kEarthRadiusKm);
  return scope.Formula(
      "if(count(km) > 0, unit * reduce(km, min), absent)",
      {{"km", km}, {"unit", scope.Number(unit)}, {"absent", scope.Number(in_km ? 4e4 : 6.4e9)}});
}

absl::StatusOr<NodeId> BindGeoCloseness(const Feature& feature, FeatureScope& scope) {
  const std::string prefix = Feature{feature.name, feature.arguments}.ToString();
  RANKEX_ASSIGN_OR_RETURN(const double given,
                          scope.NumberProperty(prefix + ".maxDistance", 9013305));
  RANKEX_ASSIGN_OR_RETURN(const double half, scope.NumberProperty(prefix + ".halfResponse", -1));
  RANKEX_ASSIGN_OR_RETURN(const NodeId distance, scope.Use("distance", feature.arguments));
  const double max = std::max(given, 1.0);
  return Falloff(feature, distance, max, half < 0 ? 5 * 9013.305 : FalloffScale(half, max), scope);
}

absl::StatusOr<NodeId> BindDistanceOrCloseness(const Feature& feature, FeatureScope& scope) {
  const bool is_distance = feature.name == "distance";
  const std::string& subject = feature.arguments.back();
  if (feature.arguments.size() == 2 && feature.arguments[0] != "field") {
    if (feature.arguments[0] == "label") return BindByLabel(is_distance, subject, scope);
    return Invalid("the first of two arguments must be `field` or `label`");
  }
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(subject));
  if (field->element().role == FieldType::Role::kPosition) {
    if (!is_distance) return BindGeoCloseness(feature, scope);
    return BindGeoDistance(*field, feature.output == "km", scope);
  }
  if (feature.output != "out") return Invalid("only a position has the output ", feature.output);
  return BindVectorFeature(is_distance, *field, "", scope.Number(is_distance ? DBL_MAX : 0), scope);
}

absl::StatusOr<NodeId> BindClosest(const Feature& feature, FeatureScope& scope) {
  RANKEX_ASSIGN_OR_RETURN(const Field* const field, scope.Attribute(feature.arguments[0]));
  if (field->type.tensor.is_dense()) {
    return Invalid("closest needs a field with several vectors, which ", field->name, " is not");
  }
  const std::string label = feature.arguments.size() > 1 ? feature.arguments[1] : "";
  RANKEX_ASSIGN_OR_RETURN(const Searches searches, BindSearches(*field, label, scope));
  return scope.Formula(
      absl::StrCat("cell_cast(filter_subspaces(cell_order(reduce(each, min, ", kSearch,
                   "), min) == 0, f(s)(s)), ", CellTypeName(field->type.tensor.cell_type()), ")"),
      {{"each", searches.to_each}});
}

constexpr FeatureDefinition kDistanceFeatures[] = {
    {"distance", 1, 2, "out km", BindDistanceOrCloseness},
    {"closeness", 1, 2, "out logscale", BindDistanceOrCloseness},
    {"closest", 1, 2, "out", BindClosest},
};

}  // namespace

absl::Span<const FeatureDefinition> DistanceFeatures() { return kDistanceFeatures; }

}  // namespace rankex
