// Puts an imported model into a graph, on top of nodes that the caller has for its inputs:
//
//   RANKEX_ASSIGN_OR_RETURN(const BoundModel bound, BindModel(graph, model, {"y"},
//       [&](const Port& input) { return binder.Bind(Name(input.identifier)); }));

#ifndef RANKEX_IMPORTER_BIND_MODEL_H_
#define RANKEX_IMPORTER_BIND_MODEL_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "expression/graph.h"
#include "importer/model.h"

namespace rankex {

struct BoundModel {
  // For each output asked for: its value, of the port's type, and a node or kNoNode for each of
  // the port's `lengths`.
  std::vector<NodeId> outputs;
  std::vector<std::vector<NodeId>> lengths;
  // A scalar for each of the model's checks.
  std::vector<NodeId> checks;
};

// The name of the scalar input, of the pair stage, that a model which draws random numbers adds to
// the graph. Its value is in [0, 1).
inline constexpr char kRandomInput[] = "random";

// A value fits an input if it has any cell type and any dense dimensions whose sizes, in order and
// leaving out those of 1, are the port's.
absl::Status CheckFits(const TensorType& given, const Port& port);

// `input` is called once for each input that is needed, and its node must fit. Mind that a port
// with a `transform` stands for the result of that transform.
absl::StatusOr<BoundModel> BindModel(Graph& graph, const Model& model,
                                     absl::Span<const std::string> outputs,
                                     absl::FunctionRef<absl::StatusOr<NodeId>(const Port&)> input);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_BIND_MODEL_H_
