// How cells are stored, and how a double is narrowed to each kind of cell.

#ifndef RANKEX_TENSOR_CELL_TYPE_H_
#define RANKEX_TENSOR_CELL_TYPE_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace rankex {

// The values are those of the binary tensor form.
enum class CellType : uint8_t { kDouble = 0, kFloat = 1, kBFloat16 = 2, kInt8 = 3 };

// The upper half of a float. Narrowing truncates, as in Vespa.
struct BFloat16 {
  uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
  explicit operator double() const { return static_cast<float>(*this); }
};

constexpr size_t CellSize(CellType type) { return size_t{8} >> static_cast<int>(type); }

absl::string_view CellTypeName(CellType type);
std::optional<CellType> ParseCellType(absl::string_view name);

// The type that arithmetic on such cells gives: bfloat16 and int8 become float.
constexpr CellType Decay(CellType type) {
  return type == CellType::kDouble ? CellType::kDouble : CellType::kFloat;
}

// Rounds to float first, then truncates. An int8 wraps around, and NaN becomes 0.
template <typename Cell>
Cell NarrowTo(double value) {
  if constexpr (std::is_same_v<Cell, BFloat16>) {
    return BFloat16{
        static_cast<uint16_t>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16)};
  } else if constexpr (std::is_same_v<Cell, int8_t>) {
    const auto rounded = static_cast<float>(value);
    const bool fits = rounded > -0x1p31F && rounded < 0x1p31F;
    return static_cast<int8_t>(fits ? static_cast<int32_t>(rounded) : 0);
  } else {
    return static_cast<Cell>(value);
  }
}

// Calls `visit` with a value of the C++ type that stores such cells.
template <typename Visitor>
decltype(auto) VisitCellType(CellType type, Visitor&& visit) {
  if (type == CellType::kDouble) return visit(double{});
  if (type == CellType::kFloat) return visit(float{});
  if (type == CellType::kBFloat16) return visit(BFloat16{});
  return visit(int8_t{});
}

// The value that a cell of this type holds after `value` is stored in it.
double Narrow(CellType type, double value);

double LoadCell(CellType type, const void* cells, size_t index);
void StoreCell(CellType type, void* cells, size_t index, double value);

}  // namespace rankex

#endif  // RANKEX_TENSOR_CELL_TYPE_H_
