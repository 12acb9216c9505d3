// The readers that give an ensemble.

#ifndef RANKEX_IMPORTER_TREES_LIBRARIES_H_
#define RANKEX_IMPORTER_TREES_LIBRARIES_H_

#include <cstdint>

#include "importer/import.h"
#include "importer/trees/ensemble.h"

namespace rankex {

enum class TreeLibrary : uint8_t { kXgboost, kLightgbm, kCatboost, kYdf, kLtr };

// Whether a file that starts with these bytes is meant for the library's reader.
bool IsOfLibrary(TreeLibrary library, absl::string_view bytes);

// For "m.ubj", a file "m-features.txt" beside it names the features, one on each line. LightGBM and
// Yggdrasil always store the names, and so take no such file.
absl::StatusOr<trees::Ensemble> ReadEnsemble(TreeLibrary library, const ModelFile& file,
                                             const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_TREES_LIBRARIES_H_
