// The models of the Elasticsearch and OpenSearch plugin: a bare definition, the request that
// creates a model of one, or what the plugin gives back, which has the feature set too.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/ltr/ranker.h"
#include "importer/ltr/reader.h"
#include "importer/trees/feature_list.h"
#include "importer/xgboost/reader.h"

namespace rankex::ltr {
namespace {

using trees::Link;
using trees::TreeNode;
using trees::Value;
using Names = std::vector<std::string>;

constexpr std::pair<absl::string_view, Link> kObjectives[] = {
    {"binary:logitraw", Link::kIdentity}, {"rank:ndcg", Link::kIdentity},
    {"rank:map", Link::kIdentity},        {"rank:pairwise", Link::kIdentity},
    {"reg:linear", Link::kIdentity},      {"binary:logistic", Link::kSigmoid},
    {"reg:logistic", Link::kSigmoid}};

absl::flat_hash_map<std::string, size_t> Columns(const trees::Ensemble& ensemble) {
  absl::flat_hash_map<std::string, size_t> columns;
  for (size_t i = 0; i < ensemble.features.size(); ++i)
    columns.emplace(ensemble.features[i].name, i);
  return columns;
}

// What both forms of XGBoost's trees have. The plugin adds no base score.
absl::Status ReadTreeOptions(Value definition, Value objective, Ranker& ranker) {
  ranker.missing_is_zero = definition["missing_as_zero"].Number().value_or(0) != 0;
  if (!objective) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(ranker.ensemble.objective, objective.Text());
  for (const auto& [name, link] : kObjectives) {
    ranker.ensemble.link = link;
    if (name == ranker.ensemble.objective) return absl::OkStatus();
  }
  return Invalid("the plugin has no objective ", Quote(ranker.ensemble.objective));
}

absl::StatusOr<Ranker> ReadDump(Value definition, const std::optional<Names>& feature_set) {
  if (definition.is_object()) {
    const std::vector<Value> members = *definition.Items();
    for (const Value& member : members) {
      if (member.key() != "splits" && member.key() != "objective" &&
          member.key() != "missing_as_zero") {
        return Invalid("the plugin has no option ", Quote(member.key()));
      }
    }
  }
  Ranker ranker;
  trees::Ensemble& ensemble = ranker.ensemble;
  RANKEX_ASSIGN_OR_RETURN(
      ensemble, xgboost::ReadDump(definition.is_array() ? definition : definition["splits"]));
  if (ensemble.base_margins.size() != 1) return Invalid("the plugin's leaves are single numbers");
  for (const trees::Tree& tree : ensemble.trees) {
    if (std::ranges::count(tree.nodes, trees::Test::kCategory, &TreeNode::test) > 0)
      return Invalid("the plugin has no categorical splits");
  }
  ensemble.warnings.clear();
  RANKEX_RETURN_IF_ERROR(ReadTreeOptions(definition, definition["objective"], ranker));
  // The plugin goes by name, also where the names look like the numbers of columns.
  const auto is_listed = [&](const trees::TreeFeature& feature) {
    return feature.name.empty() || std::ranges::count(*feature_set, feature.name) > 0;
  };
  if (feature_set && std::ranges::all_of(ensemble.features, is_listed))
    ensemble.knows_feature_order = false;
  return ranker;
}

// Unlike XGBoost, the plugin takes a leaf's value from `base_weights`.
absl::Status AddSavedTree(Value json, trees::Ensemble& ensemble) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> left, json["left_children"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> right, json["right_children"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> features, json["split_indices"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> thresholds, json["split_conditions"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(const std::vector<double> values, json["base_weights"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(
      const std::vector<double> missing_left,
      json["default_left"] ? json["default_left"].Numbers() : std::vector<double>(left.size()));
  const int64_t count =
      std::min({std::ssize(left), std::ssize(right), std::ssize(features), std::ssize(thresholds),
                std::ssize(values), std::ssize(missing_left)});
  const auto read = [&](int64_t id) -> absl::StatusOr<TreeNode> {
    if (id >= count) return Invalid("it does not exist");
    if (left[id] == -1 || right[id] == -1)
      return TreeNode{.number = static_cast<float>(values[id])};
    TreeNode node{.test = trees::Test::kLess,
                  .missing_is_yes = missing_left[id] == 1,
                  .number = trees::FloatBoundary(static_cast<float>(thresholds[id]))};
    RANKEX_ASSIGN_OR_RETURN(node.feature,
                            trees::ToInteger(features[id], 0, INT32_MAX, "its feature"));
    RANKEX_ASSIGN_OR_RETURN(node.yes, trees::ToInteger(left[id], 0, INT32_MAX, "its left child"));
    RANKEX_ASSIGN_OR_RETURN(node.no, trees::ToInteger(right[id], 0, INT32_MAX, "its right child"));
    return node;
  };
  RANKEX_ASSIGN_OR_RETURN(ensemble.trees.emplace_back(),
                          trees::ReadTree(0, ensemble.features.size(), read));
  return absl::OkStatus();
}

absl::StatusOr<Ranker> ReadSavedModel(Value definition, const std::optional<Names>& feature_set) {
  Ranker ranker;
  const Value learner = definition["learner"];
  RANKEX_ASSIGN_OR_RETURN(const Names names, learner["feature_names"].Texts());
  RANKEX_ASSIGN_OR_RETURN(const Names types, learner["feature_types"].Texts());
  if (std::ranges::count(types, "c") > 0) return Invalid("the plugin has no categorical splits");
  RANKEX_RETURN_IF_ERROR(ReadTreeOptions(definition, learner["objective"]["name"], ranker));
  for (const std::string& name : names) ranker.ensemble.features.push_back({name});
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> all,
                          learner["gradient_booster"]["model"]["trees"].Items());
  for (size_t i = 0; i < all.size(); ++i)
    RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), AddSavedTree(all[i], ranker.ensemble)));
  ranker.ensemble.knows_feature_order = !feature_set;
  return ranker;
}

absl::StatusOr<Ranker> ReadLinear(Value definition, const std::optional<Names>& feature_set) {
  if (!definition.is_object()) return Invalid("a linear model is an object of weights");
  Ranker ranker;
  const std::vector<Value> weights = *definition.Items();
  if (weights.empty()) return Invalid("the model has no weights");
  for (const std::string& name : feature_set.value_or(Names()))
    ranker.ensemble.features.push_back({name});
  for (size_t i = 0; !feature_set && i < weights.size(); ++i)
    ranker.ensemble.features.push_back({std::string(weights[i].key())});
  if (!feature_set) {
    ranker.ensemble.assumed_order =
        "the file has no feature set, so the columns are taken in the order of its weights; for "
        "MODEL.json, MODEL-features.txt gives another";
  }
  const auto columns = Columns(ranker.ensemble);
  if (!feature_set && columns.size() < weights.size()) return Invalid("a feature has two weights");
  Layer& layer = ranker.layers.emplace_back(Layer{.biases = {0}});
  for (const Value& weight : weights) {
    const auto column = columns.find(weight.key());
    if (column == columns.end())
      return Invalid("the feature set lacks ", Quote(weight.key()), ", which the model reads");
    ranker.inputs.push_back(column->second);
    RANKEX_ASSIGN_OR_RETURN(layer.weights.emplace_back(), weight.Number());
  }
  return ranker;
}

absl::StatusOr<Ranker> ReadDefinition(const std::string& type, Value definition,
                                      const std::optional<Names>& feature_set) {
  if (type == "model/ranklib") {
    RANKEX_ASSIGN_OR_RETURN(const std::string text, definition.Text());
    return ReadRanklib(text);
  }
  std::optional<trees::Document> inner;
  if (definition.is_text()) {
    RANKEX_ASSIGN_OR_RETURN(inner, trees::Document::ParseJson(*definition.Text()));
    definition = inner->root();
  }
  if (type == "model/linear") return ReadLinear(definition, feature_set);
  if (type == "model/xgboost+json") return ReadDump(definition, feature_set);
  if (type == "model/xgboost+json+raw") return ReadSavedModel(definition, feature_set);
  return Invalid("the plugin has no type of model ", Quote(type));
}

absl::StatusOr<Normalizer> ReadNormalizer(Value json) {
  const bool is_standard = json["standard"].is_object();
  if (!is_standard && !json["min_max"]) return Invalid("expected \"standard\" or \"min_max\"");
  RANKEX_ASSIGN_OR_RETURN(
      const float first,
      (is_standard ? json["standard"]["mean"] : json["min_max"]["minimum"]).Number());
  RANKEX_ASSIGN_OR_RETURN(
      const float second,
      (is_standard ? json["standard"]["standard_deviation"] : json["min_max"]["maximum"]).Number());
  return MakeNormalizer(first, is_standard ? second : second - first);
}

absl::StatusOr<std::vector<Normalizer>> ReadNormalizers(Value json, const trees::Ensemble& ensemble,
                                                        bool has_feature_set) {
  std::vector<Normalizer> normalizers(ensemble.features.size());
  if (!json) return normalizers;
  const auto columns = Columns(ensemble);
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> members, json.Items());
  for (const Value& member : members) {
    const std::string place = "the normalizer of " + Quote(member.key());
    const absl::StatusOr<Normalizer> normalizer = ReadNormalizer(member);
    RANKEX_RETURN_IF_ERROR(At(place, normalizer.status()));
    const auto column = columns.find(member.key());
    if (column == columns.end()) {
      return Invalid(place, has_feature_set ? ": the feature set has no such feature"
                                            : ": the model names no such feature; for MODEL.json, "
                                              "list the feature set in MODEL-features.txt");
    }
    normalizers[column->second] = *normalizer;
  }
  return normalizers;
}

absl::StatusOr<std::optional<Names>> ReadFeatureSet(Value stored, const std::string& path) {
  if (!stored.is_object()) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<trees::FeatureList> list,
                            trees::FindFeatureList(path));
    return list ? std::optional(list->names) : std::nullopt;
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> features, stored["features"].Items());
  Names names;
  for (const Value& feature : features) {
    RANKEX_ASSIGN_OR_RETURN(names.emplace_back(), feature["name"].Text());
  }
  return std::optional(names);
}

}  // namespace

