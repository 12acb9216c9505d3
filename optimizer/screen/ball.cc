#include "optimizer/screen/ball.h"

#include <algorithm>
#include <cmath>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "expression/lambda.h"
#include "expression/operations.h"
#include "optimizer/fused.h"

namespace rankex {
namespace {

// Twice the relative error of rounding to a float, which leaves room for terms of second order.
constexpr double kRounding = 0x1p-23;
// No size is taken to be less, so that a share of it also covers what underflow loses.
constexpr double kSmallest = 0x1p-60;

// An operation whose result moves by at most `slope` times the sum of its operands' moves. Its size
// is at most `slope` times the sum of theirs, plus `offset`.
struct Gentle {
  ScalarOp op;
  double slope = 1;
  double offset = 0;
  double rounding = kRounding;
};
constexpr Gentle kGentle[] = {
    {ScalarOp::kAdd},
    {ScalarOp::kSubtract},
    {ScalarOp::kToFloat},
    {ScalarOp::kToBFloat16, 1, 0, 0x1p-7},
    {ScalarOp::kNegate, 1, 0, 0},
    {ScalarOp::kFabs, 1, 0, 0},
    {ScalarOp::kRelu, 1, 0, 0},
    {ScalarOp::kMax, 1, 0, 0},
    {ScalarOp::kMin, 1, 0, 0},
    {ScalarOp::kSigmoid, 0.25, 1, 0x1p-19},
    {ScalarOp::kTanh, 1, 1, 0x1p-19},
    {ScalarOp::kElu, 1, 1, 0x1p-19},
    {ScalarOp::kErf, 1.13, 1, 0x1p-19},
};

const Gentle* FindGentle(ScalarOp op) {
  const auto* found = std::ranges::find(kGentle, op, &Gentle::op);
  return found == std::end(kGentle) ? nullptr : found;
}

}  // namespace

bool TakesBall(const Node& step, size_t operand) {
  if (step.op == Op::kIf) return operand > 0;
  return step.op == Op::kApply &&
         (FindGentle(step.scalar_op) != nullptr || step.scalar_op == ScalarOp::kMultiply ||
          (step.scalar_op == ScalarOp::kDivide && operand == 0));
}

// Follows the steps of a lambda as if they did not round, and counts their rounding aside.
class BallRules::Lambda {
 public:
  Lambda(BallRules& rules, NodeId estimate, absl::Span<const Ball> operands)
      : rules_(rules), graph_(rules.graph_), estimate_(estimate), operands_(operands) {}

  Ball Bound(NodeId lambda) {
    for (const NodeId id : graph_.Reachable({lambda})) {
      const Node& step = graph_[id];
      const auto is_rough = [&](NodeId part) { return rough_.contains(part); };
      std::optional<Value> value;
      if (step.op == Op::kArgument) {
        value = Argument(operands_[static_cast<size_t>(step.number)]);
      } else if (IsApproximated(step) || absl::c_any_of(step.operands, is_rough)) {
        value = Step(step);
      }
      if (value) rough_[id] = *value;
    }
    const Value value = Of(lambda);
    const double growth = std::exp(value.rounding);
    const Formula rounding = value.largest * (2 * value.rounding * growth);
    return {estimate_, value.each * growth + rounding, value.all * growth + rounding * Spread(),
            value.largest * growth};
  }

 private:
  // With g = exp(rounding), cells are at most g * largest in size, and differ by at most
  // g * (each + 2 * rounding * largest).
  struct Value {
    Formula each;
    Formula all;
    Formula largest;
    double rounding = 0;
  };

  // From a bound on each cell of the result to one on their norm.
  Formula Spread() { return Sqrt(rules_.Count(estimate_)); }

  std::optional<Value> Argument(const Ball& ball) {
    if (ball.is_exact()) return std::nullopt;
    const bool repeats =
        graph_.type(ball.estimate).dimensions() != graph_.type(estimate_).dimensions();
    return Value{ball.each, repeats ? ball.each * Spread() : ball.all, ball.largest};
  }

