// Carries the error of an estimated tensor through operations, as a few numbers for each document.
// A bound for each cell would double the work, and lose more in a product than a norm does.

#ifndef RANKEX_OPTIMIZER_SCREEN_BALL_H_
#define RANKEX_OPTIMIZER_SCREEN_BALL_H_

#include "optimizer/screen/formula.h"
#include "optimizer/screen/interval.h"
#include "optimizer/screen/rough.h"

namespace rankex {

// How far the tensor that the exact program computes, with its rounding, is from an estimate that
// has the same labels.
struct Ball {
  bool is_exact() const { return largest == 0; }

  NodeId estimate = kNoNode;
  Formula each;     // In any one cell.
  Formula all;      // As the Euclidean norm over all cells.
  Formula largest;  // No cell of either tensor is larger. Not yet worked out for an exact one.
};

// Whether a step of a lambda may have a ball as this operand.
bool TakesBall(const Node& step, size_t operand);

// Each rule is given the estimate of the result, and adds its bounds.
class BallRules {
 public:
  BallRules(Graph& graph, Watch& watch) : graph_(graph), watch_(watch) {}

  // `product` is a Rough::kProduct of the left factor's estimate.
  Ball RoughProduct(NodeId product, const Ball& left);
  // A sum of products over dimensions that both factors have; the right one is exact.
  Ball Product(NodeId estimate, const Ball& left, NodeId right);
  // `lambda` over the operands' cells, which it must take as balls. It includes any rounding.
  Ball Join(NodeId estimate, NodeId lambda, absl::Span<const Ball> operands);
  // By sum, avg, max or min. The operand's estimate is only counted.
  Ball Reduce(NodeId estimate, const Reduction& reduction, const Ball& operand);
  // Cells are moved, and with `repeats` may be copied.
  Ball Move(NodeId estimate, absl::Span<const Ball> operands, bool repeats);

  // For one cell.
  Interval ToInterval(const Ball& ball);

 private:
  class Lambda;

  Formula Fold(Aggregator aggregator, NodeId lambda, const NodeIds& operands, CellType cell_type);
  Formula Count(NodeId tensor);
  Formula Norm(NodeId tensor);
  // Of the lambda's values over exact operands.
  Formula Largest(NodeId lambda, absl::Span<const Ball> operands);
  // Adds the rounding of sums of so many terms, whose sizes add up to at most `ball.largest`.
  Ball Summed(Ball ball, Formula terms);

  Graph& graph_;
  Watch& watch_;
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_BALL_H_
