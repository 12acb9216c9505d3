// What Booster.dump_model() gives, saved as JSON.

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/lightgbm/booster.h"

namespace rankex::lightgbm {
namespace {

using trees::TreeNode;
using trees::Value;

absl::StatusOr<TreeNode> ReadLeaf(Value json) {
  RANKEX_ASSIGN_OR_RETURN(const double value, json["leaf_value"].Number());
  if (!json["leaf_const"])
    return TreeNode{.number = value, .cover = json["leaf_count"].Number().value_or(0)};
  RANKEX_ASSIGN_OR_RETURN(const double intercept, json["leaf_const"].Number());
  RANKEX_ASSIGN_OR_RETURN(const auto features, json["leaf_features"].Numbers());
  RANKEX_ASSIGN_OR_RETURN(const auto weights, json["leaf_coeff"].Numbers());
  return LinearLeaf(value, intercept, features, weights);
}

absl::StatusOr<TreeNode> ReadCategoricalSplit(Value threshold) {
  TreeNode node{.test = trees::Test::kCategory};
  if (!threshold.is_text()) {
    RANKEX_ASSIGN_OR_RETURN(node.members.emplace_back(), threshold.Integer(0, INT32_MAX));
    return node;
  }
  const std::string codes = *threshold.Text();
  for (const absl::string_view text : absl::StrSplit(codes, "||", absl::SkipEmpty())) {
    uint32_t code = 0;
    if (!absl::SimpleAtoi(text, &code)) return Invalid(Quote(text), " is not a category's code");
    node.members.push_back(code);
  }
  return node;
}

absl::StatusOr<TreeNode> ReadSplit(Value json) {
  RANKEX_ASSIGN_OR_RETURN(const std::string decision, json["decision_type"].Text());
  if (decision == "==") return ReadCategoricalSplit(json["threshold"]);
  if (decision != "<=") return Invalid("the decision_type ", Quote(decision), " is not known");
  RANKEX_ASSIGN_OR_RETURN(double threshold, json["threshold"].Number());
  // A dump spells infinity, which parts the missing values from all others, as 1e300.
  if (std::abs(threshold) == 1e300) threshold *= INFINITY;
  RANKEX_ASSIGN_OR_RETURN(const double default_left, json["default_left"].Number());
  RANKEX_ASSIGN_OR_RETURN(const std::string missing, json["missing_type"].Text());
  for (const auto& [name, type] : {std::pair{"None", MissingType::kNone},
                                   {"Zero", MissingType::kZero},
                                   {"NaN", MissingType::kNaN}}) {
    if (missing == name) return NumericSplit(threshold, type, default_left != 0);
  }
  return Invalid("the missing_type ", Quote(missing), " is not known");
}

// Nodes get the ids that a text model gives them: splits count up from 0 and leaves down from -1.
absl::StatusOr<trees::Tree> ReadTree(Value root, size_t feature_count) {
  absl::flat_hash_map<int64_t, Value> nodes;
  int64_t spare_id = int64_t{1} << 32;
  const auto add = [&](Value json) -> absl::StatusOr<int64_t> {
    if (!json.is_object()) return Invalid(json.key(), " is missing");
    const bool is_split = static_cast<bool>(json["left_child"]);
    const auto index = json[is_split ? "split_index" : "leaf_index"].Integer(0, INT32_MAX);
    int64_t id = is_split ? index.value_or(0) : ~index.value_or(0);
    if (nodes.contains(id)) id = spare_id++;
    nodes.emplace(id, json);
    return id;
  };
  const auto read = [&](int64_t id) -> absl::StatusOr<TreeNode> {
    const Value json = nodes.at(id);
    if (!json["split_feature"] && !json["left_child"]) return ReadLeaf(json);
    RANKEX_ASSIGN_OR_RETURN(TreeNode node, ReadSplit(json));
    RANKEX_ASSIGN_OR_RETURN(node.feature, json["split_feature"].Integer(0, INT32_MAX));
    RANKEX_ASSIGN_OR_RETURN(node.yes, add(json["left_child"]));
    RANKEX_ASSIGN_OR_RETURN(node.no, add(json["right_child"]));
    return node;
  };
  RANKEX_ASSIGN_OR_RETURN(const int64_t id, add(root));
  return trees::ReadTree(id, feature_count, read);
}

absl::Status ReadColumns(Value root, Booster& booster) {
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> names, root["feature_names"].Texts());
  absl::flat_hash_map<absl::string_view, Value> infos;
  for (const Value& info : root["feature_infos"].Items().value_or(std::vector<Value>())) {
    infos.emplace(info.key(), info);
  }
  for (const std::string& name : names) {
    Column& column = booster.columns.emplace_back(Column{.name = name});
    const auto info = infos.find(name);
    if (info == infos.end()) continue;
    const bool has_values =
        !info->second["values"].Numbers().value_or(std::vector<double>()).empty();
    column.kind = has_values ? Column::Kind::kCategorical : Column::Kind::kNumeric;
    column.least = info->second["min_value"].Number().value_or(0);
    column.most = info->second["max_value"].Number().value_or(0);
  }
  return absl::OkStatus();
}

// Dumps older than version 3 do not describe their columns, but the splits tell their kinds.
void InferColumns(Booster& booster) {
  for (const trees::Tree& tree : booster.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.test == trees::Test::kLeaf) continue;
      Column& column = booster.columns[node.feature];
      if (column.kind != Column::Kind::kUnused) continue;
      const bool is_categorical = node.test == trees::Test::kCategory;
      column.kind = is_categorical ? Column::Kind::kCategorical : Column::Kind::kNumeric;
    }
  }
}

}  // namespace

absl::StatusOr<Booster> ParseDump(absl::string_view text) {
  RANKEX_ASSIGN_OR_RETURN(const auto document, trees::Document::ParseJson(text));
  const Value root = document.root();
  if (!root["tree_info"]) return Invalid("not a LightGBM model: it has no \"tree_info\"");
  Booster booster;
  if (root["objective"]) {
    RANKEX_ASSIGN_OR_RETURN(booster.objective, root["objective"].Text());
  }
  if (const Value count =
          root["num_tree_per_iteration"] ? root["num_tree_per_iteration"] : root["num_class"]) {
    RANKEX_ASSIGN_OR_RETURN(booster.trees_per_iteration, count.Integer(1, trees::kMaxOutputs));
  }
  if (root["average_output"]) {
    RANKEX_ASSIGN_OR_RETURN(booster.averages, root["average_output"].Integer(0, 1));
  }
  RANKEX_RETURN_IF_ERROR(ReadColumns(root, booster));
  RANKEX_RETURN_IF_ERROR(ReadFrameCategories(root["pandas_categorical"], booster));
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Value> items, root["tree_info"].Items());
  for (size_t i = 0; i < items.size(); ++i) {
    absl::StatusOr<trees::Tree> tree = ReadTree(items[i]["tree_structure"], booster.columns.size());
    RANKEX_RETURN_IF_ERROR(At(absl::StrCat("tree ", i), tree.status()));
    booster.trees.push_back(*std::move(tree));
  }
  InferColumns(booster);
  return booster;
}

}  // namespace rankex::lightgbm
