// Solr's models: one as it is uploaded, or the list that a model store gives or keeps.

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/ltr/ranker.h"
#include "importer/ltr/reader.h"
#include "importer/trees/feature_list.h"

namespace rankex::ltr {
namespace {

using trees::TreeNode;
using trees::Value;

// Solr adds this to every threshold.
constexpr float kSlack = 1e-6F;

constexpr absl::string_view kActivations[] = {"identity", "relu", "leakyrelu", "sigmoid", "tanh"};

// Solr refuses a parameter that it has no setter for, too.
absl::Status RequireOnly(Value object, std::initializer_list<absl::string_view> known) {
  if (!object) return absl::OkStatus();
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> members, object.Items());
  for (const Value& member : members) {
    if (std::ranges::count(known, member.key()) == 0)
      return Invalid("the parameter ", Quote(member.key()), " is not known");
  }
  return absl::OkStatus();
}

absl::StatusOr<float> ReadFloat(Value value, std::optional<float> otherwise = {}) {
  if (!value && otherwise) return *otherwise;
  RANKEX_ASSIGN_OR_RETURN(const double number, value.Number());
  return static_cast<float>(number);
}

absl::StatusOr<Normalizer> ReadSolrNormalizer(Value json) {
  if (!json) return Normalizer();
  RANKEX_ASSIGN_OR_RETURN(const std::string name, json["class"].Text());
  const absl::string_view kind = absl::StripPrefix(name, "org.apache.solr.ltr.norm.");
  const Value params = json["params"];
  if (kind == "IdentityNormalizer") return Normalizer();
  if (kind == "MinMaxNormalizer") {
    RANKEX_RETURN_IF_ERROR(RequireOnly(params, {"min", "max"}));
    RANKEX_ASSIGN_OR_RETURN(const float min, ReadFloat(params["min"]));
    RANKEX_ASSIGN_OR_RETURN(const float max, ReadFloat(params["max"]));
    return MakeNormalizer(min, max - min);
  }
  if (kind != "StandardNormalizer")
    return Invalid("the normalizer ", Quote(name), " is not one of Solr's own");
  RANKEX_RETURN_IF_ERROR(RequireOnly(params, {"avg", "std"}));
  RANKEX_ASSIGN_OR_RETURN(const float average, ReadFloat(params["avg"], 0));
  RANKEX_ASSIGN_OR_RETURN(const float deviation, ReadFloat(params["std"], 1));
  return MakeNormalizer(average, deviation);
}

class Reader {
 public:
  absl::StatusOr<trees::Ensemble> Read(Value model) {
    RANKEX_ASSIGN_OR_RETURN(const std::string name, model["class"].Text());
    const absl::string_view kind = absl::StripPrefix(name, "org.apache.solr.ltr.model.");
    const Value params = model["params"];
    if (kind == "DefaultWrapperModel") {
      return Invalid("this model only stands for the file ",
                     Quote(params["resource"].Text().value_or("")), "; give that");
    }
    RANKEX_RETURN_IF_ERROR(ReadFeatures(model["features"]));
    ranker_.ensemble.format = absl::StrCat("Solr ", kind);
    if (kind == "LinearModel") {
      RANKEX_RETURN_IF_ERROR(ReadLinear(params));
    } else if (kind == "NeuralNetworkModel") {
      RANKEX_RETURN_IF_ERROR(ReadNetwork(params));
    } else if (kind == "MultipleAdditiveTreesModel") {
      RANKEX_RETURN_IF_ERROR(ReadTrees(params));
    } else {
      return Invalid("the class ", Quote(name), " is not one of Solr's own models");
    }
    return Normalize(std::move(ranker_), normalizers_);
  }

