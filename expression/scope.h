// The names that an expression sees besides those of its module: parameters and indexes.

#ifndef RANKEX_EXPRESSION_SCOPE_H_
#define RANKEX_EXPRESSION_SCOPE_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "expression/graph.h"
#include "expression/syntax.h"

namespace rankex {

struct Binding {
  // kNoNode for an argument that is bound only where it is used, from its spelling.
  NodeId value = kNoNode;
  // What was passed, if that was a name, a feature or a literal. It needs no scope.
  Expr spelling;
  // A variable outside the lambda that this scope is in.
  bool hidden = false;
};

struct Scope {
  std::vector<std::pair<std::string, Binding>> bindings;
  int depth = 0;              // Generators and lambdas around it.
  bool in_composite = false;  // A composite's definition cannot see the user's functions.

  // The latest binding of the name, or null.
  const Binding* Find(absl::string_view name) const;
};

using ScopePtr = std::shared_ptr<const Scope>;

ScopePtr EnterLambda(const Scope& outer, const std::vector<std::string>& parameters,
                     const NodeIds& variables, const Graph& graph);

// An argument may hold the index of a generator in the caller. A dimension of the same name here
// would capture it, so such a one gets a fresh name, and `restore` the renaming that undoes that.
ScopePtr EnterGenerator(const Scope& outer, const TensorType& type, Graph& graph,
                        Renaming& restore);

// Replaces parameters by their spellings in a name or in a feature's arguments.
Expr Substitute(const Expr& expression, const Scope& scope);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_SCOPE_H_
