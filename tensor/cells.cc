#include "tensor/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr std::array<absl::string_view, 4> kCellTypeNames = {"double", "float", "bfloat16", "int8"};

}  // namespace

absl::string_view CellTypeName(CellType type) { return kCellTypeNames[static_cast<size_t>(type)]; }

std::optional<CellType> ParseCellType(absl::string_view name) {
  const auto* found = std::find(kCellTypeNames.begin(), kCellTypeNames.end(), name);
  if (found == kCellTypeNames.end()) return std::nullopt;
  return static_cast<CellType>(found - kCellTypeNames.begin());
}

double Narrow(CellType type, double value) {
  return VisitCellType(
      type, [&](auto cell) { return static_cast<double>(NarrowTo<decltype(cell)>(value)); });
}

double LoadCell(CellType type, const void* cells, size_t index) {
  return VisitCellType(type, [&](auto cell) {
    return static_cast<double>(static_cast<const decltype(cell)*>(cells)[index]);
  });
}

void StoreCell(CellType type, void* cells, size_t index, double value) {
  VisitCellType(type, [&](auto cell) {
    static_cast<decltype(cell)*>(cells)[index] = NarrowTo<decltype(cell)>(value);
  });
}

absl::StatusOr<Tensor> ConvertCells(const Tensor& value, const TensorType& type) {
  if (value.type() == type) return value;
  if (value.type().dimensions() != type.dimensions()) {
    return Invalid("expected ", type.ToString(), ", but found ", value.type().ToString());
  }
  std::shared_ptr<void> cells = AllocateCells(type.cell_type(), value.cell_count());
  for (size_t i = 0, count = value.cell_count(); i < count; ++i) {
    StoreCell(type.cell_type(), cells.get(), i, value.cell(i));
  }
  std::vector<std::string> labels;
  for (size_t s = 0; s < value.subspace_count(); ++s) {
    labels.insert(labels.end(), value.labels(s).begin(), value.labels(s).end());
  }
  return Tensor::Wrap(type, std::move(cells), std::move(labels));
}

std::string PrintHexCells(const Tensor& value, size_t subspace) {
  const size_t width = CellSize(value.type().cell_type());
  const size_t size = value.type().subspace_size() * width;
  const auto* bytes = static_cast<const unsigned char*>(value.cells()) + subspace * size;
  std::string text;
  for (size_t i = 0; i < size; ++i) absl::StrAppendFormat(&text, "%02X", bytes[i ^ (width - 1)]);
  return text;
}

absl::Status CheckWhole(CellType type, absl::Span<const double> numbers) {
  if (type != CellType::kInt8) return absl::OkStatus();
  for (const double number : numbers) {
    if (number == std::trunc(number)) continue;
    return Invalid("int8 cells hold whole numbers, but found ", PrintNumber(number),
                   "; quantize the values first");
  }
  return absl::OkStatus();
}

std::string PrintNumber(double value, CellType type) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  char text[32];
  // Whole numbers read better as 100000 than as 1e+05.
  const bool whole = value == std::trunc(value) && std::fabs(value) < 1e15;
  if (whole)
    return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr};
  if (type != CellType::kDouble) {
    std::string shortest(text, std::to_chars(text, std::end(text), static_cast<float>(value)).ptr);
    // Readers round twice, through double, which for a few floats lands on a neighbour.
    if (Narrow(type, ParseNumber(shortest).value_or(0)) == value) return shortest;
  }
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

std::string PrintLabel(absl::string_view label) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const bool integer = std::all_of(label.begin(), label.end(), absl::ascii_isdigit) &&
                       label.size() < 19 && (label.size() == 1 || !absl::StartsWith(label, "0"));
  const bool plain = !label.empty() && std::all_of(label.begin(), label.end(), is_word) &&
                     (integer || !absl::ascii_isdigit(label[0]));
  return plain ? std::string(label) : Quote(label);
}

absl::Status ParseHexCells(absl::string_view hex, CellType type, size_t count, void* cells) {
  const size_t width = CellSize(type);
  if (hex.size() != 2 * width * count) {
    return Invalid(count, " ", CellTypeName(type), " cells need ", 2 * width * count,
                   " hex digits, not ", hex.size());
  }
  for (size_t i = 0; i < width * count; ++i) {
    const std::optional<char> byte = ParseHexByte(hex.substr(2 * i, 2));
    if (!byte) return Invalid(Quote(hex.substr(2 * i, 2)), " is not a pair of hex digits");
    // Widths are powers of two, so this reverses the bytes of each cell.
    static_cast<char*>(cells)[i ^ (width - 1)] = *byte;
  }
  return absl::OkStatus();
}

absl::StatusOr<Tensor> ConvertWithoutLoss(const Tensor& value, const TensorType& type) {
  const bool narrows =
      type.cell_type() == CellType::kInt8 && value.type().cell_type() != CellType::kInt8;
  for (size_t i = 0; narrows && i < value.cell_count(); ++i) {
    RANKEX_RETURN_IF_ERROR(CheckWhole(CellType::kInt8, {value.cell(i)}));
  }
  return ConvertCells(value, type);
}

}  // namespace rankex