 private:
  absl::Status ReadFeatures(Value list) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> features, list.Items());
    if (features.empty() || std::ssize(features) > trees::kMaxFeatures)
      return Invalid("the model has ", features.size(), " features");
    for (const Value& feature : features) {
      const absl::StatusOr<std::string> given = feature["name"].Text();
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("features[", columns_.size(), "]"), given.status()));
      const std::string& name = *given;
      if (!columns_.emplace(name, columns_.size()).second)
        return Invalid("the feature ", Quote(name), " is listed twice");
      const absl::StatusOr<Normalizer> normalizer = ReadSolrNormalizer(feature["norm"]);
      RANKEX_RETURN_IF_ERROR(At("the feature " + Quote(name), normalizer.status()));
      ranker_.inputs.push_back(normalizers_.size());
      normalizers_.push_back(*normalizer);
      ranker_.ensemble.features.push_back(trees::NamedFeature(name));
    }
    return absl::OkStatus();
  }

  absl::Status ReadLinear(Value params) {
    RANKEX_RETURN_IF_ERROR(RequireOnly(params, {"weights"}));
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> given, params["weights"].Items());
    std::vector<double> weights(columns_.size(), NAN);
    for (const Value& weight : given) {
      const auto column = columns_.find(weight.key());
      if (column == columns_.end()) {
        ranker_.ensemble.warnings.push_back("the weight of " + Quote(weight.key()) +
                                            " is not used, as that is not among the features");
        continue;
      }
      RANKEX_ASSIGN_OR_RETURN(weights[column->second], ReadFloat(weight));
    }
    for (size_t i = 0; i < weights.size(); ++i) {
      if (std::isnan(weights[i]))
        return Invalid("the feature ", Quote(ranker_.ensemble.features[i].name), " has no weight");
    }
    ranker_.layers.push_back({weights, {0}});
    return absl::OkStatus();
  }

  absl::Status AddLayer(Value json) {
    const size_t sources =
        ranker_.layers.empty() ? columns_.size() : ranker_.layers.back().biases.size();
    Layer& layer = ranker_.layers.emplace_back();
    RANKEX_RETURN_IF_ERROR(RequireOnly(json, {"matrix", "bias", "activation"}));
    RANKEX_ASSIGN_OR_RETURN(const std::string name, json["activation"].Text());
    const auto* activation = std::ranges::find(kActivations, name);
    if (activation == std::end(kActivations))
      return Invalid("the activation ", Quote(name), " is not known");
    layer.activation = static_cast<Activation>(activation - kActivations);
    RANKEX_ASSIGN_OR_RETURN(layer.biases, json["bias"].Numbers());
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> rows, json["matrix"].Items());
    if (rows.empty() || rows.size() != layer.biases.size())
      return Invalid("it has ", rows.size(), " rows and ", layer.biases.size(), " biases");
    for (const Value& row : rows) {
      RANKEX_ASSIGN_OR_RETURN(const std::vector<double> weights, row.Numbers());
      if (weights.size() != sources)
        return Invalid("a row has ", weights.size(), " weights for ", sources, " inputs");
      layer.weights.insert(layer.weights.end(), weights.begin(), weights.end());
    }
    return absl::OkStatus();
  }

  absl::Status ReadNetwork(Value params) {
    RANKEX_RETURN_IF_ERROR(RequireOnly(params, {"layers"}));
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> layers, params["layers"].Items());
    for (size_t i = 0; i < layers.size(); ++i)
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("layer ", i), AddLayer(layers[i])));
    if (layers.empty() || ranker_.layers.back().biases.size() != 1)
      return Invalid("the network must end in a layer with one output");
    return absl::OkStatus();
  }

  // Appends the children of a split to `found`.
  absl::StatusOr<TreeNode> ReadNode(Value json, float weight, std::vector<Value>& found) {
    if (!json.is_object()) return Invalid(json.key(), " is missing");
    RANKEX_RETURN_IF_ERROR(
        RequireOnly(json, {"feature", "threshold", "left", "right", "value", "missing"}));
    if (!json["feature"]) {
      if (json["left"] || json["right"]) return Invalid("it has children, but no feature");
      RANKEX_ASSIGN_OR_RETURN(const float value, ReadFloat(json["value"], 0));
      return TreeNode{.number = weight * value};
    }
    RANKEX_ASSIGN_OR_RETURN(const std::string name, json["feature"].Text());
    const auto column = columns_.find(name);
    if (column == columns_.end()) {
      if (unlisted_.insert(name).second) {
        ranker_.ensemble.warnings.push_back(
            "a split on " + Quote(name) +
            " gives 0, as in Solr, since that is not among the features");
      }
      return TreeNode();
    }
    RANKEX_ASSIGN_OR_RETURN(const float threshold, ReadFloat(json["threshold"]));
    TreeNode node = trees::AtMostFloat(column->second, threshold + kSlack);
    node.missing_is_yes = json["missing"].Text().value_or("") == "left";
    node.yes = std::ssize(found);
    node.no = node.yes + 1;
    found.insert(found.end(), {json["left"], json["right"]});
    return node;
  }

  absl::Status AddTree(Value json) {
    RANKEX_RETURN_IF_ERROR(RequireOnly(json, {"weight", "root"}));
    RANKEX_ASSIGN_OR_RETURN(const float weight, ReadFloat(json["weight"]));
    std::vector<Value> found = {json["root"]};
    const auto read = [&](int64_t id) { return ReadNode(found[id], weight, found); };
    RANKEX_ASSIGN_OR_RETURN(ranker_.ensemble.trees.emplace_back(),
                            trees::ReadTree(0, SIZE_MAX, read));
    return absl::OkStatus();
  }

  absl::Status ReadTrees(Value params) {
    RANKEX_RETURN_IF_ERROR(RequireOnly(params, {"trees", "isNullSameAsZero"}));
    const Value flag = params["isNullSameAsZero"];
    ranker_.missing_is_zero = flag.is_text() ? absl::EqualsIgnoreCase(*flag.Text(), "true")
                                             : flag.Number().value_or(1) != 0;
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> all, params["trees"].Items());
    for (size_t i = 0; i < all.size(); ++i)
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), AddTree(all[i])));
    return absl::OkStatus();
  }

  Ranker ranker_;
  std::vector<Normalizer> normalizers_;
  absl::flat_hash_map<std::string, size_t> columns_;
  std::set<std::string> unlisted_;
};

}  // namespace

absl::StatusOr<trees::Ensemble> ReadSolr(Value root, const std::string& name) {
  std::vector<Value> models = {root};
  for (const Value& list : {root, root["models"], root["managedList"]}) {
    if (list.is_array()) models = *list.Items();
  }
  if (name.empty() && models.size() == 1) return Reader().Read(models[0]);
  std::vector<std::string> names;
  for (const Value& model : models) {
    const std::string own = model["name"].Text().value_or("");
    if (!name.empty() && own == name) return Reader().Read(model);
    names.push_back(Quote(own));
  }
  if (models.empty()) return Invalid("the store holds no model");
  return Invalid("choose one of the models ", absl::StrJoin(names, ", "), " with --signature");
}

}  // namespace rankex::ltr
