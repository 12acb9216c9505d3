#include "optimizer/integer_products.h"

#include <algorithm>

#include "optimizer/fused.h"
#include "optimizer/renamed.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// A longer sum of products of bytes may overflow.
constexpr size_t kLongestSum = 1 << 15;
// With fewer columns most of a panel is wasted.
constexpr size_t kFewestColumns = 4;

struct Factor {
  NodeId bytes;
  NodeId zero;
};

std::optional<Factor> AsFactor(Graph& graph, NodeId id, const std::vector<std::string>& reduced) {
  const Renamed whole(graph, id);
  const bool is_centred = whole.Is(ScalarOp::kSubtract);
  const Renamed wide = is_centred ? whole.Operand(0) : whole;
  if (wide.node().op != Op::kCellCast || wide.node().type->cell_type() != CellType::kDouble ||
      graph.type(wide.node().operands[0]).cell_type() != CellType::kInt8 ||
      wide.names().size() != whole.names().size()) {
    return std::nullopt;
  }
  const Factor factor = {wide.Operand(0).View(graph),
                         is_centred ? whole.Operand(1).View(graph) : graph.AddNumber(0)};
  const bool fits = std::ranges::all_of(reduced, [&](const std::string& name) {
    return graph.type(factor.bytes).Find(name) && !graph.type(factor.zero).Find(name);
  });
  return fits ? std::optional(factor) : std::nullopt;
}

// kNoNode if it is no such product.
NodeId Recognize(Graph& graph, const Node& node) {
  if (!IsSumOfProducts(graph, node) || !node.is_closed() ||
      !JoinedType(graph, node.operands).is_dense()) {
    return kNoNode;
  }
  const std::vector<std::string>& reduced = node.Get<Contraction>().reduction.dimensions;
  std::optional<Factor> a = AsFactor(graph, node.operands[0], reduced);
  std::optional<Factor> b = a ? AsFactor(graph, node.operands[1], reduced) : std::nullopt;
  if (!a || !b) return kNoNode;
  const auto stage = [&](const Factor& x) { return graph[x.bytes].stage | graph[x.zero].stage; };
  if (VariesByDocument(stage(*b)) || (stage(*a) == Stage::kConstant && stage(*b) != stage(*a)))
    std::swap(a, b);
  size_t depth = 1;
  size_t columns = 1;
  for (const auto& [name, size] : graph.type(b->bytes).dimensions()) {
    const bool is_kept = node.type->Find(name) != nullptr;
    if (is_kept && graph.type(a->bytes).Find(name)) return kNoNode;
    (is_kept ? columns : depth) *= size;
  }
  if (VariesByDocument(stage(*b)) || depth > kLongestSum || columns < kFewestColumns)
    return kNoNode;
  return graph.Add({.op = Op::kIntegerProduct, .operands = {a->bytes, a->zero, b->bytes, b->zero}},
                   *node.type);
}

}  // namespace

Graph RecognizeIntegerProducts(Graph graph, Report& report) {
  const Uses uses(graph);
  Rewrite(graph, [&](NodeId original, NodeId id) {
    const Node& node = graph[id];
    if (node.op == Op::kCellCast && node.type->cell_type() == CellType::kFloat &&
        graph[node.operands[0]].op == Op::kIntegerProduct &&
        uses[graph[original].operands[0]] == 1) {
      return graph.Add(graph[node.operands[0]], *node.type);
    }
    const NodeId product = Recognize(graph, node);
    if (product == kNoNode) return id;
    report.Count("Integer products");
    return product;
  });
  return graph;
}

}  // namespace rankex
