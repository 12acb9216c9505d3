#include "optimizer/screen/screen.h"

#include <algorithm>
#include <variant>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"
#include "optimizer/screen/ball.h"
#include "optimizer/screen/paths.h"

namespace rankex {
namespace {

// Whether a view shows some cell twice, as a broadcast or overlapping windows do.
bool Repeats(const View& view, const TensorType& type) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (const Dimension& dimension : type.indexed_dimensions()) {
    axes.emplace_back(std::abs(view.strides[axes.size()]), dimension.size - 1);
  }
  std::ranges::sort(axes);
  int64_t span = 0;
  for (const auto& [stride, steps] : axes) {
    if (steps > 0 && stride <= span) return true;
    span += stride * steps;
  }
  return false;
}

bool Repeats(const Graph& graph, const Node& node) {
  if (node.op == Op::kView) return Repeats(node.Get<View>(), *node.type);
  if (node.op != Op::kConcat) return false;
  size_t cells = 0;
  for (const NodeId part : node.operands) cells += graph.type(part).subspace_size();
  return !node.type->is_dense() || cells != node.type->subspace_size();
}

// Walks from the rough products to the score. A tensor's error is a ball, and a single cell's an
// interval, which follows the slope of a function where the cell is.
class BoundWriter {
 public:
  BoundWriter(Graph& graph, const ScreenOptions& options) : graph_(graph), options_(options) {}

  std::optional<ScoreBounds> Bound(NodeId score) {
    const std::vector<NodeId> ids = graph_.Reachable({score});
    const auto plan = [&](NodeId id) { return PlanRough(graph_, graph_[id], options_); };
    if (absl::c_none_of(ids, [&](NodeId id) { return plan(id).has_value(); })) return std::nullopt;
    const std::vector<bool> boundable = FindBoundable(graph_, score);
    for (const NodeId id : ids) {
      if (!boundable[id]) continue;
      const Node& node = graph_[id];
      const std::optional<RoughPlan> rough = plan(id);
      if (!rough && absl::c_none_of(node.operands, [&](NodeId part) { return IsRough(part); })) {
        continue;
      }
      const Estimate estimate =
          node.op == Op::kContraction ? OfContraction(node, rough) : OfOther(id);
      estimates_.emplace(id, estimate);
    }
    if (!IsRough(score)) return std::nullopt;
    const Interval bounds = ToInterval(Of(score));
    const Formula taint(graph_, watch_.Taint(graph_));
    return ScoreBounds{bounds.lowest.In(graph_), (bounds.highest + taint).In(graph_)};
  }

 private:
  using Estimate = std::variant<Ball, Interval>;

  bool IsRough(NodeId id) const { return estimates_.contains(id); }
  Estimate Of(NodeId id) const { return IsRough(id) ? estimates_.at(id) : Ball{id}; }

  std::vector<Estimate> Of(absl::Span<const NodeId> ids) const {
    std::vector<Estimate> estimates;
    for (const NodeId id : ids) estimates.push_back(Of(id));
    return estimates;
  }

  bool IsOneCell(const Estimate& estimate) const {
    const Ball* ball = std::get_if<Ball>(&estimate);
    return ball == nullptr || rankex::IsOneCell(graph_.type(ball->estimate));
  }

  bool AreOneCell(const std::vector<Estimate>& estimates) const {
    return absl::c_all_of(estimates, [&](const Estimate& one) { return IsOneCell(one); });
  }

  Interval ToInterval(const Estimate& estimate) {
    const Ball* ball = std::get_if<Ball>(&estimate);
    return ball != nullptr ? rules_.ToInterval(*ball) : std::get<Interval>(estimate);
  }

  // The balls, and in `nodes` their estimates.
  static std::vector<Ball> ToBalls(const std::vector<Estimate>& estimates, NodeIds& nodes) {
    std::vector<Ball> balls;
    nodes.clear();
    for (const Estimate& estimate : estimates) {
      nodes.push_back(balls.emplace_back(std::get<Ball>(estimate)).estimate);
    }
    return balls;
  }

  // The cell-wise node over other operands.
  Estimate Join(Node node, const TensorType& type, const std::vector<Estimate>& operands) {
    NodeId lambda = node.op == Op::kJoin ? node.body : AddArgument(graph_, 0);
    if (const std::optional<ScalarOp> rounding = RoundingTo(type.cell_type())) {
      lambda = *AddApply(graph_, *rounding, {lambda});
    }
    if (AreOneCell(operands)) {
      std::vector<Interval> arguments;
      arguments.reserve(operands.size());
      for (const Estimate& operand : operands) arguments.push_back(ToInterval(operand));
      return ApplyToIntervals(graph_, lambda, arguments, watch_);
    }
    const std::vector<Ball> balls = ToBalls(operands, node.operands);
    return rules_.Join(graph_.Add(std::move(node), type), lambda, balls);
  }

  Ball Reduce(const Ball& operand, const Reduction& reduction) {
    return rules_.Reduce(*AddReduce(graph_, operand.estimate, reduction), reduction, operand);
  }

