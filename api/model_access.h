// What lies behind a Model and its arrays.

#ifndef RANKEX_API_MODEL_ACCESS_H_
#define RANKEX_API_MODEL_ACCESS_H_

#include "api/access.h"
#include "api/model_runner.h"
#include "api/row_check.h"
#include "importer/import.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Model::Impl {
  // Makes `runner` the one for these outputs, unless it is.
  absl::Status Compile(const std::vector<std::string>& names);

  rankex::Model model;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<std::string> output_names;
  RunnerOptions runner_options;

  std::mutex mutex;
  std::optional<ModelRunner> runner;
  std::optional<RowCheck> row_check;
};

ImportOptions ToImportOptions(const ModelOptions& options);
absl::StatusOr<NdArray> ToNdArray(const Array& array);
Array ToArray(NdArray array);

#pragma GCC visibility pop

}  // namespace rankex::api

#endif  // RANKEX_API_MODEL_ACCESS_H_
