#include "optimizer/screen/paths.h"

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_set.h"
#include "optimizer/fused.h"
#include "optimizer/screen/ball.h"

namespace rankex {
namespace {

// Below these, rounding a row costs about as much as it saves.
constexpr size_t kShallowest = 32;
constexpr size_t kFewestColumns = 16;
constexpr size_t kFewestProducts = 2048;  // For each row.
constexpr size_t kFewestBytes = 64;
// Each exact part of a lambda on tensors is measured on its own.
constexpr size_t kLongestTensorLambda = 256;

bool IsExtreme(Aggregator aggregator) {
  return aggregator == Aggregator::kMax || aggregator == Aggregator::kMin;
}

bool HasRule(Aggregator aggregator) {
  return IsExtreme(aggregator) || aggregator == Aggregator::kSum || aggregator == Aggregator::kAvg;
}

// The positions of the arguments that must be exact; nothing if the lambda has no bounds even so.
std::optional<absl::flat_hash_set<size_t>> ExactArguments(const Graph& graph, NodeId lambda,
                                                          bool on_one_cell) {
  const auto takes = on_one_cell ? TakesInterval : TakesBall;
  const std::vector<NodeId> steps = graph.Reachable({lambda});
  if (!on_one_cell && steps.size() > kLongestTensorLambda) return std::nullopt;
  absl::flat_hash_set<NodeId> exact;
  absl::flat_hash_set<size_t> arguments;
  for (auto id = steps.rbegin(); id != steps.rend(); ++id) {
    const Node& step = graph[*id];
    const bool is_exact = exact.contains(*id);
    if (IsApproximated(step) && (is_exact || !takes(step, 0))) return std::nullopt;
    if (is_exact && step.op == Op::kArgument) arguments.insert(static_cast<size_t>(step.number));
    for (size_t i = 0; i < step.operands.size(); ++i) {
      if (is_exact || !takes(step, i)) exact.insert(step.operands[i]);
    }
  }
  return arguments;
}

bool HasRule(const Node& node) {
  if (!node.is_closed() || node.type->cell_type() == CellType::kInt8) return false;
  switch (node.op) {
    case Op::kJoin:
    case Op::kCellCast:
    case Op::kRename:
    case Op::kView:
    case Op::kConcat:
      return true;
    case Op::kPeek:
      return node.operands.size() == 1;
    case Op::kReduce:
      return HasRule(node.Get<Reduction>().aggregator);
    case Op::kContraction: {
      const auto& contraction = node.Get<Contraction>();
      const Node activation = {.op = Op::kApply,
                               .scalar_op = contraction.activation.value_or(ScalarOp::kRelu)};
      return HasRule(contraction.reduction.aggregator) &&
             contraction.cell_type <= CellType::kFloat &&
             (IsOneCell(*node.type) ? TakesInterval : TakesBall)(activation, 0);
    }
    default:
      return false;
  }
}

// Whether each operand of a node that has a rule may be an estimate.
std::vector<bool> Takes(const Graph& graph, const Node& node) {
  const size_t count =
      node.op == Op::kContraction ? node.Get<Contraction>().factors : node.operands.size();
  const auto is_one_cell = [&](NodeId id) { return IsOneCell(graph.type(id)); };
  const bool on_one_cell = IsOneCell(*node.type) && absl::c_all_of(node.operands, is_one_cell);
  std::optional<absl::flat_hash_set<size_t>> exact = absl::flat_hash_set<size_t>();
  if (node.has_cell_lambda()) exact = ExactArguments(graph, node.body, on_one_cell);
  std::vector<bool> takes(node.operands.size());
  for (size_t i = 0; exact && i < count; ++i) {
    takes[i] = !exact->contains(i) && (on_one_cell || !is_one_cell(node.operands[i]));
  }
  return takes;
}

}  // namespace

std::vector<bool> FindBoundable(const Graph& graph, NodeId score) {
  std::vector<bool> boundable(graph.size(), true);
  const std::vector<NodeId> ids = graph.Reachable({score});
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Node& node = graph[*id];
    if (!HasRule(node)) boundable[*id] = false;
    if (node.body != kNoNode) boundable[node.body] = false;
    const std::vector<bool> takes =
        boundable[*id] ? Takes(graph, node) : std::vector<bool>(node.operands.size());
    for (size_t i = 0; i < takes.size(); ++i) {
      if (!takes[i]) boundable[node.operands[i]] = false;
    }
  }
  return boundable;
}

std::optional<RoughPlan> PlanRough(const Graph& graph, const Node& node,
                                   const ScreenOptions& options) {
  if (!IsSumOfProducts(graph, node)) return std::nullopt;
  const auto& contraction = node.Get<Contraction>();
  RoughPlan plan = {VariesByDocument(graph[node.operands[0]].stage) ? 0U : 1U,
                    {.reduced = contraction.reduction.dimensions}};
  const Node& left = graph[node.operands[plan.left]];
  const Node& right = graph[node.operands[1 - plan.left]];
  if (!VariesByDocument(left.stage) || VariesByDocument(right.stage)) return std::nullopt;

  size_t depth = 1;
  for (const std::string& name : plan.rough.reduced) {
    const Dimension* own = left.type->Find(name);
    const Dimension* other = right.type->Find(name);
    if (own == nullptr || other == nullptr || *own != *other || own->is_mapped())
      return std::nullopt;
    depth *= own->size;
  }
  for (const Dimension& dimension : left.type->dimensions()) {
    const bool is_kept = !absl::c_linear_search(plan.rough.reduced, dimension.name);
    const Dimension* other = right.type->Find(dimension.name);
    if (is_kept && other != nullptr && (dimension.size != 1 || other->size != 1))
      return std::nullopt;
  }
  const bool has_one_row = left.type->subspace_size() == depth;
  if (depth < kShallowest || depth > kDeepestRoughProduct) return std::nullopt;

  // A vector's product waits for memory, and so gains only from bytes that were made beforehand.
  const size_t columns = right.type->subspace_size() / depth;
  if (right.type->is_dense() && columns == 1) {
    plan.rough.in_bytes = true;
    const bool gains = options.is_prepared && node.stage == Stage::kPair &&
                       left.stage == Stage::kDocument && left.type->is_dense() &&
                       left.type->cell_type() != CellType::kInt8 && depth >= kFewestBytes;
    return gains ? std::optional(plan) : std::nullopt;
  }
  const bool is_large = right.type->is_dense()
                            ? columns >= kFewestColumns && columns * depth >= kFewestProducts
                            : has_one_row;
  if (!options.has_matrices || !is_large || left.op == Op::kUnpackBits ||
      (options.is_prepared && node.stage == Stage::kDocument && node.type->is_dense())) {
    return std::nullopt;
  }
  const auto is_left = [&](const std::string& name) { return left.type->Find(name) != nullptr; };
  if (contraction.then && IsExtreme(contraction.then->aggregator) && !right.type->is_dense() &&
      absl::c_all_of(contraction.then->dimensions, is_left)) {
    plan.rough.then = contraction.then;
  }
  return plan;
}

}  // namespace rankex
