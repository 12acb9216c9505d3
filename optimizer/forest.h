// The detail of Op::kForest: a sum of decision trees over the node's operands. Inside a lifted
// generator these are dense tensors, and the sum is taken for each cell of their join.

#ifndef RANKEX_OPTIMIZER_FOREST_H_
#define RANKEX_OPTIMIZER_FOREST_H_

#include <bit>
#include <cstdint>
#include <vector>

#include "expression/node.h"

namespace rankex {

struct ForestNode {
  // When a value goes right. NaN is in no set, and reaches no threshold unless `nan_goes_right`.
  enum class Test : uint8_t {
    kLeaf,     // Never: `number` is the tree's value.
    kAtLeast,  // When it is at least `number`, which is never if that is NaN.
    kMember,   // When it is in the set `set`.
  };

  Test test = Test::kLeaf;
  bool nan_goes_right = false;
  uint32_t operand = 0;
  uint32_t set = 0;
  uint32_t right = 0;  // The right child's place in the tree. The left child is the next node.
  double number = 0;

  auto Identity() const {
    return std::tuple(test, nan_goes_right, operand, set, right, std::bit_cast<uint64_t>(number));
  }
  friend bool operator==(const ForestNode& a, const ForestNode& b) {
    return a.Identity() == b.Identity();
  }
  template <typename H>
  friend H AbslHashValue(H state, const ForestNode& node) {
    return H::combine(std::move(state), node.Identity());
  }
};

// Its nodes in preorder.
using ForestTree = std::vector<ForestNode>;

struct Forest {
  std::vector<ForestTree> trees;
  std::vector<Members> sets;

  friend bool operator==(const Forest&, const Forest&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Forest& forest) {
    return H::combine(std::move(state), forest.trees, forest.sets);
  }
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FOREST_H_
