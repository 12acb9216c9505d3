#include "importer/model.h"

#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {

absl::StatusOr<Port> MakePort(std::string name, std::string identifier, DataType data_type,
                              Shape shape) {
  constexpr absl::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  Port port{std::move(name), std::move(identifier), data_type, std::move(shape)};
  if (port.shape.size() > kDigits.size() || CountElements(port.shape).value_or(0) == 0) {
    return Invalid(Quote(port.name), " has the shape ", PrintShape(port.shape),
                   ", which no tensor can have");
  }
  std::vector<Dimension> dimensions;
  for (size_t axis = 0; axis < port.shape.size(); ++axis) {
    port.dimensions.push_back({'d', kDigits[axis]});
    dimensions.push_back({port.dimensions.back(), static_cast<size_t>(port.shape[axis])});
  }
  RANKEX_ASSIGN_OR_RETURN(port.type,
                          TensorType::Make(Info(data_type).cell_type, std::move(dimensions)));
  return port;
}

absl::StatusOr<NdArray> DefaultInput(const Port& port, const Shape& shape) {
  const std::vector<std::string>& row = port.default_row;
  std::vector<std::string> texts(CountElements(shape).value_or(0));
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = row[i % row.size()];
  if (port.transform || port.data_type == DataType::kString) {
    return NdArray::OfStrings(shape, std::move(texts));
  }
  std::vector<double> numbers;
  numbers.reserve(texts.size());
  for (const std::string& text : texts) {
    const std::optional<double> number = ParseNumber(text);
    if (!number) return Invalid("its default ", Quote(text), " is not a number");
    numbers.push_back(*number);
  }
  return NdArray::Of(DataType::kDouble, shape, numbers);
}

// Whole numbers lose their floating type, so that they are spelt as such.
static NdArray OneColumn(const NdArray& matrix, int64_t column) {
  if (matrix.type == DataType::kString || matrix.shape.size() != 2 || column >= matrix.shape[1]) {
    return matrix;
  }
  std::vector<double> cells(matrix.shape[0]);
  bool is_whole = true;
  for (size_t row = 0; row < cells.size(); ++row) {
    cells[row] = matrix.number(row * matrix.shape[1] + column);
    is_whole &= cells[row] == std::trunc(cells[row]) && std::fabs(cells[row]) < kMaxExactInteger;
  }
  return NdArray::Of(is_whole ? DataType::kInt64 : DataType::kDouble, {matrix.shape[0]}, cells);
}

NdArray WithoutExtraColumns(const Port& port, const NdArray& given) {
  if (port.transform && port.transform->column >= 0)
    return OneColumn(given, port.transform->column);
  if (!port.open_columns || given.type == DataType::kString || given.shape.size() != 2 ||
      port.shape.size() != 2 || given.shape[1] <= port.shape[1]) {
    return given;
  }
  std::vector<double> kept;
  for (int64_t row = 0; row < given.shape[0]; ++row) {
    for (int64_t column = 0; column < port.shape[1]; ++column) {
      kept.push_back(given.number(row * given.shape[1] + column));
    }
  }
  return NdArray::Of(DataType::kDouble, {given.shape[0], port.shape[1]}, kept);
}

const Port* FindPort(absl::Span<const Port> ports, absl::string_view name) {
  const Port* found = nullptr;
  for (const Port& port : ports) {
    if (port.name == name) return &port;
    if (absl::StripSuffix(port.name, ":0") == absl::StripSuffix(name, ":0")) found = &port;
  }
  return found;
}

std::string ListPorts(absl::Span<const Port> ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) {
    if (!port.transform) names.push_back(Quote(port.name));
  }
  return names.empty() ? "none" : absl::StrJoin(names, ", ");
}

}  // namespace rankex
