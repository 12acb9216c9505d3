#include "tensor/forms/packed.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "base/status.h"
#include "base/varint.h"

namespace rankex {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr char kVersion = 1;

// How many subspaces there are; nothing if the bytes are damaged.
std::optional<uint32_t> ReadLabels(absl::string_view bytes, size_t mapped, LabelOwner& owner,
                                   Buffer& labels) {
  if (uint32_t length = 0; !TakeVarint(bytes, length) || length != bytes.size())
    return std::nullopt;
  if (mapped == 0) return bytes.empty() ? std::optional(1) : std::nullopt;
  size_t count = 0;
  for (; !bytes.empty(); ++count) {
    uint32_t code = 0;
    if (!TakeVarint(bytes, code)) return std::nullopt;
    const uint32_t number = code / 2;
    const bool is_number = code % 2 == 1;
    if (!is_number && number > bytes.size()) return std::nullopt;
    const LabelId label =
        is_number ? number | kNumberLabelBit : owner.Intern(bytes.substr(0, number));
    *labels.Extend<LabelId>(1) = label;
    if (!is_number) bytes.remove_prefix(number);
  }
  return count % mapped == 0 ? std::optional(count / mapped) : std::nullopt;
}

}  // namespace

std::string Pack(const Column& column, size_t row) {
  const TensorType& type = column.type();
  const ColumnView view = column.view();
  const size_t first = type.is_dense() ? row : view.offsets[row];
  const size_t subspaces = type.is_dense() ? 1 : view.offsets[row + 1] - first;
  std::string labels;
  const size_t mapped = type.mapped_count();
  for (const LabelId label : absl::MakeSpan(view.labels + first * mapped, subspaces * mapped)) {
    const bool is_number = (label & kNumberLabelBit) != 0;
    const std::string text = is_number ? "" : LabelText(label);
    AppendVarint(is_number ? 2 * uint64_t{label & ~kNumberLabelBit} + 1 : 2 * text.size(), labels);
    labels += text;
  }
  std::string bytes = {kVersion};
  AppendVarint(labels.size(), bytes);
  bytes += labels;
  const size_t each = type.subspace_size() * CellSize(type.cell_type());
  if (subspaces > 0)
    bytes.append(static_cast<const char*>(view.cells) + first * each, subspaces * each);
  return bytes;
}

absl::string_view PackedHead(absl::string_view packed) {
  absl::string_view rest = packed.substr(packed.empty() ? 0 : 1);
  uint32_t length = 0;
  if (!TakeVarint(rest, length)) return packed;
  return packed.substr(0, packed.size() - rest.size() + length);
}

absl::Status UnpackedColumn::Unpack(const TensorType& type,
                                    absl::Span<const absl::string_view> heads,
                                    absl::string_view cells) {
  const auto damaged = [&] {
    return Invalid("a stored tensor is damaged, or is not ", type.ToString());
  };
  auto* offsets = offsets_.Reset<uint32_t>(heads.size() + 1);
  offsets[0] = 0;
  for (size_t row = 0; row < heads.size(); ++row) {
    const absl::string_view head = heads[row];
    if (!head.empty() && head[0] != kVersion) {
      return Invalid("a stored tensor has the format version ", static_cast<uint8_t>(head[0]),
                     ", which this release of rankex does not read");
    }
    const std::optional<uint32_t> subspaces =
        head.empty() ? 0 : ReadLabels(head.substr(1), type.mapped_count(), owner_, labels_);
    if (!subspaces || *subspaces > UINT32_MAX - offsets[row]) return damaged();
    offsets[row + 1] = offsets[row] + *subspaces;
  }
  const size_t each = type.subspace_size() * CellSize(type.cell_type());
  if (cells.size() % each != 0 || cells.size() / each != offsets[heads.size()]) return damaged();
  view_ = type.is_dense() ? ColumnView{cells.data()}
                          : ColumnView{cells.data(), offsets, labels_.data<LabelId>()};
  if (!type.is_dense() || offsets[heads.size()] == heads.size()) return absl::OkStatus();
  auto* filled = cells_.Reset<char>(heads.size() * each);
  std::fill_n(filled, heads.size() * each, 0);
  for (size_t row = 0; row < heads.size(); ++row) {
    if (!heads[row].empty()) cells.copy(filled + row * each, each, offsets[row] * each);
  }
  view_.cells = filled;
  return absl::OkStatus();
}

}  // namespace rankex