absl::StatusOr<trees::Ensemble> ReadPluginModel(Value root, const std::string& path) {
  Value model = root["_source"].is_object() ? root["_source"] : root;
  Value stored_set = model["feature_set"];
  while (model["model"].is_object()) {
    model = model["model"];
    if (model["feature_set"]) stored_set = model["feature_set"];
  }
  const bool is_bare = !model["type"].is_text() && !root["model"].is_object();
  RANKEX_ASSIGN_OR_RETURN(
      const std::string type,
      !is_bare ? model["type"].Text()
               : std::string(root.is_array() || root["splits"].is_array() ? "model/xgboost+json"
                                                                          : "model/linear"));
  RANKEX_ASSIGN_OR_RETURN(const std::optional<Names> feature_set, ReadFeatureSet(stored_set, path));
  absl::StatusOr<Ranker> ranker =
      ReadDefinition(type, is_bare ? root : model["definition"], feature_set);
  if (!ranker.ok()) return is_bare ? ranker.status() : At("definition", ranker.status());
  trees::Ensemble& ensemble = ranker->ensemble;
  ensemble.format = absl::StrCat("LTR plugin model (", type, ")");
  if (feature_set)
    RANKEX_RETURN_IF_ERROR(At("the feature set", trees::NameFeatures(*feature_set, ensemble)));
  for (trees::TreeFeature& feature : ensemble.features) {
    if (feature.alias.empty()) feature = trees::NamedFeature(feature.name);
  }
  std::vector<Normalizer> normalizers;
  if (!is_bare) {
    RANKEX_ASSIGN_OR_RETURN(normalizers, ReadNormalizers(model["feature_normalizers"], ensemble,
                                                         feature_set.has_value()));
  }
  return Normalize(*std::move(ranker), std::move(normalizers));
}

}  // namespace rankex::ltr