  Value Of(NodeId id) {
    const auto found = rough_.find(id);
    return found != rough_.end() ? found->second : Value{.largest = rules_.Largest(id, operands_)};
  }

  Value Step(const Node& step) {
    if (step.op == Op::kIf) return Sum({ScalarOp::kMax}, {step.operands[1], step.operands[2]});
    if (const Gentle* gentle = FindGentle(step.scalar_op)) return Sum(*gentle, step.operands);
    NodeId factor = step.operands[1];
    if (step.scalar_op == ScalarOp::kDivide) factor = (1 / Formula(graph_, factor)).In(graph_);
    const Value a = Of(step.operands[0]);
    const Value b = Of(factor);
    rules_.watch_.Add(a.largest);
    rules_.watch_.Add(b.largest);
    return {a.each * b.largest + b.each * a.largest, a.all * b.largest + b.all * a.largest,
            a.largest * b.largest + kSmallest, a.rounding + b.rounding + kRounding};
  }

  Value Sum(const Gentle& gentle, const NodeIds& parts) {
    Value sum;
    for (const NodeId part : parts) {
      const Value value = Of(part);
      sum = {sum.each + value.each, sum.all + value.all, sum.largest + value.largest,
             std::max(sum.rounding, value.rounding)};
    }
    if (gentle.slope < 1) rules_.watch_.Add(sum.largest);
    return {sum.each * gentle.slope, sum.all * gentle.slope,
            sum.largest * gentle.slope + gentle.offset, sum.rounding + gentle.rounding};
  }

