// A Hugging Face folder, known by its config.json, as a row of the table in importer/import.cc.

#ifndef RANKEX_IMPORTER_HUGGINGFACE_IMPORT_H_
#define RANKEX_IMPORTER_HUGGINGFACE_IMPORT_H_

#include "importer/import.h"

namespace rankex::huggingface {

bool Matches(absl::string_view bytes);
absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options);

}  // namespace rankex::huggingface

#endif  // RANKEX_IMPORTER_HUGGINGFACE_IMPORT_H_
