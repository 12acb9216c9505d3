// Imports TensorFlow models as they were saved: SavedModels of TensorFlow 1 and 2, and graphs with
// or without a checkpoint. Only what the outputs need is looked at.

#ifndef RANKEX_IMPORTER_TENSORFLOW_TENSORFLOW_H_
#define RANKEX_IMPORTER_TENSORFLOW_TENSORFLOW_H_

#include <string>
#include <vector>

#include "importer/import.h"

namespace rankex::tensorflow {

// Whether a file starts like a SavedModel, a MetaGraphDef or a GraphDef, binary or text.
bool Matches(absl::string_view bytes);
absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options);

// The same for a graph that has been read already.
struct Graph;
absl::StatusOr<Model> ImportGraph(const Graph& graph, const ImportOptions& options);

struct OpFamily {
  std::string title;
  std::vector<std::string> ops;
};
std::vector<OpFamily> SupportedOps();

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_TENSORFLOW_H_
