// How values lie in the slots of a program.

#ifndef RANKEX_EVAL_RUNTIME_LAYOUT_H_
#define RANKEX_EVAL_RUNTIME_LAYOUT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "eval/runtime/machine.h"
#include "tensor/address.h"

namespace rankex {

// A frame is a set of rows that instructions run over: a block's documents, those of them that take
// a branch, the cells of a generator, or the subspaces of a sparse tensor. Each row belongs to one
// row of the frame's parent.
using FrameId = uint32_t;
// The root, with one row: where constants and the query's values are.
inline constexpr FrameId kUnitFrame = 0;
inline constexpr FrameId kDocumentFrame = 1;

// Indexed dimensions in some order, outermost first.
using Dimensions = std::vector<Dimension>;

struct Axis {
  size_t size = 1;
  int64_t stride = 0;
};
using Axes = absl::InlinedVector<Axis, 6>;

// A dense array for each row of a frame. The cell at indexes i of row r is
//
//   data[map[r] * row_stride + offset + sum(i * strides)]
//
// so renaming, slicing and broadcasting change this description and move nothing. A map that is
// absent, or null when the program runs, takes row r itself.
struct Cells {
  Slot data = kNoSlot;
  Slot map = kNoSlot;
  FrameId frame = kUnitFrame;
  CellType cell_type = CellType::kDouble;  // As stored, which may be narrower than the value's.
  size_t row_stride = 0;
  int64_t offset = 0;
  std::vector<std::pair<std::string, int64_t>> strides;

  // 0 for a dimension along which the cells do not change.
  int64_t Stride(const std::string& dimension) const;
  // The fewest axes that walk `shape` in row-major order; never none.
  Axes Collapse(const Dimensions& shape) const;
  // The dimensions of `shape` along which the cells change.
  Dimensions Varying(Dimensions shape) const;
  // `shape` in the order in which the cells are stored.
  Dimensions OutermostFirst(Dimensions shape) const;
  bool IsContiguous(const Dimensions& shape) const;
  void LayOutRowMajor(const Dimensions& shape);
};

inline constexpr uint32_t kNoSubspace = ~uint32_t{0};

// The labels of a sparse or mixed tensor, for each row of a frame.
struct Index {
  std::vector<std::string> names;  // The mapped dimension of each label of a subspace.
  Slot offsets = kNoSlot;          // Where each row's subspaces start, from 0, and where they end.
  Slot labels = kNoSlot;
  FrameId frame = kUnitFrame;
  FrameId subspaces = kUnitFrame;  // The frame that has a row for each subspace.

  friend bool operator==(const Index&, const Index&) = default;
  // Where the labels of these dimensions are within a subspace's.
  std::vector<uint32_t> Columns(const std::vector<std::string>& dimensions) const;
  // The same for all of them, in the order of their names.
  std::vector<uint32_t> SortedColumns() const;
};

// The contiguous bytes that some cells are the bits of.
struct PackedBits {
  Cells bytes;
  bool highest_first = true;
};

// With an index, the cells are those of its subspaces.
struct Value {
  Cells cells;
  std::optional<Index> index;
  std::optional<PackedBits> bits;  // Means something only as the value of an Op::kUnpackBits.
  std::vector<Value> by_products;  // Likewise, of an Op::kRough.
};

// Where the rows of some cells are while a program runs.
class Rows {
 public:
  Rows(const Machine& machine, const Cells& cells)
      : base_(machine.Read<std::byte>(cells.data) +
              cells.offset * static_cast<int64_t>(CellSize(cells.cell_type))),
        map_(machine.Read<uint32_t>(cells.map)),
        stride_(cells.row_stride * CellSize(cells.cell_type)) {}

  template <typename T = std::byte>
  const T* At(size_t row) const {
    return reinterpret_cast<const T*>(base_ + (map_ != nullptr ? map_[row] : row) * stride_);
  }
  bool is_mapped() const { return map_ != nullptr; }

 private:
  const std::byte* base_;
  const uint32_t* map_;
  size_t stride_;
};

// Steps through the offsets of some axes in row-major order, and then starts over.
class Walk {
 public:
  explicit Walk(absl::Span<const Axis> axes, size_t position = 0);

  int64_t offset() const { return offset_; }

  // False when it has come back to the start.
  bool Next() {
    for (size_t d = axes_.size(); d-- > 0;) {
      offset_ += axes_[d].stride;
      if (++indexes_[d] < axes_[d].size) return true;
      offset_ -= axes_[d].stride * static_cast<int64_t>(axes_[d].size);
      indexes_[d] = 0;
    }
    return false;
  }

 private:
  absl::Span<const Axis> axes_;
  // Collapsed axes have sizes of 2 or more, and a tensor has at most 2^48 cells.
  size_t indexes_[48];
  int64_t offset_ = 0;
};

// Every offset of a walk.
std::vector<int64_t> OffsetsOf(absl::Span<const Axis> axes);

Dimensions Chain(Dimensions first, const Dimensions& second);

inline size_t RoundUp(size_t count, size_t unit) { return (count + unit - 1) / unit * unit; }

// "x[3],y[2]".
std::string ShapeText(const Dimensions& shape);

}  // namespace rankex

#endif  // RANKEX_EVAL_RUNTIME_LAYOUT_H_
