// Arrays as NumPy and the model formats have them: numbered axes, and many element types.

#ifndef RANKEX_TENSOR_ND_ARRAY_H_
#define RANKEX_TENSOR_ND_ARRAY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "tensor/tensor.h"

namespace rankex {

// clang-format off
enum class DataType : uint8_t {
  kFloat, kDouble, kHalf, kBFloat16, kBool, kString,
  kInt8, kInt16, kInt32, kInt64, kUint8, kUint16, kUint32, kUint64,
};
// clang-format on

// A double holds every whole number up to this one.
inline constexpr double kMaxExactInteger = 0x1p53;

struct DataTypeInfo {
  DataType type;
  absl::string_view name;  // As NumPy spells it.
  char kind;               // NumPy's too: f, i, u, b or U.
  size_t size;             // Of an element in bytes; 0 for strings.
  CellType cell_type;      // What holds such elements in the language.
  double lowest;
  double highest;
};

absl::Span<const DataTypeInfo> DataTypes();
inline const DataTypeInfo& Info(DataType type) { return DataTypes()[static_cast<size_t>(type)]; }
inline bool IsFloating(DataType type) { return Info(type).kind == 'f'; }
inline bool IsInteger(DataType type) { return Info(type).kind == 'i' || Info(type).kind == 'u'; }

// The size of each axis. Where a model declares a shape, kOpen is a size that it leaves open.
using Shape = std::vector<int64_t>;
inline constexpr int64_t kOpen = -1;

// The number of elements, or nothing if a size is negative or the number is beyond 2^56.
std::optional<int64_t> CountElements(absl::Span<const int64_t> shape);
// "[3,?,128]".
std::string PrintShape(absl::Span<const int64_t> shape);
// Reads "3x128", or "scalar" for rank 0.
absl::StatusOr<Shape> ParseShape(absl::string_view text);

// Row-major, little-endian elements. Copies share the numbers.
struct NdArray {
  DataType type = DataType::kFloat;
  Shape shape;
  std::shared_ptr<const void> data;  // Unless they are strings. Need not be aligned.
  std::vector<std::string> strings;

  // Rounds each value to the nearest element. There must be one for each.
  static NdArray Of(DataType type, Shape shape, absl::Span<const double> values);
  static NdArray OfStrings(Shape shape, std::vector<std::string> strings);

  size_t size() const { return CountElements(shape).value_or(0); }
  // An element as the language sees it: a string is its HashString(). A whole number beyond
  // kMaxExactInteger is rounded, but stays beyond it.
  double number(size_t index) const;
  // A string itself, and a number in decimal, with every digit of a whole one.
  std::string text(size_t index) const;

  // The elements as cells, which are shared instead of copied where their bytes already fit.
  std::shared_ptr<const void> ToCells(CellType cell_type) const;
};

}  // namespace rankex

#endif  // RANKEX_TENSOR_ND_ARRAY_H_
