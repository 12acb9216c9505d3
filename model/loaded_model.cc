#include "model/loaded_model.h"

#include <algorithm>

#include "base/status.h"
#include "importer/row_independence.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

// Of a file, or of any file within a folder.
fs::file_time_type LastChange(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return fs::last_write_time(path, error);
  auto last = fs::file_time_type::min();
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->is_regular_file(error)) last = std::max(last, entry->last_write_time(error));
  }
  return last;
}

}  // namespace

absl::StatusOr<LoadedModel> LoadedModel::Load(std::string path, ImportOptions options,
                                              RunnerOptions runner_options) {
  LoadedModel loaded;
  RANKEX_ASSIGN_OR_RETURN(loaded.model_, ImportModel(path, options));
  if (loaded.model_.is_graph) loaded.changed_ = LastChange(path);
  loaded.path_ = std::move(path);
  loaded.options_ = std::move(options);
  loaded.runner_options_ = std::move(runner_options);
  return loaded;
}

const Model& LoadedModel::Analyzed() {
  if (model_.is_graph && !std::exchange(is_analyzed_, true)) MarkMixedRows(path_, options_, model_);
  return model_;
}

absl::Status LoadedModel::Prepare(const std::vector<std::string>& outputs) {
  Analyzed();
  return Compile(outputs, 1);
}

int64_t LoadedModel::CountRows(const NamedArrays& inputs) const {
  for (const auto& [name, array] : inputs) {
    const Port* port = FindPort(model_.inputs, name);
    if (port != nullptr && port->open_batch && !array.shape.empty()) return array.shape[0];
  }
  return 1;
}

bool LoadedModel::NeedsWholeBatch(const std::vector<std::string>& outputs) {
  return model_.is_graph && std::ranges::any_of(Analyzed().outputs, [&](const Port& port) {
           const auto is_it = [&](const std::string& name) { return FindPort({&port, 1}, name); };
           const bool is_wanted = outputs.empty() || std::ranges::any_of(outputs, is_it);
           return is_wanted && (port.mixes_rows || !port.has_rows());
         });
}

absl::Status LoadedModel::Compile(const std::vector<std::string>& outputs, int64_t rows) {
  if (runner_ && runner_outputs_ == outputs && runner_rows_ == rows) return absl::OkStatus();
  std::optional<Model> whole;
  if (rows != 1) {
    if (LastChange(path_) != changed_) {
      return Invalid(path_,
                     ": the rows of a batch may affect each other, so the model must be read ",
                     "again for ", rows, " of them, but it has changed since it was imported");
    }
    RANKEX_ASSIGN_OR_RETURN(whole, ImportModel(path_, WithRows(options_, model_, rows)));
  }
  RANKEX_ASSIGN_OR_RETURN(runner_,
                          ModelRunner::Create(whole ? *whole : model_, outputs, runner_options_));
  runner_outputs_ = outputs;
  runner_rows_ = rows;
  return absl::OkStatus();
}

absl::StatusOr<NamedArrays> LoadedModel::Run(const NamedArrays& inputs,
                                             const std::vector<std::string>& outputs) {
  const int64_t rows = CountRows(inputs);
  RANKEX_RETURN_IF_ERROR(Compile(outputs, rows > 1 && NeedsWholeBatch(outputs) ? rows : 1));
  RANKEX_ASSIGN_OR_RETURN(std::vector<NdArray> results, runner_->Run(inputs));
  NamedArrays named;
  for (size_t i = 0; i < results.size(); ++i) named[runner_->outputs()[i]] = std::move(results[i]);
  return named;
}

}  // namespace rankex
