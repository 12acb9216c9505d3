#include "tensor/forms/grid.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "tensor/address.h"
#include "tensor/cells.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kMostLines = 40;
constexpr size_t kMostColumns = 12;
constexpr size_t kGap = ~size_t{0};

// The positions to show, with kGap for those left out.
std::vector<size_t> Shown(size_t count, size_t most) {
  std::vector<size_t> shown;
  for (size_t i = 0; i < std::min(count, most); ++i) {
    if (count > most && i == most / 2) shown.push_back(kGap);
    shown.push_back(count > most && i >= most / 2 ? count - most + i : i);
  }
  return shown;
}

}  // namespace

std::string PrintGrid(const Tensor& value) {
  const TensorType& type = value.type();
  if (type.is_scalar() || value.cell_count() == 0) return PrintLiteral(value);
  const std::vector<Dimension> indexed = type.indexed_dimensions();
  const Dimension across = indexed.empty() ? Dimension{"", 1} : indexed.back();
  const std::vector<size_t> columns = Shown(across.size, kMostColumns);

  std::vector<std::string> down = type.dimension_names();
  std::erase(down, across.name);
  const bool both = !down.empty() && !indexed.empty();
  std::vector<std::vector<std::string>> table = {
      {absl::StrCat(absl::StrJoin(down, ","), both ? " \\ " : "", across.name)}};
  for (const size_t column : columns) {
    table[0].push_back(column == kGap ? "..." : indexed.empty() ? "" : absl::StrCat(column));
  }
  const std::vector<size_t> subspaces = value.SortedSubspaces();
  for (const size_t line : Shown(value.cell_count() / across.size, kMostLines)) {
    std::vector<std::string>& cells = table.emplace_back(columns.size() + 1, "...");
    if (line == kGap) continue;
    const size_t subspace = subspaces[line * across.size / type.subspace_size()];
    const size_t offset = line * across.size % type.subspace_size();
    std::vector<std::string> address;
    for (const auto& [name, label] : SpellAddress(type, value.labels(subspace), offset)) {
      if (name != across.name) address.push_back(PrintLabel(label));
    }
    cells[0] = absl::StrJoin(address, ",");
    for (size_t c = 0; c < columns.size(); ++c) {
      if (columns[c] == kGap) continue;
      cells[c + 1] = PrintNumber(value.cell(subspace * type.subspace_size() + offset + columns[c]),
                                 type.cell_type());
    }
  }

  std::vector<size_t> widths(columns.size() + 1);
  for (const std::vector<std::string>& line : table) {
    for (size_t c = 0; c < line.size(); ++c)
      widths[c] = std::max(widths[c], CountCharacters(line[c]));
  }
  std::string text = type.ToString();
  for (const std::vector<std::string>& line : table) {
    absl::StrAppend(&text, "\n", line[0], std::string(widths[0] - CountCharacters(line[0]), ' '),
                    " |");
    for (size_t c = 1; c < line.size() && !line[c].empty(); ++c) {
      absl::StrAppend(&text, std::string(widths[c] - line[c].size() + (c == 1 ? 1 : 2), ' '),
                      line[c]);
    }
  }
  return text;
}

}  // namespace rankex
