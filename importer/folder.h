// An imported model as files that a person can read and Vespa can deploy:
//
//   NAME.profile        a rank profile with the model's functions
//   constants/W.tbf     each constant, in Vespa's binary form
//   manifest.json       the ports and checks, which the language cannot say

#ifndef RANKEX_IMPORTER_FOLDER_H_
#define RANKEX_IMPORTER_FOLDER_H_

#include <string>
#include <vector>

#include "importer/import.h"

namespace rankex {

// Writes all of it or nothing. `folder` must be new, empty, or hold only an earlier import.
absl::Status WriteModelFolder(const Model& model, const std::string& folder);

// What the profile alone does not do, and so is left to whoever deploys it to Vespa.
std::vector<std::string> NeedsBeyondVespa(const Model& model);

// As a row of the table of formats, whose file is the manifest.
bool IsManifest(absl::string_view bytes);
absl::StatusOr<Model> ImportModelFolder(const ModelFile& manifest, const ImportOptions& options);
absl::StatusOr<ModelSummary> InspectModelFolder(const ModelFile& manifest,
                                                const ImportOptions& options);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_FOLDER_H_
