#include "tensor/packed.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "tensor/status_macros.h"

namespace rankex {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr char kVersion = 1;

void AppendVarint(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  bytes += static_cast<char>(number);
}

std::optional<uint32_t> TakeVarint(absl::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; shift < 35 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7Fu} << shift;
    if (byte < 0x80 && number <= UINT32_MAX) return number;
  }
  return std::nullopt;
}

// How many subspaces there are; nothing if the bytes are damaged.
std::optional<uint32_t> TakeLabels(absl::string_view& bytes, size_t mapped, LabelOwner& owner,
                                   Buffer& labels) {
  const std::optional<uint32_t> subspaces = TakeVarint(bytes);
  if (!subspaces || *subspaces > bytes.size()) return std::nullopt;
  const size_t count = *subspaces * mapped;
  for (LabelId& label : absl::MakeSpan(labels.Extend<LabelId>(count), count)) {
    const std::optional<uint32_t> code = TakeVarint(bytes);
    if (!code) return std::nullopt;
    const uint32_t number = *code / 2;
    if (*code % 2 == 1) {
      label = number | kNumberLabelBit;
      continue;
    }
    if (number > bytes.size()) return std::nullopt;
    label = owner.Intern(bytes.substr(0, number));
    bytes.remove_prefix(number);
  }
  return subspaces;
}

}  // namespace

std::string Pack(const Column& column, size_t row) {
  const TensorType& type = column.type();
  const ColumnView view = column.view();
  const size_t first = type.is_dense() ? row : view.offsets[row];
  const size_t subspaces = type.is_dense() ? 1 : view.offsets[row + 1] - first;
  std::string bytes = {kVersion};
  if (!type.is_dense()) AppendVarint(subspaces, bytes);
  const size_t mapped = type.mapped_count();
  for (const LabelId label : absl::MakeSpan(view.labels + first * mapped, subspaces * mapped)) {
    const bool is_number = (label & kNumberLabelBit) != 0;
    const std::string text = is_number ? "" : LabelText(label);
    AppendVarint(is_number ? 2 * uint64_t{label & ~kNumberLabelBit} + 1 : 2 * text.size(), bytes);
    bytes += text;
  }
  const size_t each = type.subspace_size() * CellSize(type.cell_type());
  if (subspaces > 0)
    bytes.append(static_cast<const char*>(view.cells) + first * each, subspaces * each);
  return bytes;
}

absl::Status UnpackedColumn::Unpack(const TensorType& type,
                                    absl::Span<const absl::string_view> rows, void* start) {
  const size_t each = type.subspace_size() * CellSize(type.cell_type());
  const bool needs_room = type.is_dense() && std::count(rows.begin(), rows.end(), "") > 0;
  auto* cells = needs_room ? cells_.Reset(rows.size() * each) : static_cast<std::byte*>(start);
  auto* offsets = offsets_.Reset<uint32_t>(rows.size() + 1);
  offsets[0] = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    std::byte* to = cells + offsets[row] * each;
    absl::string_view bytes = rows[row];
    std::optional<uint32_t> subspaces = type.is_dense() ? 1 : 0;
    if (bytes.empty()) {
      std::memset(to, 0, *subspaces * each);
    } else {
      if (bytes[0] != kVersion) {
        return Invalid("a stored tensor has the format version ", static_cast<uint8_t>(bytes[0]),
                       ", which this release of rankex does not read");
      }
      bytes.remove_prefix(1);
      if (!type.is_dense()) subspaces = TakeLabels(bytes, type.mapped_count(), owner_, labels_);
      if (!subspaces || bytes.size() % each != 0 || bytes.size() / each != *subspaces ||
          *subspaces > UINT32_MAX - offsets[row]) {
        return Invalid("a stored tensor is damaged, or is not ", type.ToString());
      }
      std::memmove(to, bytes.data(), bytes.size());
    }
    offsets[row + 1] = offsets[row] + *subspaces;
  }
  view_ = type.is_dense() ? ColumnView{cells} : ColumnView{cells, offsets, labels_.data<LabelId>()};
  return absl::OkStatus();
}

}  // namespace rankex
