// From the typed graph back to syntax.

#ifndef RANKEX_EXPRESSION_UNBIND_H_
#define RANKEX_EXPRESSION_UNBIND_H_

#include <string>
#include <vector>

#include "expression/graph.h"
#include "expression/module.h"

namespace rankex {

// An expression that binds to the same node again, given the same inputs and `shared`. Closed
// subexpressions that are used more than once become functions of `shared`, so the text grows with
// the graph and not with the paths through it. The optimizer must not have touched the node.
Expr Unbind(const Graph& graph, NodeId node, Module& shared);

// A cell lambda's body as text, with `names` for its arguments.
std::string PrintLambda(const Graph& graph, NodeId body, const std::vector<std::string>& names);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_UNBIND_H_
