// Evaluates an imported model on arrays, as the library that trained it would:
//
//   RANKEX_ASSIGN_OR_RETURN(ModelRunner runner, ModelRunner::Create(model, {"y"}));
//   RANKEX_ASSIGN_OR_RETURN(const std::vector<NdArray> y, runner.Run({{"x", x}}));

#ifndef RANKEX_MODEL_MODEL_RUNNER_H_
#define RANKEX_MODEL_MODEL_RUNNER_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "eval/program.h"
#include "importer/model.h"

namespace rankex {

using NamedArrays = std::map<std::string, NdArray>;

struct RunnerOptions {
  CompileOptions compile;
  Limits limits;
  int threads = 1;
  // Uses the reference evaluator instead of compiling.
  bool reference = false;
};

// Serves one caller at a time.
class ModelRunner {
 public:
  // No outputs means all of them.
  static absl::StatusOr<ModelRunner> Create(const Model& model,
                                            std::vector<std::string> outputs = {},
                                            const RunnerOptions& options = {});
  ModelRunner(ModelRunner&&) noexcept;
  ModelRunner& operator=(ModelRunner&&) noexcept;
  ~ModelRunner();

  const std::vector<std::string>& outputs() const;

  // One array for each of outputs(). Numbers of another type are converted if they fit. Inputs with
  // an open batch may have any one number of rows. Fails if one of the model's checks does.
  absl::StatusOr<std::vector<NdArray>> Run(const NamedArrays& inputs);

 private:
  struct State;
  explicit ModelRunner(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace rankex

#endif  // RANKEX_MODEL_MODEL_RUNNER_H_
