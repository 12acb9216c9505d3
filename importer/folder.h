// Reads a folder that WriteModel made, of any version.

#ifndef RANKEX_IMPORTER_FOLDER_H_
#define RANKEX_IMPORTER_FOLDER_H_

#include "importer/import.h"

namespace rankex {

// As a row of the table of formats, whose file is the manifest.
bool IsManifest(absl::string_view bytes);
absl::StatusOr<Model> ImportModelFolder(const ModelFile& manifest, const ImportOptions& options);
absl::StatusOr<ModelSummary> InspectModelFolder(const ModelFile& manifest,
                                                const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_FOLDER_H_
