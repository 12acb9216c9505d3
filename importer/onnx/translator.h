// Walks ONNX graphs, and hands each node that is needed to its operation's translation.

#ifndef RANKEX_IMPORTER_ONNX_TRANSLATOR_H_
#define RANKEX_IMPORTER_ONNX_TRANSLATOR_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "importer/onnx/call.h"

namespace rankex::onnx {

using Names = std::vector<std::string>;

// What it takes to compute some values of a graph.
struct Schedule {
  std::vector<const Node*> nodes;            // Producers first.
  absl::flat_hash_set<std::string> sources;  // The names read that none of them makes.
};

// Does not look behind the `given` names. Refuses a cycle.
Schedule MakeSchedule(const Graph& graph, const Names& wanted,
                      const absl::flat_hash_set<std::string>& given = {});

// The `wanted` values of the file's main graph. `given` has those of its inputs that are needed.
Values Translate(const File& file, const ImportOptions& options, array::Builder& builder,
                 absl::flat_hash_map<std::string, Value> given, const Names& wanted);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_TRANSLATOR_H_
