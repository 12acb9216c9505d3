#ifndef RANKEX_EVAL_INSTRUCTIONS_CELL_PROGRAM_H_
#define RANKEX_EVAL_INSTRUCTIONS_CELL_PROGRAM_H_

#include <vector>

#include "eval/instructions/cell_reader.h"
#include "expression/graph.h"

namespace rankex {

// A cell lambda as a list of vector kernels, run over one strip of cells at a time so that the
// values in between stay in the first-level cache. A lambda of one operation is one direct call.
//
// A step runs in float only if that gives the bits of computing in double and then narrowing.
class CellProgram {
 public:
  // Cells in a strip. A few strips of doubles fit the first-level cache beside their operands.
  static constexpr size_t kStrip = 512;

  // Argument i of `lambda` is `operands[i]`, read in the order of `shape`. The value is rounded to
  // `cell_type`, or to float if that is narrower, and is given in `precision`.
  CellProgram(const Graph& graph, NodeId lambda, const std::vector<Cells>& operands,
              const Dimensions& shape, CellType cell_type, CellType precision,
              const Kernels& kernels);

  // The values of `count` cells of the stream, at most kStrip. They are put `into` there, with
  // padding, if that is given; otherwise they last until the next call.
  const void* Run(Machine& machine, size_t position, size_t count, void* into = nullptr) const;

  // The best length for a strip that starts at `position`, when `left` cells remain.
  size_t StripLength(size_t position, size_t left) const;

  // Estimated arithmetic operations for each cell.
  double cost() const { return cost_; }

 private:
  friend class CellCompiler;

  struct Step {
    enum Kind : uint8_t { kRead, kConstant, kKernel, kConvert, kScalar, kIn, kChained };

    CellType precision() const { return in_double ? CellType::kDouble : CellType::kFloat; }

    Kind kind = kKernel;
    bool in_double = true;
    ScalarOp op = ScalarOp::kAdd;
    uint8_t arity = 0;
    uint32_t operands[3] = {};  // Steps while compiling, and then registers.
    uint32_t result = 0;
    uint32_t item = 0;  // The reader, the constant or the members.
    StripKernel kernel = nullptr;
  };

  struct alignas(64) Splat {
    std::byte bytes[kStripPadding * sizeof(double)];
  };

  template <typename T>
  Strip RunStep(const Step& step, const Machine& machine, const Strip* registers, size_t position,
                size_t count, T* out) const;

  std::vector<Step> steps_;
  std::vector<CellReader> readers_;
  std::vector<Splat> constants_;
  std::vector<Members> members_;
  size_t register_count_ = 0;
  size_t cut_ = 0;  // If not 0, strips end at multiples of this.
  double cost_ = 0;
  const Kernels* kernels_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_CELL_PROGRAM_H_
