#include "optimizer/fuse_epilogues.h"

#include <algorithm>

#include "optimizer/fused.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// Each returns the product with `user` as its epilogue, or kNoNode.

NodeId WithBias(Graph& graph, Node product, const Node& user, NodeId bias) {
  const auto& contraction = product.Get<Contraction>();
  if (user.op != Op::kJoin || !IsCommuting(graph, user.body, ScalarOp::kAdd) ||
      product.operands.size() > contraction.factors || contraction.activation ||
      user.type != product.type || !user.type->is_dense() || user.stage != product.stage ||
      user.indexes != product.indexes || graph.type(bias).cell_type() != contraction.cell_type) {
    return kNoNode;
  }
  product.operands.push_back(bias);
  return graph.Add(std::move(product), *user.type);
}

NodeId WithActivation(Graph& graph, Node product, const Node& user) {
  Contraction contraction = product.Get<Contraction>();
  if (user.op != Op::kJoin || user.operands.size() != 1 || user.type != product.type ||
      !user.type->is_dense() || contraction.activation) {
    return kNoNode;
  }
  const Node& body = graph[user.body];
  if (body.op != Op::kApply || graph[body.operands[0]].op != Op::kArgument) return kNoNode;
  const Node& last = graph[body.operands.back()];
  if (body.operands.size() == 1) {
    contraction.activation = body.scalar_op;
  } else if (body.scalar_op == ScalarOp::kMax && last.op == Op::kNumber &&
             std::bit_cast<uint64_t>(last.number) == 0) {
    contraction.activation = ScalarOp::kRelu;
  } else {
    return kNoNode;
  }
  product.detail = Detail::Of(std::move(contraction));
  return graph.Add(std::move(product), *user.type);
}

NodeId WithReduction(Graph& graph, Node product, const Node& user) {
  if (user.op != Op::kReduce) return kNoNode;
  const auto& then = user.Get<Reduction>();
  const auto mapped = [&](const std::string& name) {
    return product.type->Find(name)->is_mapped();
  };
  if (!std::all_of(then.dimensions.begin(), then.dimensions.end(), mapped) ||
      (then.aggregator != Aggregator::kMax && then.aggregator != Aggregator::kMin &&
       then.aggregator != Aggregator::kSum)) {
    return kNoNode;
  }
  Contraction contraction = product.Get<Contraction>();
  contraction.then = then;
  product.detail = Detail::Of(std::move(contraction));
  return graph.Add(std::move(product), *user.type);
}

}  // namespace

Graph FuseEpilogues(Graph graph, Report& report) {
  const Uses uses(graph);
  Rewrite(graph, [&](NodeId original, NodeId id) {
    const Node& user = graph[id];
    for (size_t i = 0; i < user.operands.size() && user.operands.size() <= 2; ++i) {
      const Node& product = graph[user.operands[i]];
      if (uses[graph[original].operands[i]] > 1 || !IsSumOfProducts(graph, product) ||
          product.Get<Contraction>().then ||
          product.Get<Contraction>().cell_type != product.type->cell_type()) {
        continue;
      }
      const std::pair<NodeId, absl::string_view> attempts[] = {
          {WithBias(graph, product, user, user.operands[user.operands.size() - 1 - i]),
           "Fused biases"},
          {WithActivation(graph, product, user), "Fused activations"},
          {WithReduction(graph, product, user), "Fused reductions after products"}};
      for (const auto& [fused, metric] : attempts) {
        if (fused == kNoNode) continue;
        report.Count(metric);
        return fused;
      }
    }
    return id;
  });
  return graph;
}

}  // namespace rankex
