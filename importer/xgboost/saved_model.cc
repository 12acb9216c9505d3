// What Booster.save_model() writes, from XGBoost 1.0 on.

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/xgboost/reader.h"

namespace rankex::xgboost {
namespace {

using trees::Ensemble;
using trees::Link;
using trees::Test;
using trees::ToInteger;
using trees::TreeNode;
using trees::Value;
using Numbers = std::vector<double>;

struct Objective {
  absl::string_view name;
  Link link;
};

constexpr Objective kObjectives[] = {
    {"binary:hinge", Link::kStep},
    {"binary:logistic", Link::kSigmoid},
    {"binary:logitraw", Link::kIdentity},
    {"count:poisson", Link::kExp},
    {"multi:softmax", Link::kArgMax},
    {"multi:softprob", Link::kSoftmax},
    {"rank:map", Link::kIdentity},
    {"rank:ndcg", Link::kIdentity},
    {"rank:pairwise", Link::kIdentity},
    {"reg:absoluteerror", Link::kIdentity},
    {"reg:expectileerror", Link::kExpectiles},
    {"reg:gamma", Link::kExp},
    {"reg:linear", Link::kIdentity},
    {"reg:logistic", Link::kSigmoid},
    {"reg:pseudohubererror", Link::kIdentity},
    {"reg:quantileerror", Link::kSorted},
    {"reg:squarederror", Link::kIdentity},
    {"reg:squaredlogerror", Link::kIdentity},
    {"reg:tweedie", Link::kExp},
    {"survival:aft", Link::kExp},
    {"survival:cox", Link::kExp},
};

bool IsBefore(Value root, const Numbers& version) {
  return root["version"].Numbers().value_or(Numbers{}) < version;
}

absl::Status ReadObjective(Value root, Ensemble& ensemble) {
  RANKEX_ASSIGN_OR_RETURN(ensemble.objective, root["learner"]["objective"]["name"].Text());
  const auto* objective = std::ranges::find(kObjectives, ensemble.objective, &Objective::name);
  if (objective == std::end(kObjectives)) {
    return Invalid("the objective ", Quote(ensemble.objective), " is not known");
  }
  ensemble.link = objective->link;
  // Quantiles are sorted from version 3.4 on.
  if (ensemble.link == Link::kSorted && IsBefore(root, {3, 4})) ensemble.link = Link::kIdentity;
  return absl::OkStatus();
}

// The base score is stored as a prediction. XGBoost undoes the link in float, and so must we.
Numbers ToMargins(const Numbers& scores, Link link) {
  constexpr float kEpsilon = trees::kExpectileGap;
  Numbers margins;
  for (size_t k = 0; k < scores.size(); ++k) {
    auto x = static_cast<float>(scores[k]);
    if (link == Link::kSigmoid) x = -std::log(1 / std::clamp(x, kEpsilon, 1 - kEpsilon) - 1);
    if (link == Link::kExp) x = std::log(x);
    if (link == Link::kExpectiles && k > 0) {
      x = std::max(x - static_cast<float>(scores[k - 1]) - kEpsilon, kEpsilon);
      x += std::log(-std::expm1(-x));
    }
    margins.push_back(x);
  }
  return margins;
}

absl::Status ReadBaseMargins(Value root, Ensemble& ensemble) {
  const Value parameters = root["learner"]["learner_model_param"];
  int64_t outputs = 1;
  for (const Value count : {parameters["num_class"], parameters["num_target"]}) {
    if (!count) continue;
    RANKEX_ASSIGN_OR_RETURN(const int64_t size, count.Integer(0, trees::kMaxOutputs));
    outputs = std::max(outputs, size);
  }
  // One number, or from version 3.1 on a list in a string.
  RANKEX_ASSIGN_OR_RETURN(const std::string text, parameters["base_score"].Text());
  Numbers scores;
  for (const auto part : absl::StrSplit(text, absl::ByAnyChar("[], "), absl::SkipEmpty())) {
    if (!absl::SimpleAtod(part, &scores.emplace_back())) scores.back() = NAN;
  }
  if (scores.size() == 1) scores = Numbers(outputs, scores[0]);
  if (std::ssize(scores) != outputs) {
    return Invalid("base_score has ", scores.size(), " values for ", outputs, " outputs");
  }
  // A linear model stores one for each output, and predicts all of them from the first.
  if (root["learner"]["gradient_booster"]["name"].Text().value_or("") == "gblinear") {
    scores.assign(outputs, Numbers::value_type{scores[0]});
  }
  // Before version 1.3.1, this objective's base score was a probability.
  const bool is_old_logit = ensemble.objective == "binary:logitraw" && IsBefore(root, {1, 3, 1});
  const Link link = is_old_logit ? Link::kSigmoid : ensemble.link;
  ensemble.base_margins = ToMargins(scores, link);
  for (size_t k = 0; k < scores.size(); ++k) {
    const bool is_probability = scores[k] >= 0 && scores[k] <= 1;
    if (std::isnan(ensemble.base_margins[k]) || (link == Link::kSigmoid && !is_probability)) {
      return Invalid("base_score ", Quote(text), " is not valid for ", ensemble.objective);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadFeatures(Value learner, Ensemble& ensemble) {
  RANKEX_ASSIGN_OR_RETURN(const size_t count, learner["learner_model_param"]["num_feature"].Integer(
                                                  0, trees::kMaxFeatures));
  std::vector<std::string> names;
  if (learner["feature_names"]) {
    RANKEX_ASSIGN_OR_RETURN(names, learner["feature_names"].Texts());
  }
  if (!names.empty() && names.size() != count) {
    return Invalid("feature_names has ", names.size(), " names for ", count, " features");
  }
  ensemble.features.reserve(count);
  for (size_t column = 0; column < count; ++column) {
    ensemble.features.push_back(names.empty() ? NumberedFeature(column)
                                              : trees::TreeFeature{.name = names[column]});
  }
  return absl::OkStatus();
}

// A data frame's categories, which are stored from version 3.1 on: numbers, or bytes with offsets.
absl::Status ReadLabels(Value root, Value column, trees::TreeFeature& feature) {
  RANKEX_ASSIGN_OR_RETURN(Numbers values, column["values"].Numbers());
  if (!column["offsets"]) {
    // UBJSON has no wide unsigned numbers, so those are stored as signed ones of the same bits.
    constexpr std::pair<int, double> kUnsignedTypes[] = {{12, 0x1p16}, {14, 0x1p32}, {16, 0x1p64}};
    for (const auto& [type, modulus] : kUnsignedTypes) {
      if (column["type"].Number().value_or(0) != type) continue;
      for (double& value : values) value += value < 0 ? modulus : 0;
    }
    feature.labels.emplace(values.begin(), values.end());
    return absl::OkStatus();
  }
  RANKEX_ASSIGN_OR_RETURN(const Numbers offsets, column["offsets"].Numbers());
  std::vector<trees::CategoryLabel> labels;
  int64_t at = 0;
  bool is_ascii = true;
  for (size_t code = 1; code < offsets.size(); ++code) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t end,
                            ToInteger(offsets[code], at, std::ssize(values), "an offset"));
    std::string label;
    for (; at < end; ++at) {
      RANKEX_ASSIGN_OR_RETURN(const int64_t byte, ToInteger(values[at], -128, 255, "a byte"));
      label.push_back(static_cast<char>(byte));
      is_ascii = is_ascii && byte >= 0 && byte < 128;
    }
    labels.emplace_back(std::move(label));
  }
  feature.labels = std::move(labels);
  // Before version 3.4, XGBoost's pandas adapter counts characters where it should count bytes,
  // which garbles the labels from the first other one on.
  if (!is_ascii && IsBefore(root, {3, 4})) feature.labels.reset();
  return absl::OkStatus();
}

// One tree, stored as an array for each property of a node.
class TreeArrays {
 public:
  absl::Status Read(Value json) {
    RANKEX_ASSIGN_OR_RETURN(left_, json["left_children"].Numbers());
    for (const auto& [name, array] : {std::pair{"right_children", &right_},
                                      {"split_indices", &features_},
                                      {"split_conditions", &conditions_},
                                      {"default_left", &default_left_}}) {
      RANKEX_ASSIGN_OR_RETURN(*array, json[name].Numbers());
      if (array->size() != left_.size()) {
        return Invalid(name, " has ", array->size(), " values for ", left_.size(), " nodes");
      }
    }
    if (left_.empty()) return Invalid("it has no nodes");
    covers_ = json["sum_hessian"].Numbers().value_or(Numbers());
    covers_.resize(left_.size());
    if (json["split_type"]) RANKEX_RETURN_IF_ERROR(ReadCategories(json));
    if (const Value size = json["tree_param"]["size_leaf_vector"]) {
      RANKEX_ASSIGN_OR_RETURN(leaf_size_, size.Integer(0, trees::kMaxOutputs));
      leaf_size_ = std::max<int64_t>(leaf_size_, 1);
    }
    if (leaf_size_ > 1) {
      has_leaf_weights_ = static_cast<bool>(json["leaf_weights"]);
      RANKEX_ASSIGN_OR_RETURN(weights_,
                              json[has_leaf_weights_ ? "leaf_weights" : "base_weights"].Numbers());
      // Each leaf has its own row, so the trees that this one becomes are no larger than the file.
      if (const int64_t leaves = std::ranges::count(left_, -1);
          leaves * leaf_size_ > std::ssize(weights_)) {
        return Invalid("it has ", weights_.size(), " weights for ", leaves, " leaves");
      }
    }
    return absl::OkStatus();
  }

  int64_t leaf_size() const { return leaf_size_; }

  absl::StatusOr<TreeNode> Node(int64_t id, int64_t output, double weight) const {
    if (left_[id] == -1) {
      RANKEX_ASSIGN_OR_RETURN(const double value, LeafValue(id, output));
      return TreeNode{.number = static_cast<float>(value) * static_cast<float>(weight),
                      .cover = covers_[id]};
    }
    const int64_t last = std::ssize(left_) - 1;
    TreeNode node{.test = Test::kLess, .missing_is_yes = default_left_[id] != 0};
    RANKEX_ASSIGN_OR_RETURN(node.yes, ToInteger(left_[id], 0, last, "the left child"));
    RANKEX_ASSIGN_OR_RETURN(node.no, ToInteger(right_[id], 0, last, "the right child"));
    RANKEX_ASSIGN_OR_RETURN(node.feature, ToInteger(features_[id], 0, INT32_MAX, "the feature"));
    if (split_types_.empty() || split_types_[id] == 0) {
      node.number = trees::FloatBoundary(static_cast<float>(conditions_[id]));
      return node;
    }
    const auto members = members_.find(id);
    if (members == members_.end()) return Invalid("the categorical split has no categories");
    node.test = Test::kCategory;
    node.members = members->second;
    // The listed categories go right.
    std::swap(node.yes, node.no);
    node.missing_is_yes = !node.missing_is_yes;
    return node;
  }

 private:
  absl::StatusOr<double> LeafValue(int64_t id, int64_t output) const {
    if (leaf_size_ == 1) return conditions_[id];
    // From version 3.2 on, a leaf's right child is its row among the weights.
    const double row = has_leaf_weights_ ? right_[id] : static_cast<double>(id);
    RANKEX_ASSIGN_OR_RETURN(
        const int64_t at,
        ToInteger(row, 0, std::ssize(weights_) / leaf_size_ - 1, "the leaf's row of weights"));
    return weights_[at * leaf_size_ + output];
  }

  absl::Status ReadCategories(Value json) {
    RANKEX_ASSIGN_OR_RETURN(split_types_, json["split_type"].Numbers());
    if (std::ranges::count(split_types_, 0) == std::ssize(split_types_)) {
      split_types_.clear();
      return absl::OkStatus();
    }
    RANKEX_ASSIGN_OR_RETURN(const Numbers codes, json["categories"].Numbers());
    RANKEX_ASSIGN_OR_RETURN(const Numbers nodes, json["categories_nodes"].Numbers());
    RANKEX_ASSIGN_OR_RETURN(const Numbers starts, json["categories_segments"].Numbers());
    RANKEX_ASSIGN_OR_RETURN(const Numbers sizes, json["categories_sizes"].Numbers());
    if (split_types_.size() != left_.size() || starts.size() != nodes.size() ||
        sizes.size() != nodes.size()) {
      return Invalid("the arrays of its categorical splits differ in length");
    }
    for (const double code : codes) {
      RANKEX_RETURN_IF_ERROR(ToInteger(code, 0, INT32_MAX, "a category").status());
    }
    const int64_t total = std::ssize(codes);
    int64_t unclaimed = total;
    for (size_t i = 0; i < nodes.size(); ++i) {
      RANKEX_ASSIGN_OR_RETURN(const int64_t id, ToInteger(nodes[i], 0, INT32_MAX, "a node's id"));
      RANKEX_ASSIGN_OR_RETURN(const int64_t start, ToInteger(starts[i], 0, total, "a segment"));
      RANKEX_ASSIGN_OR_RETURN(
          const int64_t size,
          ToInteger(sizes[i], 0, std::min(total - start, unclaimed), "a segment's size"));
      unclaimed -= size;
      members_[id].assign(codes.begin() + start, codes.begin() + start + size);
    }
    return absl::OkStatus();
  }

  Numbers left_, right_, features_, conditions_, default_left_, split_types_, weights_;
  absl::flat_hash_map<int64_t, Numbers> members_;
  int64_t leaf_size_ = 1;
  Numbers covers_;
  bool has_leaf_weights_ = false;
};

// A tree with a vector in each leaf becomes one tree for each output.
absl::Status AddTree(Value json, double group, double weight, Ensemble& ensemble) {
  TreeArrays arrays;
  RANKEX_RETURN_IF_ERROR(arrays.Read(json));
  const int64_t last_first = std::ssize(ensemble.base_margins) - arrays.leaf_size();
  RANKEX_ASSIGN_OR_RETURN(const int64_t first, ToInteger(group, 0, last_first, "its output"));
  for (int64_t output = 0; output < arrays.leaf_size(); ++output) {
    const auto read = [&](int64_t id) { return arrays.Node(id, output, weight); };
    RANKEX_ASSIGN_OR_RETURN(trees::Tree tree, trees::ReadTree(0, ensemble.features.size(), read));
    tree.output = first + output;
    ensemble.trees.push_back(std::move(tree));
  }
  return absl::OkStatus();
}

// Before version 3.3, dart was a booster of its own around gbtree.
Value TreeModel(Value booster) {
  return booster["gbtree"] ? booster["gbtree"]["model"] : booster["model"];
}

int64_t CountRounds(Value model, int64_t outputs) {
  if (const auto starts = model["iteration_indptr"].Numbers(); starts.ok())
    return std::ssize(*starts) - 1;
  const int64_t parallel =
      model["gbtree_model_param"]["num_parallel_tree"].Integer(1, INT32_MAX).value_or(1);
  return std::ssize(model["tree_info"].Numbers().value_or(Numbers())) / (outputs * parallel);
}

absl::Status ReadTrees(Value root, Ensemble& ensemble) {
  const Value booster = root["learner"]["gradient_booster"];
  const Value model = TreeModel(booster);
  const Value drops = booster["weight_drop"] ? booster["weight_drop"] : model["weight_drop"];
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, model["trees"].Items());
  RANKEX_ASSIGN_OR_RETURN(const Numbers groups, model["tree_info"].Numbers());
  Numbers weights;
  if (drops) {
    RANKEX_ASSIGN_OR_RETURN(weights, drops.Numbers());
  }
  if (weights.empty()) weights.resize(items.size(), 1);
  if (groups.size() != items.size() || weights.size() != items.size()) {
    return Invalid("tree_info and weight_drop must have a value for each of the ", items.size(),
                   " trees");
  }
  for (size_t i = 0; i < items.size(); ++i) {
    RANKEX_RETURN_IF_ERROR(
        At(absl::StrCat("tree ", i), AddTree(items[i], groups[i], weights[i], ensemble)));
  }
  const std::vector<Value> columns = model["cats"]["enc"].Items().value_or(std::vector<Value>());
  for (size_t i = 0; i < std::min(columns.size(), ensemble.features.size()); ++i) {
    RANKEX_RETURN_IF_ERROR(At(absl::StrCat("the categories of feature ", i),
                              ReadLabels(root, columns[i], ensemble.features[i])));
  }
  return absl::OkStatus();
}

// Each weight is a tree of one linear leaf, which gives 0 for a missing feature.
absl::Status ReadLinearModel(Value booster, Ensemble& ensemble) {
  RANKEX_ASSIGN_OR_RETURN(const Numbers weights, booster["model"]["weights"].Numbers());
  const size_t outputs = ensemble.base_margins.size();
  const size_t features = ensemble.features.size();
  if (weights.size() != (features + 1) * outputs) {
    return Invalid("there are ", weights.size(), " weights for ", features, " features");
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    const double weight = static_cast<float>(weights[i]);
    if (i / outputs == features) {
      ensemble.base_margins[i % outputs] += weight;
    } else {
      ensemble.trees.push_back({{TreeNode{.terms = {{i / outputs, weight}}}}, i % outputs});
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Ensemble> ReadSavedModel(Value root) {
  const Value learner = root["learner"];
  const Value booster = learner["gradient_booster"];
  Ensemble ensemble;
  RANKEX_RETURN_IF_ERROR(ReadObjective(root, ensemble));
  RANKEX_RETURN_IF_ERROR(ReadBaseMargins(root, ensemble));
  RANKEX_RETURN_IF_ERROR(ReadFeatures(learner, ensemble));
  RANKEX_ASSIGN_OR_RETURN(const std::string kind, booster["name"].Text());
  RANKEX_RETURN_IF_ERROR(kind == "gblinear" ? ReadLinearModel(booster, ensemble)
                                            : ReadTrees(root, ensemble));
  const auto best = learner["attributes"]["best_iteration"].Integer(0, INT32_MAX);
  if (best.ok() && *best + 1 < CountRounds(TreeModel(booster), ensemble.base_margins.size())) {
    ensemble.warnings.push_back(absl::StrCat(
        "all trees are used, as by Booster.predict(), while XGBoost's scikit-learn classes stop at "
        "the best iteration; to match those, save booster[:",
        *best + 1, "]"));
  }
  return ensemble;
}

}  // namespace rankex::xgboost
