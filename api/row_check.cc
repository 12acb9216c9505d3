#include "api/row_check.h"

#include <algorithm>

#include "tensor/literal.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

absl::string_view RowBytes(const NdArray& array, size_t row) {
  const size_t bytes = array.size() / array.shape[0] * Info(array.type).size;
  return {static_cast<const char*>(array.data.get()) + row * bytes, bytes};
}

absl::Span<const std::string> RowStrings(const NdArray& array, size_t row) {
  const size_t count = array.size() / array.shape[0];
  return absl::MakeSpan(array.strings).subspan(row * count, count);
}

bool SameRow(const NdArray& a, size_t a_row, const NdArray& b, size_t b_row) {
  return a.type == DataType::kString ? RowStrings(a, a_row) == RowStrings(b, b_row)
                                     : RowBytes(a, a_row) == RowBytes(b, b_row);
}

NdArray TwoRows(const NdArray& array, size_t first, size_t second) {
  NdArray pair = {array.type, array.shape};
  pair.shape[0] = 2;
  if (array.type != DataType::kString) {
    const auto bytes = std::make_shared<std::string>(
        absl::StrCat(RowBytes(array, first), RowBytes(array, second)));
    pair.data = {bytes, bytes->data()};
    return pair;
  }
  for (const size_t row : {first, second}) {
    std::ranges::copy(RowStrings(array, row), std::back_inserter(pair.strings));
  }
  return pair;
}

}  // namespace

absl::Status RowCheck::Check(const Model& model, const std::vector<std::string>& outputs,
                             const NamedArrays& inputs, const std::vector<NdArray>& results) {
  const auto has_passed = [&](const std::string& name) {
    return std::ranges::count(passed_, name);
  };
  if (!passed_.empty() && std::ranges::all_of(outputs, has_passed)) return absl::OkStatus();

  NamedArrays batches;
  size_t other = 0;  // A row that is not like the first.
  for (const auto& [name, array] : inputs) {
    if (!FindPort(model.inputs, name)->open_batch || array.shape.empty() || array.shape[0] < 2) {
      continue;
    }
    batches[name] = array;
    for (size_t row = 1; other == 0 && row < static_cast<size_t>(array.shape[0]); ++row) {
      if (!SameRow(array, 0, array, row)) other = row;
    }
  }
  const auto is_short = [&](const auto& batch) { return batch.second.shape[0] <= int64_t(other); };
  if (other == 0 || std::ranges::any_of(batches, is_short)) return absl::OkStatus();

  ImportOptions options = options_;
  for (const Port& port : model.inputs) {
    if (port.open_batch && !port.transform) (options.shapes[port.name] = port.shape)[0] = 2;
  }
  const absl::StatusOr<Model> twice = ImportModel(path_, options);
  absl::StatusOr<ModelRunner> runner =
      twice.ok() ? ModelRunner::Create(*twice, outputs, {.limits = options.limits})
                 : twice.status();
  // Both rows, the same again, and then each with itself.
  std::vector<std::vector<NdArray>> runs;
  for (const auto& [first, second] :
       {std::pair<size_t, size_t>(0, other), {0, other}, {0, 0}, {other, other}}) {
    NamedArrays pair = inputs;
    for (const auto& [name, array] : batches) pair[name] = TwoRows(array, first, second);
    absl::StatusOr<std::vector<NdArray>> run = runner.ok() ? runner->Run(pair) : runner.status();
    if (run.ok()) runs.push_back(*std::move(run));
  }
  for (size_t i = 0; runs.size() == 4 && i < runs[0].size(); ++i) {
    const std::string& name = runner->outputs()[i];
    Shape stacked = results[i].shape;
    if (stacked == FindPort(model.outputs, name)->shape || stacked.empty()) continue;  // No rows.
    stacked[0] = 2;
    const auto agrees = [&](size_t run, size_t row) {
      return runs[0][i].shape == stacked && runs[run][i].shape == stacked &&
             SameRow(runs[0][i], row, runs[run][i], row);
    };
    const bool is_random = runs[0][i].shape == stacked && !(agrees(1, 0) && agrees(1, 1));
    if (is_random || (agrees(2, 0) && agrees(3, 1))) continue;
    return Invalid("the rows of the batch affect each other in the output ", Quote(name),
                   "; import the model with the inputs' whole shapes");
  }
  passed_.insert(passed_.end(), outputs.begin(), outputs.end());
  return absl::OkStatus();
}

}  // namespace rankex
