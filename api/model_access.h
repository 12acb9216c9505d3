// What lies behind a Model and its arrays.

#ifndef RANKEX_API_MODEL_ACCESS_H_
#define RANKEX_API_MODEL_ACCESS_H_

#include "api/access.h"
#include "importer/import.h"
#include "model/loaded_model.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Model::Impl {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> output_names;

  std::mutex mutex;
  LoadedModel loaded;
};

ImportOptions ToImportOptions(const ModelOptions& options);
absl::StatusOr<NdArray> ToNdArray(const Array& array);
Array ToArray(NdArray array);

#pragma GCC visibility pop

}  // namespace rankex::api

#endif  // RANKEX_API_MODEL_ACCESS_H_
