#include "importer/trees/ensemble.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"

namespace rankex::trees {
namespace {

absl::Status CheckFeatures(const TreeNode& node, size_t feature_count) {
  size_t highest = node.test == Test::kLeaf ? 0 : node.feature + 1;
  for (const LinearTerm& term : node.terms) highest = std::max(highest, term.feature + 1);
  if (highest <= feature_count) return absl::OkStatus();
  return Invalid("reads feature ", highest - 1, ", but the model has ", feature_count, " features");
}

}  // namespace

absl::StatusOr<Tree> ReadTree(int64_t root, size_t feature_count,
                              absl::FunctionRef<absl::StatusOr<TreeNode>(int64_t id)> read) {
  Tree tree;
  std::vector<int64_t> ids = {root};
  absl::flat_hash_set<int64_t> seen = {root};
  for (size_t next = 0; next < ids.size(); ++next) {
    const int64_t id = ids[next];
    absl::StatusOr<TreeNode> node = read(id);
    const absl::Status status = node.ok() ? CheckFeatures(*node, feature_count) : node.status();
    if (!status.ok()) return At(absl::StrCat("node ", id), status);
    if (node->test != Test::kLeaf) {
      for (int64_t* child : {&node->yes, &node->no}) {
        if (!seen.insert(*child).second) {
          return Invalid("node ", id, ": its child ", *child, " is already part of the tree");
        }
        ids.push_back(*child);
        *child = static_cast<int64_t>(ids.size()) - 1;
      }
    }
    tree.nodes.push_back(*std::move(node));
  }
  tree.nodes.shrink_to_fit();
  return tree;
}

std::vector<size_t> Depths(const Tree& tree) {
  std::vector<size_t> depths(tree.nodes.size());
  for (size_t i = 0; i < tree.nodes.size(); ++i) {
    const TreeNode& node = tree.nodes[i];
    if (node.test != Test::kLeaf) depths[node.yes] = depths[node.no] = depths[i] + 1;
  }
  return depths;
}

std::vector<bool> UsedFeatures(const Ensemble& ensemble) {
  std::vector<bool> used(ensemble.features.size());
  std::vector<bool> is_needed(ensemble.formulas.size());
  const auto mark = [&](size_t feature) {
    (feature < kFirstFormula ? used[feature] : is_needed[feature - kFirstFormula]) = true;
  };
  if (ensemble.score) mark(*ensemble.score);
  for (const Tree& tree : ensemble.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.test != Test::kLeaf) mark(node.feature);
      for (const LinearTerm& term : node.terms) used[term.feature] = true;
    }
  }
  for (size_t i = is_needed.size(); i-- > 0;) {
    if (is_needed[i]) std::ranges::for_each(ensemble.formulas[i].reads, mark);
  }
  return used;
}

double FloatBoundary(float threshold) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (std::isnan(threshold) || threshold == -kInfinity) return threshold;
  // Rounding treats an infinity as the next float, 2^128.
  const auto widen = [](float x) { return std::isinf(x) ? std::copysign(0x1p128, x) : double{x}; };
  const double middle = (widen(std::nextafter(threshold, -kInfinity)) + widen(threshold)) / 2;
  const bool tie_rounds_up = static_cast<float>(middle) >= threshold;
  return tie_rounds_up ? middle : std::nextafter(middle, double{kInfinity});
}

TreeNode AtMostFloat(size_t feature, float threshold) {
  if (threshold == INFINITY)
    return {.test = Test::kLessEqual, .feature = feature, .number = INFINITY};
  return {.test = Test::kLess,
          .feature = feature,
          .number = FloatBoundary(std::nextafter(threshold, INFINITY))};
}

}  // namespace rankex::trees
