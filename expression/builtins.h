// The functions that the language defines, as the binder needs to know them.

#ifndef RANKEX_EXPRESSION_BUILTINS_H_
#define RANKEX_EXPRESSION_BUILTINS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "expression/graph.h"
#include "expression/syntax.h"

namespace rankex {

// A call whose values and lambdas have been bound.
struct BuiltinCall {
  Graph& graph;
  const SyntaxNode& syntax;
  NodeIds values;                  // Values and lambda bodies, in order.
  std::vector<std::string> names;  // Dimensions and keywords, in order.

  const TensorType& type(size_t value) const { return graph.type(values[value]); }
};

struct Builtin {
  absl::string_view name;
  // A letter for each argument: `v` a value, `n` a name, `l` a name or a list of names, `t` a
  // type, `1` or `2` a cell lambda with that many parameters, `s` a lambda over the first value's
  // subspaces. Those after `|` may be left out, and `*` repeats the one before it.
  absl::string_view arguments;
  absl::string_view usage;

  // A primitive adds its node. A composite gives its definition, in which Value(i) stands for
  // values[i]. Scalar functions have neither, and are found by their ScalarOp.
  absl::StatusOr<NodeId> (*add)(const BuiltinCall&) = nullptr;
  absl::StatusOr<Expr> (*expand)(const BuiltinCall&) = nullptr;

  bool Takes(size_t count) const;
  char Role(size_t argument) const;
};

// Null if there is none.
const Builtin* FindBuiltin(absl::string_view name);
std::vector<std::string> BuiltinNames();

absl::Span<const Builtin> Composites();
// The name by which a composite's definition reads one of the call's values.
std::string ValueName(size_t position);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_BUILTINS_H_
