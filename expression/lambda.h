// Cell lambdas: scalar expressions over numbered arguments.

#ifndef RANKEX_EXPRESSION_LAMBDA_H_
#define RANKEX_EXPRESSION_LAMBDA_H_

#include <vector>

#include "expression/graph.h"

namespace rankex {

// The body with each argument replaced by the scalar node at its position.
NodeId Instantiate(Graph& graph, NodeId body, absl::Span<const NodeId> arguments);

// Evaluates a lambda one cell at a time.
class ScalarLambda {
 public:
  ScalarLambda(const Graph& graph, NodeId body);

  double operator()(absl::Span<const double> arguments);

 private:
  struct Step {
    const Node* node;
    size_t operands[3];
  };

  std::vector<Step> steps_;
  std::vector<double> values_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_LAMBDA_H_
