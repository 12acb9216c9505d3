// ONNX's row in the table of formats.

#ifndef RANKEX_IMPORTER_ONNX_IMPORT_H_
#define RANKEX_IMPORTER_ONNX_IMPORT_H_

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "importer/import.h"

namespace rankex::onnx {

bool Matches(absl::string_view bytes);
absl::StatusOr<Model> Import(const ModelFile& file, const ImportOptions& options);
absl::StatusOr<ModelSummary> Inspect(const ModelFile& file, const ImportOptions& options);

}  // namespace rankex::onnx

#endif  // RANKEX_IMPORTER_ONNX_IMPORT_H_
