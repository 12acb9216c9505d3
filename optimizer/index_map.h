// Recognizes the index arithmetic of slices, transposes, reshapes and windows.

#ifndef RANKEX_OPTIMIZER_INDEX_MAP_H_
#define RANKEX_OPTIMIZER_INDEX_MAP_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "optimizer/fused.h"

namespace rankex {

// `constant + sum(coefficient * index)` over the indexes of generators.
struct Affine {
  struct Term {
    int64_t coefficient;
    int64_t size;  // The index runs from 0 to size - 1.
    friend bool operator==(const Term&, const Term&) = default;
  };

  int64_t constant = 0;
  std::map<std::string, Term> terms;

  int64_t Lowest() const;
  int64_t Highest() const;
  friend bool operator==(const Affine&, const Affine&) = default;
};

// `floor(value / divisor) % modulus`: a digit of a position, which is how a reshape is written.
struct Digit {
  Affine value;
  int64_t divisor = 1;
  int64_t modulus = 0;  // 0 for none.
  bool floored = true;  // False for a bare quotient, which only a peek or floor() makes whole.
};

// The scalar nodes that have been found to be digits.
class IndexMaps {
 public:
  // A node's operands must have been offered before it.
  void Offer(const Graph& graph, NodeId id);
  std::optional<Digit> Find(NodeId id) const;

 private:
  std::optional<Digit> Combine(const Node& node) const;

  absl::flat_hash_map<NodeId, Digit> digits_;
};

// Consecutive dimensions of a tensor, and the position that a peek reads in them as a whole.
struct AffineRun {
  size_t first;
  size_t last;
  Affine position;
};

// Given the digit, if any, at which a peek reads each dimension, finds the runs of dimensions that
// it reads at an affine position which is always in range.
std::vector<AffineRun> FindAffineRuns(const std::vector<Dimension>& dimensions,
                                      const std::vector<std::optional<Digit>>& digits);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_INDEX_MAP_H_
