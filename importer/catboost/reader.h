// Reads CatBoost's models: .cbm and JSON.

#ifndef RANKEX_IMPORTER_CATBOOST_READER_H_
#define RANKEX_IMPORTER_CATBOOST_READER_H_

#include "base/limits.h"
#include "importer/model_file.h"
#include "importer/trees/ensemble.h"

namespace rankex::catboost {

// Whether a file that starts with these bytes is meant for this reader.
bool Recognizes(absl::string_view start);

absl::StatusOr<trees::Ensemble> Read(const ModelFile& file, const Limits& limits);

}  // namespace rankex::catboost

#endif  // RANKEX_IMPORTER_CATBOOST_READER_H_
