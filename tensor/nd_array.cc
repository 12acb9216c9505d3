#include "tensor/nd_array.h"

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr DataTypeInfo kDataTypes[] = {
    {DataType::kFloat, "float32", 'f', 4, CellType::kFloat, -kInfinity, kInfinity},
    {DataType::kDouble, "float64", 'f', 8, CellType::kDouble, -kInfinity, kInfinity},
    {DataType::kHalf, "float16", 'f', 2, CellType::kFloat, -kInfinity, kInfinity},
    {DataType::kBFloat16, "bfloat16", 'f', 2, CellType::kFloat, -kInfinity, kInfinity},
    {DataType::kBool, "bool", 'b', 1, CellType::kFloat, 0, 1},
    {DataType::kString, "string", 'U', 0, CellType::kDouble, -kInfinity, kInfinity},
    {DataType::kInt8, "int8", 'i', 1, CellType::kDouble, -0x1p7, 0x1p7 - 1},
    {DataType::kInt16, "int16", 'i', 2, CellType::kDouble, -0x1p15, 0x1p15 - 1},
    {DataType::kInt32, "int32", 'i', 4, CellType::kDouble, -0x1p31, 0x1p31 - 1},
    {DataType::kInt64, "int64", 'i', 8, CellType::kDouble, -kMaxExactInteger, kMaxExactInteger},
    {DataType::kUint8, "uint8", 'u', 1, CellType::kDouble, 0, 0x1p8 - 1},
    {DataType::kUint16, "uint16", 'u', 2, CellType::kDouble, 0, 0x1p16 - 1},
    {DataType::kUint32, "uint32", 'u', 4, CellType::kDouble, 0, 0x1p32 - 1},
    {DataType::kUint64, "uint64", 'u', 8, CellType::kDouble, 0, kMaxExactInteger},
};

template <typename T>
T Load(const void* data, size_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(data) + index * sizeof(T), sizeof(T));
  return value;
}

// The bits of an element, in the low bytes of the result.
uint64_t Encode(DataType type, double value) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case DataType::kFloat:
      return std::bit_cast<uint32_t>(single);
    case DataType::kDouble:
      return std::bit_cast<uint64_t>(value);
    case DataType::kHalf:
      return Eigen::numext::bit_cast<uint16_t>(Eigen::half(single));
    case DataType::kBFloat16:
      return Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(single));
    case DataType::kBool:
      return value != 0 ? 1 : 0;
    default:
      return std::fabs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
  }
}

}  // namespace

absl::Span<const DataTypeInfo> DataTypes() { return kDataTypes; }

std::optional<int64_t> CountElements(absl::Span<const int64_t> shape) {
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    empty |= size == 0;
    if (size < 0 || size > (int64_t{1} << 56) / count) return std::nullopt;
    count *= std::max<int64_t>(size, 1);
  }
  return empty ? 0 : count;
}

std::string PrintShape(absl::Span<const int64_t> shape) {
  const auto print = [](std::string* out, int64_t size) {
    absl::StrAppend(out, size == kOpen ? "?" : absl::StrCat(size));
  };
  return absl::StrCat("[", absl::StrJoin(shape, ",", print), "]");
}

absl::StatusOr<Shape> ParseShape(absl::string_view text) {
  Shape shape;
  if (text == "scalar") return shape;
  for (const absl::string_view size : absl::StrSplit(text, absl::ByAnyChar("x,"))) {
    if (!absl::SimpleAtoi(size, &shape.emplace_back()) || shape.back() < 1) {
      return Invalid(Quote(text), " is not a shape such as 3x128, or scalar");
    }
  }
  return shape;
}

NdArray NdArray::Of(DataType type, Shape shape, absl::Span<const double> values) {
  const size_t size = Info(type).size;
  const std::shared_ptr<void> data = AllocateCells(CellType::kInt8, values.size() * size);
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t bits = Encode(type, values[i]);
    std::memcpy(static_cast<char*>(data.get()) + i * size, &bits, size);
  }
  return {type, std::move(shape), data};
}

NdArray NdArray::OfStrings(Shape shape, std::vector<std::string> strings) {
  return {DataType::kString, std::move(shape), nullptr, std::move(strings)};
}

double NdArray::number(size_t index) const {
  constexpr auto kFirstInexact = static_cast<int64_t>(kMaxExactInteger) + 1;
  const void* bytes = data.get();
  switch (type) {
    case DataType::kFloat:
      return Load<float>(bytes, index);
    case DataType::kDouble:
      return Load<double>(bytes, index);
    case DataType::kHalf:
      return static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(Load<uint16_t>(bytes, index)));
    case DataType::kBFloat16:
      return static_cast<double>(Load<BFloat16>(bytes, index));
    case DataType::kBool:
      return Load<uint8_t>(bytes, index) != 0 ? 1 : 0;
    case DataType::kString:
      return HashString(strings[index]);
    case DataType::kInt8:
      return Load<int8_t>(bytes, index);
    case DataType::kInt16:
      return Load<int16_t>(bytes, index);
    case DataType::kInt32:
      return Load<int32_t>(bytes, index);
    case DataType::kUint8:
      return Load<uint8_t>(bytes, index);
    case DataType::kUint16:
      return Load<uint16_t>(bytes, index);
    case DataType::kUint32:
      return Load<uint32_t>(bytes, index);
    case DataType::kInt64: {
      const auto value = Load<int64_t>(bytes, index);
      return value == kFirstInexact || value == -kFirstInexact ? value + value % 2 : value;
    }
    case DataType::kUint64: {
      const auto value = Load<uint64_t>(bytes, index);
      return value == uint64_t{kFirstInexact} ? value + 1 : value;
    }
  }
  return 0;
}

std::string NdArray::text(size_t index) const {
  if (type == DataType::kString) return strings[index];
  if (type == DataType::kInt64) return absl::StrCat(Load<int64_t>(data.get(), index));
  if (type == DataType::kUint64) return absl::StrCat(Load<uint64_t>(data.get(), index));
  if (IsFloating(type)) return PrintNumber(number(index), Info(type).cell_type);
  return absl::StrCat(static_cast<int64_t>(number(index)));
}

std::shared_ptr<const void> NdArray::ToCells(CellType cell_type) const {
  const size_t count = size();
  const bool same = (type == DataType::kFloat && cell_type == CellType::kFloat) ||
                    (type == DataType::kDouble && cell_type == CellType::kDouble);
  if (same && reinterpret_cast<uintptr_t>(data.get()) % CellSize(cell_type) == 0) return data;
  std::shared_ptr<void> cells = AllocateCells(cell_type, count);
  if (same) {
    std::memcpy(cells.get(), data.get(), count * CellSize(cell_type));
  } else {
    for (size_t i = 0; i < count; ++i) StoreCell(cell_type, cells.get(), i, number(i));
  }
  return cells;
}

}  // namespace rankex
