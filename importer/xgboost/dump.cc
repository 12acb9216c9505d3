// What Booster.dump_model(dump_format="json") writes: nested trees and nothing else.

#include <algorithm>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "importer/xgboost/reader.h"

namespace rankex::xgboost {
namespace {

using trees::Ensemble;
using trees::Test;
using trees::TreeNode;
using trees::Value;

// N, for the names "fN" and "xgboost_input_N".
std::optional<size_t> Column(absl::string_view name) {
  size_t column = 0;
  if ((absl::ConsumePrefix(&name, "f") || absl::ConsumePrefix(&name, "xgboost_input_")) &&
      std::all_of(name.begin(), name.end(), absl::ascii_isdigit) &&
      absl::SimpleAtoi(name, &column) && name == absl::StrCat(column) &&
      column < trees::kMaxFeatures) {
    return column;
  }
  return std::nullopt;
}

class DumpReader {
 public:
  absl::StatusOr<Ensemble> Read(Value root) {
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, root.Items());
    for (size_t i = 0; i < items.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), AddTree(items[i])));
    }
    ensemble_.base_margins.resize(outputs_.value_or(1));
    ensemble_.knows_feature_count = false;
    PlaceFeatures();
    ensemble_.warnings.emplace_back(
        "an XGBoost dump has no base score, objective, classes or dart weights, so the result is "
        "the plain sum of the leaves; a file from save_model() gives XGBoost's own prediction");
    return std::move(ensemble_);
  }

 private:
  absl::Status AddTree(Value root) {
    // Booster.get_dump() gives each tree as a string, and people save that list as it is.
    std::optional<trees::Document> inner;
    if (root.is_text()) {
      RANKEX_ASSIGN_OR_RETURN(inner, trees::Document::ParseJson(*root.Text()));
      root = inner->root();
    }
    for (size_t output = 0; output < outputs_.value_or(1); ++output) {
      nodes_.clear();
      RANKEX_ASSIGN_OR_RETURN(const int64_t id, Register(root));
      const auto read = [&](int64_t node) { return ReadNode(nodes_.at(node), output); };
      RANKEX_ASSIGN_OR_RETURN(trees::Tree tree, trees::ReadTree(id, SIZE_MAX, read));
      tree.output = output;
      ensemble_.trees.push_back(std::move(tree));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> Register(Value node) {
    RANKEX_ASSIGN_OR_RETURN(const int64_t id, node["nodeid"].Integer(0, INT32_MAX));
    if (!nodes_.emplace(id, node).second) return Invalid("two nodes have the nodeid ", id);
    return id;
  }

  absl::StatusOr<TreeNode> ReadLeaf(Value leaf, double cover, size_t output) {
    std::vector<double> values(1);
    if (leaf.is_array()) {
      RANKEX_ASSIGN_OR_RETURN(values, leaf.Numbers());
    } else {
      RANKEX_ASSIGN_OR_RETURN(values[0], leaf.Number());
    }
    if (values.empty() || values.size() != outputs_.value_or(values.size())) {
      return Invalid("the leaf has ", values.size(), " values, not ", outputs_.value_or(1));
    }
    outputs_ = values.size();
    return TreeNode{.number = static_cast<float>(values[output]), .cover = cover};
  }

  absl::StatusOr<TreeNode> ReadNode(Value json, size_t output) {
    if (json["leaf"]) return ReadLeaf(json["leaf"], json["cover"].Number().value_or(0), output);
    TreeNode node;
    RANKEX_ASSIGN_OR_RETURN(node.feature, ReadFeature(json["split"]));
    RANKEX_RETURN_IF_ERROR(ReadChildren(json, node));
    const Value condition = json["split_condition"];
    if (condition.is_array()) {
      node.test = Test::kCategory;
      RANKEX_ASSIGN_OR_RETURN(node.members, condition.Numbers());
      for (const double code : node.members) {
        RANKEX_RETURN_IF_ERROR(trees::ToInteger(code, 0, INT32_MAX, "a category").status());
      }
    } else if (condition) {
      node.test = Test::kLess;
      RANKEX_ASSIGN_OR_RETURN(const double threshold, condition.Number());
      node.number = trees::FloatBoundary(static_cast<float>(threshold));
    } else if (json["missing"]) {
      return condition.Number().status();
    } else {
      return Invalid(
          "a dump leaves out the threshold of a split on an indicator feature, so it does not say ",
          "where 0 and 1 go; use save_model(), or give the feature the type q in the feature map");
    }
    return node;
  }

  absl::Status ReadChildren(Value json, TreeNode& node) {
    RANKEX_ASSIGN_OR_RETURN(node.yes, json["yes"].Integer(0, INT32_MAX));
    RANKEX_ASSIGN_OR_RETURN(node.no, json["no"].Integer(0, INT32_MAX));
    RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> children, json["children"].Items());
    for (const Value& child : children) RANKEX_RETURN_IF_ERROR(Register(child).status());
    for (const int64_t child : {node.yes, node.no}) {
      if (!nodes_.contains(child)) return Invalid("its child ", child, " does not exist");
    }
    if (!json["missing"]) return absl::OkStatus();
    RANKEX_ASSIGN_OR_RETURN(const int64_t missing, json["missing"].Integer(0, INT32_MAX));
    if (missing != node.yes && missing != node.no) {
      return Invalid("missing values go to ", missing, ", which is not one of its children");
    }
    node.missing_is_yes = missing == node.yes;
    return absl::OkStatus();
  }

  // Features are numbered as they appear, until PlaceFeatures().
  absl::StatusOr<size_t> ReadFeature(Value split) {
    std::string name;
    if (split.is_text()) {
      name = *split.Text();
    } else {
      RANKEX_ASSIGN_OR_RETURN(const int64_t column, split.Integer(0, trees::kMaxFeatures - 1));
      name = NumberedFeature(column).name;
    }
    const auto [place, is_new] = feature_ids_.try_emplace(name, ensemble_.features.size());
    if (is_new) ensemble_.features.push_back({.name = name});
    return place->second;
  }

  // If the names are only numbers, they give the order.
  void PlaceFeatures() {
    std::vector<trees::TreeFeature> placed;
    std::vector<size_t> columns;
    for (const trees::TreeFeature& feature : ensemble_.features) {
      const std::optional<size_t> column = Column(feature.name);
      if (!column || feature.name[0] != ensemble_.features[0].name[0]) {
        ensemble_.knows_feature_order = false;
        return;
      }
      columns.push_back(*column);
    }
    for (size_t i = 0; i < columns.size(); ++i) {
      placed.resize(std::max(placed.size(), columns[i] + 1));
      placed[columns[i]] = ensemble_.features[i];
    }
    for (trees::Tree& tree : ensemble_.trees) {
      for (TreeNode& node : tree.nodes) {
        if (node.test != Test::kLeaf) node.feature = columns[node.feature];
      }
    }
    ensemble_.features = std::move(placed);
  }

  Ensemble ensemble_;
  std::optional<size_t> outputs_;  // The values in a leaf, once one has been seen.
  absl::flat_hash_map<std::string, size_t> feature_ids_;
  absl::flat_hash_map<int64_t, Value> nodes_;  // Of the current tree.
};

}  // namespace

absl::StatusOr<Ensemble> ReadDump(Value root) { return DumpReader().Read(root); }

}  // namespace rankex::xgboost
