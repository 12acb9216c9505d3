// Op::kRough: the parts of a product in narrow cells, which is faster than the exact one and comes
// with what is needed to bound the difference.

#ifndef RANKEX_OPTIMIZER_SCREEN_ROUGH_H_
#define RANKEX_OPTIMIZER_SCREEN_ROUGH_H_

#include <optional>
#include <string>
#include <vector>

#include "expression/graph.h"

namespace rankex {

// The left factor varies by document, and its rows lie along `reduced`. The right one is the same
// for all documents, and so do its columns. No other dimension is in both.
struct Rough {
  enum Part : uint8_t {
    kColumns,  // The right factor, rounded.
    kBytes,    // The left factor, rounded to bytes that are worth keeping.
    kProduct,  // Of the left factor or its bytes, and the columns.

    // Of bytes, or of a product that has none: for each row, a number no less than its norm.
    kReach,

    // Of columns. If the rows given are within `e` of the exact ones, a cell of the product is
    // within `e * cell_gain + reach * cell_slack` of the exact one, the rounding of both included.
    kCellGain,
    kCellSlack,
    // The same for the norm of the difference in a whole row.
    kGain,
    kSlack,
  };

  Part part = kProduct;
  std::vector<std::string> reduced;
  bool in_bytes = false;
  std::optional<Reduction> then;  // A product's maximum or minimum over labels of the left factor.

  friend bool operator==(const Rough&, const Rough&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Rough& rough) {
    return H::combine(std::move(state), rough.part, rough.reduced, rough.in_bytes);
  }
};

// The longest sum, so that it fits 32 bits.
inline constexpr size_t kDeepestRoughProduct = 1 << 16;

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_ROUGH_H_
