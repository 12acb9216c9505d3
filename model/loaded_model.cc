#include "model/loaded_model.h"

#include <algorithm>
#include <cmath>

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

std::set<std::string> LoadedModel::FindWide(const NamedArrays& inputs) const {
  // Those that were wide before stay so, or batches would take turns at importing.
  std::set<std::string> wide = runner_wide_;
  for (const auto& [name, array] : inputs) {
    const Port* port = FindPort(model_.inputs, name);
    const bool holds_ids = array.type == DataType::kInt64 || array.type == DataType::kUint64;
    if (!model_.is_graph || port == nullptr || port->fixed_value || !holds_ids) continue;
    for (size_t i = 0, size = array.size(); i < size; ++i) {
      if (std::fabs(array.number(i)) >= kMaxExactInteger) wide.insert(port->name);
    }
  }
  return wide;
}

absl::Status LoadedModel::Compile(const std::vector<std::string>& outputs, int64_t rows,
                                  const std::set<std::string>& wide) {
  if (runner_ && runner_outputs_ == outputs && runner_rows_ == rows && runner_wide_ == wide)
    return absl::OkStatus();
  std::optional<Model> whole;
  if (rows != 1 || !wide.empty()) {
    if (LastChange(path_) != changed_) {
      return Invalid(path_, ": the model must be read again for ",
                     rows != 1 ? "rows that may affect each other" : "ids beyond 2^53",
                     ", but it has changed since it was imported");
    }
    ImportOptions options = rows != 1 ? WithRows(options_, model_, rows) : options_;
    options.is_wide = [&](const std::string& input) { return wide.contains(input); };
    RANKEX_ASSIGN_OR_RETURN(whole, ImportModel(path_, options));
  }
  RANKEX_ASSIGN_OR_RETURN(runner_,
                          ModelRunner::Create(whole ? *whole : model_, outputs, runner_options_));
  runner_outputs_ = outputs;
  runner_rows_ = rows;
  runner_wide_ = wide;
  return absl::OkStatus();
}

absl::StatusOr<NamedArrays> LoadedModel::Run(const NamedArrays& inputs,
                                             const std::vector<std::string>& outputs) {
  const int64_t rows = CountRows(inputs);
  RANKEX_RETURN_IF_ERROR(
      Compile(outputs, rows > 1 && NeedsWholeBatch(outputs) ? rows : 1, FindWide(inputs)));
  RANKEX_ASSIGN_OR_RETURN(std::vector<NdArray> results, runner_->Run(inputs));
  NamedArrays named;
  for (size_t i = 0; i < results.size(); ++i) named[runner_->outputs()[i]] = std::move(results[i]);
  return named;
}

}  // namespace rankex