  Estimate OfOther(NodeId id) {
    Node node = graph_[id];
    const std::vector<Estimate> operands = Of(node.operands);
    if (node.op == Op::kJoin || node.op == Op::kCellCast) return Join(node, *node.type, operands);
    if (AreOneCell(operands)) return operands[0];
    const std::vector<Ball> balls = ToBalls(operands, node.operands);
    if (node.op == Op::kReduce) return Reduce(balls[0], node.Get<Reduction>());
    return rules_.Move(graph_.Add(node, *node.type), balls, Repeats(graph_, graph_[id]));
  }

  // The epilogue is taken apart again, so that each part has one rule.
  Estimate OfContraction(const Node& node, const std::optional<RoughPlan>& plan) {
    const auto& contraction = node.Get<Contraction>();
    const auto factors = absl::MakeConstSpan(node.operands).first(contraction.factors);
    Estimate value = plan ? RoughProduct(node, *plan) : Contract(node, Of(factors));
    if (contraction.then && !(plan && plan->rough.then)) {
      value = Reduce(std::get<Ball>(value), *contraction.then);
    }
    std::vector<Estimate> operands = {value};
    Formula lambda(graph_, AddArgument(graph_, 0));
    if (node.operands.size() > factors.size()) {
      operands.emplace_back(Ball{node.operands.back()});
      lambda = lambda + Formula(graph_, AddArgument(graph_, 1));
      if (node.type->cell_type() == CellType::kFloat) lambda = Apply(ScalarOp::kToFloat, lambda);
    }
    if (contraction.activation) lambda = Apply(*contraction.activation, lambda);
    if (operands.size() == 1 && !contraction.activation) return value;
    return Join({.op = Op::kJoin, .body = lambda.In(graph_)}, *node.type, operands);
  }

  // Of what a contraction reduces.
  TensorType CellsType(const Node& node) const {
    const auto& contraction = node.Get<Contraction>();
    return JoinedType(graph_, absl::MakeConstSpan(node.operands).first(contraction.factors))
        .WithCellType(contraction.cell_type);
  }

  // Of what it gives before its epilogue.
  TensorType SumsType(const Node& node) const {
    const auto& contraction = node.Get<Contraction>();
    std::vector<Dimension> kept = CellsType(node).dimensions();
    std::erase_if(kept, [&](const Dimension& dimension) {
      return absl::c_linear_search(contraction.reduction.dimensions, dimension.name);
    });
    return *TensorType::Make(contraction.cell_type, std::move(kept));
  }

  Ball RoughProduct(const Node& node, const RoughPlan& plan) {
    const auto add = [&](Rough::Part part, const NodeIds& operands, const TensorType& type) {
      Rough rough = {part, plan.rough.reduced, plan.rough.in_bytes};
      if (part == Rough::kProduct) rough.then = plan.rough.then;
      return graph_.Add({.op = Op::kRough, .operands = operands, .detail = Detail::Of(rough)},
                        type);
    };
    const auto left = std::get<Ball>(Of(node.operands[plan.left]));
    const NodeId right = node.operands[1 - plan.left];
    NodeId rows = left.estimate;
    if (plan.rough.in_bytes) rows = add(Rough::kBytes, {rows}, graph_.type(rows));
    const NodeId columns = add(Rough::kColumns, {right}, graph_.type(right));
    const TensorType type = plan.rough.then ? *node.type : SumsType(node);
    return rules_.RoughProduct(add(Rough::kProduct, {rows, columns}, type), left);
  }

  Estimate Contract(const Node& node, const std::vector<Estimate>& factors) {
    const auto& whole = node.Get<Contraction>();
    const auto cells = [&] {
      return Join({.op = Op::kJoin, .body = node.body}, CellsType(node), factors);
    };
    if (AreOneCell(factors)) return cells();

    Node sums = {
        .op = Op::kContraction,
        .body = node.body,
        .detail = Detail::Of(Contraction{whole.reduction, whole.cell_type, whole.factors})};
    const std::vector<Ball> balls = ToBalls(factors, sums.operands);
    const NodeId estimate = graph_.Add(std::move(sums), SumsType(node));
    const auto is_in_both = [&](const std::string& name) {
      return graph_.type(node.operands[0]).Find(name) != nullptr &&
             graph_.type(node.operands[1]).Find(name) != nullptr;
    };
    if (IsSumOfProducts(graph_, node) && absl::c_all_of(whole.reduction.dimensions, is_in_both)) {
      if (balls[1].is_exact()) return rules_.Product(estimate, balls[0], balls[1].estimate);
      if (balls[0].is_exact()) return rules_.Product(estimate, balls[1], balls[0].estimate);
    }
    return rules_.Reduce(estimate, whole.reduction, std::get<Ball>(cells()));
  }

  Graph& graph_;
  ScreenOptions options_;
  Watch watch_;
  BallRules rules_{graph_, watch_};
  absl::flat_hash_map<NodeId, Estimate> estimates_;
};

}  // namespace

std::optional<ScoreBounds> AddScreen(Graph& graph, NodeId score, const ScreenOptions& options) {
  return BoundWriter(graph, options).Bound(score);
}

}  // namespace rankex
