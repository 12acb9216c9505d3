#include "api/row_check.h"

#include <algorithm>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"

namespace rankex {
namespace {

// Trying a model holds its weights twice, which writing a very large one should not need.
constexpr size_t kMostCellsTriedUnasked = size_t{1} << 26;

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

// Elements that nearly any model accepts, also as an index or as the text of a number.
NdArray MadeUp(const Port& port) {
  Shape shape = port.shape;
  if (port.open_batch) shape[0] = 2;
  const size_t row_size = port.type.subspace_size();
  std::vector<double> numbers(port.open_batch ? 2 * row_size : row_size);
  std::vector<std::string> strings;
  std::minstd_rand generator;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const size_t bit = (i % row_size + i / row_size) % 2;
    numbers[i] = IsFloating(port.data_type) ? (1.0 + generator() % 255) / 256 : bit;
    if (port.data_type == DataType::kString) strings.push_back(absl::StrCat(bit));
  }
  return port.data_type == DataType::kString ? NdArray::OfStrings(shape, std::move(strings))
                                             : NdArray::Of(port.data_type, shape, numbers);
}

}  // namespace

std::optional<std::vector<std::string>> RowCheck::MixedOutputs(
    const Model& model, const std::vector<std::string>& outputs, const NamedArrays& inputs) const {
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
  const auto is_short = [&](const auto& batch) {
    return std::cmp_less_equal(batch.second.shape[0], other);
  };
  if (other == 0 || std::ranges::any_of(batches, is_short)) return std::nullopt;

  ImportOptions options = options_;
  for (const Port& port : model.inputs) {
    if (port.open_batch && !port.transform) (options.shapes[port.name] = port.shape)[0] = 2;
  }
  const absl::StatusOr<Model> twice = ImportModel(path_, options);
  absl::StatusOr<ModelRunner> runner =
      twice.ok() ? ModelRunner::Create(*twice, outputs, {.limits = options.limits})
                 : twice.status();
  std::vector<std::string> mixed;
  // Both rows, the same again, and then each with itself.
  std::vector<std::vector<NdArray>> runs;
  for (const auto& [first, second] :
       {std::pair<size_t, size_t>(0, other), {0, other}, {0, 0}, {other, other}}) {
    NamedArrays pair = inputs;
    for (const auto& [name, array] : batches) pair[name] = TwoRows(array, first, second);
    absl::StatusOr<std::vector<NdArray>> run = runner.ok() ? runner->Run(pair) : runner.status();
    if (!run.ok()) return mixed;
    runs.push_back(*std::move(run));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape stacked = FindPort(model.outputs, outputs[i])->shape;
    stacked[0] = 2;
    const auto agrees = [&](size_t run, size_t row) {
      return runs[0][i].shape == stacked && runs[run][i].shape == stacked &&
             SameRow(runs[0][i], row, runs[run][i], row);
    };
    const bool is_random = runs[0][i].shape == stacked && !(agrees(1, 0) && agrees(1, 1));
    if (!is_random && !(agrees(2, 0) && agrees(3, 1))) mixed.push_back(outputs[i]);
  }
  return mixed;
}

absl::Status RowCheck::Check(const Model& model, const std::vector<std::string>& outputs,
                             const NamedArrays& inputs, const std::vector<NdArray>& results) {
  std::vector<std::string> stacked;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Port& port = *FindPort(model.outputs, outputs[i]);
    if (port.has_rows() && results[i].shape != port.shape && !passed_.contains(outputs[i])) {
      stacked.push_back(outputs[i]);
    }
  }
  if (stacked.empty()) return absl::OkStatus();
  const std::optional<std::vector<std::string>> mixed = MixedOutputs(model, stacked, inputs);
  if (mixed && !mixed->empty()) return MixedRowsError(mixed->front());
  if (mixed) passed_.insert(stacked.begin(), stacked.end());
  return absl::OkStatus();
}

void RowCheck::Mark(Model& model) const {
  size_t cells = 0;
  for (const NamedConstant& constant : model.module.constants()) {
    cells += constant.value.cell_count();
  }
  std::vector<std::string> outputs;
  for (const Port& port : model.outputs) {
    if (port.has_rows() && !passed_.contains(port.name)) outputs.push_back(port.name);
  }
  for (const Port& port : model.inputs) cells += port.type.subspace_size();
  if (outputs.empty() || cells > kMostCellsTriedUnasked) return;
  NamedArrays inputs;
  for (const Port& port : model.inputs) {
    if (!port.transform && !port.fixed_value) inputs[port.name] = MadeUp(port);
  }
  const std::optional<std::vector<std::string>> mixed = MixedOutputs(model, outputs, inputs);
  for (Port& port : model.outputs) {
    port.mixes_rows = mixed && std::ranges::count(*mixed, port.name) > 0;
  }
}

}  // namespace rankex
