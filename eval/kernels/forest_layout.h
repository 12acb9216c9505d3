// A forest laid out for its two ways of scoring, which add the same leaves in the same order.
//
// The *sweep* scores a tile of documents with vector instructions. Each value becomes a byte, its
// rank among the thresholds of its feature. For one tree, each document has a byte of state: the
// leftmost leaf that it can still reach. The splits are visited in preorder, and each does
//
//   if (state == its leftmost leaf && rank >= its threshold) state = its right side's leftmost leaf
//
// for all documents at once, whatever the shape of the tree. What remains is each document's leaf.
// A tree with more leaves than a byte can count is swept in parts.
//
// A tree that asks the same few questions on all its paths, as a symmetric one does, is swept as a
// *table*: each answer sets a bit of the state, which then says where the tree's value is.
//
// The *walk* follows one path for each document and tree. It serves a few documents, and trees with
// thousands of leaves.

#ifndef RANKEX_EVAL_KERNELS_FOREST_LAYOUT_H_
#define RANKEX_EVAL_KERNELS_FOREST_LAYOUT_H_

#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "optimizer/forest.h"

namespace rankex {

// Doubles as integers in the same order, with NaN below them all.
using OrderKey = int64_t;
inline constexpr OrderKey kNanKey = INT64_MIN;

inline OrderKey ToOrderKey(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t size = bits & INT64_MAX;
  return value != value ? kNanKey : bits < 0 ? -size : size;
}

struct ForestLayout {
  // A sweep's thresholds and sets are read in pages of as many as one column of bytes can tell
  // apart.
  static constexpr int kRanksPerPage = 255;
  static constexpr int kMembersPerPage = 128;
  static constexpr size_t kMaxSweptLeaves = 256;
  // Columns are counted in these many bytes, which divide any tile.
  static constexpr uint32_t kColumnUnit = 64;
  static constexpr uint32_t kNoColumn = UINT32_MAX;

  // The distinct numbers that one operand is compared with: either thresholds or members of sets.
  // A value's rank is how many are at most the value; for members it is 0 unless one is equal.
  struct Scale {
    uint32_t operand = 0;
    bool has_members = false;
    std::vector<OrderKey> sorted;
    // The same as a complete search tree of `levels` levels. The children of i are 2i and 2i + 1.
    std::vector<OrderKey> tree;
    int levels = 0;
    // For thresholds, page p's columns are 2p, where NaN goes left, and 2p + 1, where it goes
    // right. For members, column p has a bit for each rank on page p, and the last column says
    // which byte of the page that bit is in.
    std::vector<uint32_t> columns;

    int32_t Rank(OrderKey key) const;
  };

  // The members of a set whose ranks are on one page.
  struct SetPage {
    std::array<uint8_t, kMembersPerPage / 8> bits = {};
    uint32_t page = 0;
  };
  struct Set {
    uint32_t scale = 0;
    std::vector<SetPage> pages;

    bool Contains(int32_t rank) const;
  };

  // One split of a sweep. The bytes are repeated four times, as a word is cheaper to broadcast.
  // In a table, `to` is the split's bit.
  struct Step {
    uint32_t column;
    uint32_t threshold;  // A signed byte.
    uint32_t from;
    uint32_t to;
  };
  struct Sweep {
    const Step* steps;
    const uint32_t* ends;  // Of each tree's steps.
  };
  struct SweptTree {
    // A table of more than eight bits is two sweeps: kHighBits, and then kTable for the low ones.
    enum class Form : uint8_t { kTree, kTable, kHighBits };

    Form form = Form::kTree;
    uint32_t first_leaf = 0;
    // The sets that it tests, whose results go to the columns from `first_test_column` on.
    std::vector<uint32_t> tests;
  };

  // A node of a walk, which goes on to `left`, or to the node after it if the key in `slot` is
  // above `bound`. A leaf leads to itself. Operand i has the slots 2i, and 2i + 1 where NaN is
  // highest. Slots from `first_member_slot` on hold a rank on a scale, and then `bound` is a set.
  struct Node {
    OrderKey bound;
    uint32_t slot;
    uint32_t left;
  };

  // Steps that no document needs when a split on the query goes one way.
  struct Shortcut {
    uint32_t begin;
    uint32_t end;
    Node split;
    bool if_right;
  };

  // `is_of_query` says for each operand whether all documents have the same value.
  ForestLayout(const Forest& forest, std::vector<bool> is_of_query);

  bool GoesRight(const Node& node, const OrderKey* slots) const {
    if (node.slot < first_member_slot) return slots[node.slot] > node.bound;
    return sets[node.bound].Contains(static_cast<int32_t>(slots[node.slot]));
  }
  // Adds the trees from `first_tree` on to the sums of `count` documents, whose slots follow each
  // other.
  void Walk(size_t first_tree, const OrderKey* slots, size_t count, double* sums) const;
  // Fills the slots of one operand.
  void SetSlots(uint32_t operand, double value, OrderKey* slots) const;
  // Writes the steps that a query with these slots leaves, and their ends. Both `kept_steps` and
  // `scratch` must have room for all steps.
  void Prune(const OrderKey* slots, uint32_t* scratch, Step* kept_steps, uint32_t* kept_ends) const;

  std::vector<bool> is_of_query;
  std::vector<Scale> scales;
  std::vector<Set> sets;

  std::vector<uint32_t> roots;
  size_t swept_roots = 0;  // The trees that can be swept are first.
  std::vector<Node> nodes;
  std::vector<double> node_values;
  uint32_t first_member_slot = 0;
  std::vector<uint32_t> member_scales;  // For each operand; kNoColumn if no set tests it.
  size_t slot_count = 0;

  std::vector<Step> steps;
  std::vector<uint32_t> ends;
  std::vector<SweptTree> swept_trees;
  std::vector<double> leaves;
  std::vector<Shortcut> shortcuts;
  // Column 0 is above every threshold, and serves the splits that the query sends right.
  uint32_t column_count = 1;
  uint32_t first_test_column = 0;
  // From this many documents on, a tile is quicker to sweep than to walk.
  size_t fewest_to_sweep = 0;
};

// The arguments of Kernels::sweep_forest, which adds the swept trees to `sums`.
struct ForestTile {
  const ForestLayout& layout;
  ForestLayout::Sweep sweep;
  absl::FunctionRef<void(uint32_t operand, double* values)> read;
  size_t count;     // Of documents: at most Kernels::forest_tile.
  int8_t* columns;  // Aligned room for as many bytes in each of the layout's columns.
  double* sums;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_FOREST_LAYOUT_H_
