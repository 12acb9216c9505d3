#include "optimizer/screen/formula.h"

#include <algorithm>

#include "expression/operations.h"

namespace rankex {

Formula::Formula(Graph& graph, NodeId scalar) {
  if (graph[scalar].op == Op::kNumber) {
    number_ = graph[scalar].number;
    return;
  }
  graph_ = &graph;
  id_ = scalar;
}

Formula Apply(ScalarOp op, Formula a, Formula b) {
  Graph* graph = a.is_number() ? b.graph_ : a.graph_;
  if (graph == nullptr) return Info(op).evaluate(a.number_, b.number_);
  NodeIds operands = {a.In(*graph)};
  if (Info(op).arity == 2) operands.push_back(b.In(*graph));
  return {*graph, *AddApply(*graph, op, operands)};
}

Formula operator+(Formula a, Formula b) {
  if (a == 0) return b;
  return b == 0 ? a : Apply(ScalarOp::kAdd, a, b);
}

Formula operator-(Formula a, Formula b) { return b == 0 ? a : Apply(ScalarOp::kSubtract, a, b); }

Formula operator*(Formula a, Formula b) {
  if (a == 0 || b == 1) return a;
  return b == 0 || a == 1 ? b : Apply(ScalarOp::kMultiply, a, b);
}

void Watch::Add(Formula size) {
  if (sizes_.empty() || sizes_.back() != size) sizes_.push_back(size);
}

NodeId Watch::Taint(Graph& graph) const {
  // By stage, so that the query's sizes are added once.
  Formula totals[static_cast<size_t>(Stage::kPair) + 1];
  for (const Formula& size : sizes_) {
    Formula& total = totals[static_cast<size_t>(graph[size.In(graph)].stage)];
    total = total + size;
  }
  const auto [constant, document, query, pair] = totals;
  const Formula overflowing = (pair + document + (query + constant)) * (0x1p1023 / kHuge * 2);
  return Apply(ScalarOp::kMultiply, overflowing, 0).In(graph);
}

}  // namespace rankex
