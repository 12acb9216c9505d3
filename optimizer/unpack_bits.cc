#include "optimizer/unpack_bits.h"

#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// Equal expressions are one node, so the way to match a body is to build the one expected.
NodeId MatchGenerator(Graph& graph, NodeId id) {
  const Node& body = graph[graph[id].body];
  if (!IsApply(body, ScalarOp::kBit)) return id;
  const Node& byte = graph[body.operands[0]];
  if (byte.op != Op::kPeek) return id;
  const NodeId source = byte.operands[0];
  const TensorType& type = graph.type(id);
  std::vector<Dimension> packed = type.dimensions();
  if (packed.back().size % 8 != 0) return id;
  packed.back().size /= 8;
  if (!graph[source].indexes->empty() ||
      graph.type(source) != *TensorType::Make(CellType::kInt8, packed)) {
    return id;
  }

  std::vector<Coordinate> address;
  for (const Dimension& d : type.dimensions()) address.push_back({d.name, "", AddIndex(graph, d)});
  const NodeId index = address.back().computed;
  const NodeId eight = graph.AddNumber(8);
  address.back().computed = *AddApply(graph, ScalarOp::kDivide, {index, eight});
  const NodeId little = *AddApply(graph, ScalarOp::kModulo, {index, eight});
  const NodeId big = *AddApply(graph, ScalarOp::kSubtract, {graph.AddNumber(7), little});
  if (body.operands[0] != *AddPeek(graph, source, address) ||
      (body.operands[1] != little && body.operands[1] != big)) {
    return id;
  }
  const BitOrder order = body.operands[1] == big ? BitOrder::kBig : BitOrder::kLittle;
  return graph.Add({.op = Op::kUnpackBits, .operands = {source}, .detail = Detail::Of(order)},
                   type);
}

}  // namespace

Graph RecognizeBitUnpacking(Graph graph, Report& report) {
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) {
    const Node& node = graph[id];
    if (node.op == Op::kGenerate) {
      const NodeId unpacked = MatchGenerator(graph, id);
      if (unpacked != id) report.Count("Recognized bit unpacking");
      return unpacked;
    }
    if (node.op != Op::kMapSubspaces) return id;
    const Node& body = graph[node.body];
    if (body.op != Op::kUnpackBits || graph[body.operands[0]].op != Op::kSubspace) return id;
    return graph.Add({.op = Op::kUnpackBits, .operands = node.operands, .detail = body.detail},
                     *node.type);
  });
  return graph;
}

}  // namespace rankex
