#include "optimizer/fuse_contractions.h"

#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {

Graph FuseContractions(Graph graph, Report& report) {
  const Uses uses(graph);
  std::vector<uint32_t> reductions(graph.size());
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    if (graph[id].op == Op::kReduce) ++reductions[graph[id].operands[0]];
  }
  const NodeId a = AddArgument(graph, 0);
  const NodeId square = *AddApply(graph, ScalarOp::kMultiply, {a, a});
  const NodeId product = *AddApply(graph, ScalarOp::kMultiply, {a, AddArgument(graph, 1)});

  Rewrite(graph, [&](NodeId original, NodeId id) {
    const Node& reduce = graph[id];
    if (reduce.op != Op::kReduce) return id;
    const Node& join = graph[reduce.operands[0]];
    const NodeId joined = graph[original].operands[0];
    // A join that something else needs whole is built anyway.
    if (join.op != Op::kJoin || reductions[joined] < uses[joined]) return id;

    Node fused{.op = Op::kContraction, .body = join.body, .operands = join.operands};
    if (join.body == square && join.operands.size() == 1) {
      fused.body = product;
      fused.operands.push_back(join.operands[0]);
    }
    fused.detail = Detail::Of(
        Contraction{reduce.Get<Reduction>(), join.type->cell_type(), fused.operands.size()});
    report.Count("Replaced reduce->join");
    return graph.Add(std::move(fused), *reduce.type);
  });
  return graph;
}

}  // namespace rankex