  BallRules& rules_;
  Graph& graph_;
  NodeId estimate_;
  absl::Span<const Ball> operands_;
  absl::flat_hash_map<NodeId, Value> rough_;  // The steps that are not exact.
};

Formula BallRules::Fold(Aggregator aggregator, NodeId lambda, const NodeIds& operands,
                        CellType cell_type) {
  const TensorType joined = operands.empty() ? TensorType() : JoinedType(graph_, operands);
  if (joined.is_scalar()) return {graph_, Instantiate(graph_, lambda, operands)};
  const Contraction fold = {{aggregator, joined.dimension_names()},
                            std::min(cell_type, joined.cell_type()),
                            operands.size()};
  return {graph_, graph_.Add({.op = Op::kContraction,
                              .body = lambda,
                              .operands = operands,
                              .detail = Detail::Of(fold)},
                             {})};
}

Formula BallRules::Count(NodeId tensor) {
  const TensorType& type = graph_.type(tensor);
  if (type.is_dense()) return static_cast<double>(type.subspace_size());
  return {graph_, *AddReduce(graph_, tensor, {Aggregator::kCount})};
}

Formula BallRules::Norm(NodeId tensor) {
  const Formula cell(graph_, AddArgument(graph_, 0));
  return Sqrt(Fold(Aggregator::kSum, (cell * cell).In(graph_), {tensor}, CellType::kDouble)) +
         kSmallest;
}

Formula BallRules::Largest(NodeId lambda, absl::Span<const Ball> operands) {
  NodeIds used;
  NodeIds arguments(operands.size(), kNoNode);
  for (const NodeId id : graph_.Reachable({lambda})) {
    if (graph_[id].op != Op::kArgument) continue;
    const auto position = static_cast<size_t>(graph_[id].number);
    arguments[position] = AddArgument(graph_, used.size());
    used.push_back(operands[position].estimate);
  }
  const Formula size = Abs({graph_, Instantiate(graph_, lambda, arguments)});
  return Fold(Aggregator::kMax, size.In(graph_), used, CellType::kFloat) * (1 + kRounding) +
         kSmallest;
}

Ball BallRules::Summed(Ball ball, Formula terms) {
  // The share below is too small for more than 2^22 terms.
  watch_.Add(terms * (Watch::kHuge / 0x1p22));
  const Formula rounding = ball.largest * ((terms + 2) * (2 * kRounding));
  return {ball.estimate, ball.each + rounding, ball.all + rounding * Sqrt(Count(ball.estimate)),
          ball.largest + rounding};
}

Ball BallRules::RoughProduct(NodeId product, const Ball& left) {
  const Node& node = graph_[product];
  const auto& rough = node.Get<Rough>();
  const auto measure = [&](Rough::Part part, NodeId of, const TensorType& type) {
    return graph_.Add({.op = Op::kRough, .operands = {of}, .detail = Detail::Of(Rough{part})},
                      type);
  };
  const auto of_columns = [&](Rough::Part part) {
    return Formula(graph_, measure(part, node.operands[1], {}));
  };
  std::vector<Dimension> rows = graph_.type(left.estimate).dimensions();
  std::erase_if(
      rows, [&](const Dimension& row) { return absl::c_linear_search(rough.reduced, row.name); });
  const NodeId reaches = measure(Rough::kReach, rough.in_bytes ? node.operands[0] : product,
                                 *TensorType::Make(CellType::kFloat, rows));
  const Formula reach = Fold(Aggregator::kMax, AddArgument(graph_, 0), {reaches}, CellType::kFloat);
  watch_.Add(left.largest);
  const Formula each =
      left.all * of_columns(Rough::kCellGain) + reach * of_columns(Rough::kCellSlack);
  const Formula all = left.all * of_columns(Rough::kGain) +
                      (rows.empty() ? reach : Norm(reaches)) * of_columns(Rough::kSlack);
  return {product, each, all, reach * of_columns(Rough::kCellGain) + each + kSmallest};
}

Ball BallRules::Product(NodeId estimate, const Ball& left, NodeId right) {
  // No sum has more terms than the right factor has cells.
  const Formula terms = Count(right);
  const Formula norm = Norm(right) * (1 + kRounding);
  watch_.Add(left.largest);
  const Formula error = left.all * norm;
  return Summed({estimate, error, error, left.largest * (Sqrt(terms) * norm) + kSmallest}, terms);
}

Ball BallRules::Join(NodeId estimate, NodeId lambda, absl::Span<const Ball> operands) {
  return Lambda(*this, estimate, operands).Bound(lambda);
}

Ball BallRules::Reduce(NodeId estimate, const Reduction& reduction, const Ball& operand) {
  Ball ball = {estimate, operand.each, operand.all, operand.largest};
  if (reduction.aggregator == Aggregator::kMax || reduction.aggregator == Aggregator::kMin) {
    return ball;
  }
  const TensorType& from = graph_.type(operand.estimate);
  const TensorType& to = graph_.type(estimate);
  const Formula terms =
      (from.mapped_count() == to.mapped_count() ? static_cast<double>(from.subspace_size())
                                                : Count(operand.estimate)) /
      static_cast<double>(to.subspace_size());
  if (reduction.aggregator == Aggregator::kAvg) return Summed(ball, terms);
  ball.all = operand.all * Sqrt(terms);
  ball.each = Min(operand.each * terms, ball.all);
  ball.largest = operand.largest * terms + kSmallest;
  return Summed(ball, terms);
}

Ball BallRules::Move(NodeId estimate, absl::Span<const Ball> operands, bool repeats) {
  Ball moved = {estimate};
  for (const Ball& ball : operands) {
    moved.each = moved.each + ball.each;
    moved.all = moved.all + ball.all;
    moved.largest =
        moved.largest + (ball.is_exact() ? Largest(AddArgument(graph_, 0), {ball}) : ball.largest);
  }
  if (repeats) moved.all = moved.each * Sqrt(Count(estimate));
  return moved;
}

Interval BallRules::ToInterval(const Ball& ball) {
  const NodeId cell = graph_.type(ball.estimate).is_scalar()
                          ? ball.estimate
                          : *AddReduce(graph_, ball.estimate, {Aggregator::kMax});
  const Formula centre(graph_, cell);
  watch_.Add(ball.largest);
  // The bounds' own arithmetic is in double, and loses far less than kRounding has to spare.
  return {centre - ball.each, centre + ball.each};
}

}  // namespace rankex
