// Addresses of cells, as tensor literals write them.

#ifndef RANKEX_TENSOR_ADDRESS_H_
#define RANKEX_TENSOR_ADDRESS_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tensor/tensor.h"

namespace rankex {

// Where one cell lies in a tensor of a known type.
struct CellAddress {
  Labels labels;
  size_t offset = 0;  // Within the subspace.

  friend bool operator==(const CellAddress&, const CellAddress&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const CellAddress& address) {
    return H::combine(std::move(state), address.labels, address.offset);
  }
};

// Pairs of a dimension's name and a label or index, in any order.
using WrittenAddress = std::vector<std::pair<std::string, std::string>>;

// Fails unless `written` names each dimension once, with indexes in range.
absl::StatusOr<CellAddress> ResolveAddress(const TensorType& type, const WrittenAddress& written);

// An address with a pair for each dimension, in the type's order.
WrittenAddress SpellAddress(const TensorType& type, absl::Span<const std::string> labels,
                            size_t offset);

// Reads a literal index along an indexed dimension.
absl::StatusOr<size_t> ParseIndex(const Dimension& dimension, absl::string_view text);

// The dimensions among `written` that a short literal has yet to descend into at `address`: the
// mapped ones, or else the indexed ones.
std::vector<Dimension> OpenDimensions(absl::Span<const Dimension> written,
                                      const WrittenAddress& address, bool mapped);

// Extends `address` by cell number `position` of a row-major list over `dimensions`.
WrittenAddress AtPosition(WrittenAddress address, absl::Span<const Dimension> dimensions,
                          size_t position);

// The number of cells that indexed dimensions span.
size_t CellsOf(absl::Span<const Dimension> dimensions);

}  // namespace rankex

#endif  // RANKEX_TENSOR_ADDRESS_H_
