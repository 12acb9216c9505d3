// The reference evaluator: slow, plain, and the definition of what each operation means. It
// computes in double and narrows each result to its cell type.

#ifndef RANKEX_EXPRESSION_REFERENCE_H_
#define RANKEX_EXPRESSION_REFERENCE_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "expression/graph.h"

namespace rankex {

using InputValues = absl::flat_hash_map<std::string, Tensor>;

// Fails unless the value has the input's type.
absl::Status CheckInput(const Input& input, const Tensor& value);

// The value given for an input, if there is one of the declared type.
absl::StatusOr<Tensor> FindInput(const InputValues& values, const Input& input);

// The value of a node that the optimizer has not touched. Fails if an input is missing or has
// another type than declared, or if a tensor outgrows the graph's limits.
absl::StatusOr<Tensor> EvaluateReference(const Graph& graph, NodeId node,
                                         const InputValues& inputs = {});

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_REFERENCE_H_
