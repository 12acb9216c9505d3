// A tree model as `inspect`, `import` and `run` see it: the input `features` has a row for each
// document, with categories as their codes, and the output is `prediction`.

#ifndef RANKEX_IMPORTER_TREES_TREE_MODEL_H_
#define RANKEX_IMPORTER_TREES_TREE_MODEL_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/import.h"

namespace rankex {

bool IsXgboost(absl::string_view bytes);
absl::StatusOr<Model> ImportXgboost(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> InspectXgboost(const ModelFile& file, const ImportOptions& options);

bool IsLightgbm(absl::string_view bytes);
absl::StatusOr<Model> ImportLightgbm(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> InspectLightgbm(const ModelFile& file, const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TREES_TREE_MODEL_H_
