// A model that remembers where it came from, so that it can take a batch of any size.

#ifndef RANKEX_MODEL_LOADED_MODEL_H_
#define RANKEX_MODEL_LOADED_MODEL_H_

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "importer/import.h"
#include "model/model_runner.h"

namespace rankex {

// Serves one caller at a time.
class LoadedModel {
 public:
  static absl::StatusOr<LoadedModel> Load(std::string path, ImportOptions options,
                                          RunnerOptions runner_options);

  const std::string& path() const { return path_; }
  const Model& model() const { return model_; }
  // The same with `mixes_rows` worked out, which reads the model's files again the first time.
  const Model& Analyzed();
  RunnerOptions& runner_options() { return runner_options_; }

  // Does now what the first Run() for these outputs would.
  absl::Status Prepare(const std::vector<std::string>& outputs);

  // The rows of an open batch are scored one by one where they are proven not to affect each other.
  // Any other graph is imported again for the whole batch. No outputs means all of them.
  absl::StatusOr<NamedArrays> Run(const NamedArrays& inputs,
                                  const std::vector<std::string>& outputs);

 private:
  int64_t CountRows(const NamedArrays& inputs) const;
  bool NeedsWholeBatch(const std::vector<std::string>& outputs);
  // The inputs that hold ids beyond 2^53.
  std::set<std::string> FindWide(const NamedArrays& inputs) const;
  // Makes `runner_` the one for these outputs, this size of the batch and these wide inputs, unless
  // it is.
  absl::Status Compile(const std::vector<std::string>& outputs, int64_t rows,
                       const std::set<std::string>& wide = {});

  std::string path_;
  std::filesystem::file_time_type changed_;
  ImportOptions options_;
  RunnerOptions runner_options_;
  Model model_;
  bool is_analyzed_ = false;
  std::optional<ModelRunner> runner_;
  std::vector<std::string> runner_outputs_;
  int64_t runner_rows_ = 1;
  std::set<std::string> runner_wide_;
};

}  // namespace rankex

#endif  // RANKEX_MODEL_LOADED_MODEL_H_
