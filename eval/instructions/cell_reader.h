#ifndef RANKEX_EVAL_INSTRUCTIONS_CELL_READER_H_
#define RANKEX_EVAL_INSTRUCTIONS_CELL_READER_H_

#include "eval/kernels/kernels.h"
#include "eval/runtime/layout.h"

namespace rankex {

// Reads the cells of all rows as one stream, in the row-major order of a shape, as floats or
// doubles. Whatever strides, broadcasts and row maps there are end here.
class CellReader {
 public:
  CellReader(Cells cells, const Dimensions& shape, const Kernels& kernels);

  // Copies `count` cells from `position` on.
  template <typename T>
  void Copy(const Machine& machine, size_t position, size_t count, T* out) const;

  // The same cells, padded: where they lie if they can be read there, and otherwise in `buffer`.
  template <typename T>
  Strip Read(const Machine& machine, size_t position, size_t count, T* buffer) const;

  // How many cells of the stream lie evenly spaced; 0 if all do.
  size_t run_length() const { return run_length_; }

 private:
  template <typename Cell, typename T>
  void CopyRuns(const Rows& rows, size_t position, size_t count, T* out) const;

  Cells cells_;
  Axes outer_;
  Axis inner_;
  size_t row_size_;
  size_t run_length_ = 0;
  const Kernels* kernels_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_CELL_READER_H_
