// Reads XGBoost's saved models (JSON and UBJSON) and its JSON dumps.

#ifndef RANKEX_IMPORTER_XGBOOST_READER_H_
#define RANKEX_IMPORTER_XGBOOST_READER_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/trees/document.h"
#include "importer/trees/ensemble.h"

namespace rankex::xgboost {

// Whether a file that starts with these bytes is meant for this reader.
bool Recognizes(absl::string_view start);

// `bytes` are the contents of the file at `path`. For "m.ubj", a file "m-features.txt" beside it
// gives the features' names, one on each line.
absl::StatusOr<trees::Ensemble> Read(absl::string_view bytes, const std::string& path);

// The two kinds of file.
absl::StatusOr<trees::Ensemble> ReadSavedModel(trees::Value root);
absl::StatusOr<trees::Ensemble> ReadDump(trees::Value root);

// A feature that the file only numbers.
trees::TreeFeature NumberedFeature(size_t column);

}  // namespace rankex::xgboost

#endif  // RANKEX_IMPORTER_XGBOOST_READER_H_
