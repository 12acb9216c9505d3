// Imports Keras 2 and 3 models from what model.save() writes.

#ifndef RANKEX_IMPORTER_KERAS_IMPORT_H_
#define RANKEX_IMPORTER_KERAS_IMPORT_H_

#include "importer/import.h"

namespace rankex::keras {

// Whether a file starts like an archive, an HDF5 file or the config.json of a model's folder.
bool Matches(absl::string_view bytes);
absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_IMPORT_H_
