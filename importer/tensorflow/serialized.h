// Turns serialized examples into the inputs that an imported model takes in their place.

#ifndef RANKEX_IMPORTER_TENSORFLOW_SERIALIZED_H_
#define RANKEX_IMPORTER_TENSORFLOW_SERIALIZED_H_

#include <map>
#include <string>

#include "importer/import.h"

namespace rankex::tensorflow {

// Whether the bytes start as those of a TFRecord file do.
bool IsTfRecords(absl::string_view bytes);
// The records as a vector of strings.
absl::StatusOr<NdArray> DecodeTfRecords(absl::string_view bytes);

// Replaces each of `inputs` that the model at `path` parses by its features, and gives those their
// shapes in `options`. Leaves all as it is for any other model.
absl::Status ParseSerializedInputs(const std::string& path, ImportOptions& options,
                                   std::map<std::string, NdArray>& inputs);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_SERIALIZED_H_
