// Reads LightGBM's saved models (text) and its JSON dumps.

#ifndef RANKEX_IMPORTER_LIGHTGBM_READER_H_
#define RANKEX_IMPORTER_LIGHTGBM_READER_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/trees/ensemble.h"

namespace rankex::lightgbm {

// Whether a file that starts with this text is meant for this reader.
bool Recognizes(absl::string_view start);

absl::StatusOr<trees::Ensemble> Read(absl::string_view bytes);

}  // namespace rankex::lightgbm

#endif  // RANKEX_IMPORTER_LIGHTGBM_READER_H_
