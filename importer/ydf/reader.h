// Reads the boosted trees and random forests of Yggdrasil Decision Forests, which TensorFlow
// Decision Forests saves too.

#ifndef RANKEX_IMPORTER_YDF_READER_H_
#define RANKEX_IMPORTER_YDF_READER_H_

#include <string>
#include <vector>

#include "importer/import.h"
#include "importer/trees/ensemble.h"

namespace rankex::ydf {

// Whether a file that starts with these bytes is a model's header.pb, or all of a model.
bool Recognizes(absl::string_view start);

// The other files of a model lie beside its header, and start with the same prefix.
absl::StatusOr<trees::Ensemble> Read(const ModelFile& file, const ImportOptions& options);

enum class FeatureKind : uint8_t { kNumber, kBoolean, kCategory, kOther };

struct Forest {
  trees::Ensemble ensemble;
  std::vector<FeatureKind> kinds;  // Of each feature.
  // Of a classifier. With two, the ensemble predicts only the second.
  std::vector<std::string> classes;
};

// The one whose files are `prefix` + "header.pb" and so on, under the folder of the file `model`.
absl::StatusOr<Forest> ReadForest(const std::string& model, const std::string& prefix,
                                  const ImportOptions& options);

}  // namespace rankex::ydf

#endif  // RANKEX_IMPORTER_YDF_READER_H_
