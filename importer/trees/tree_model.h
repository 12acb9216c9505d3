// A tree model as `inspect`, `import` and `run` see it: the input `features` has a row for each
// document, with categories as their codes, and the output is `prediction`. Where the options give
// shapes to features by their names, each is an input of its own, with categories as their labels.

#ifndef RANKEX_IMPORTER_TREES_TREE_MODEL_H_
#define RANKEX_IMPORTER_TREES_TREE_MODEL_H_

#include "absl/status/statusor.h"
#include "importer/trees/libraries.h"

namespace rankex {

absl::StatusOr<Model> ImportTrees(TreeLibrary library, const ModelFile& file,
                                  const ImportOptions& options);
absl::StatusOr<ModelSummary> InspectTrees(TreeLibrary library, const ModelFile& file,
                                          const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TREES_TREE_MODEL_H_
