#include "tensor/address.h"

#include <algorithm>
#include <charconv>

#include "base/status.h"

namespace rankex {
namespace {

const std::string* FindLabel(const WrittenAddress& address, const std::string& dimension) {
  const auto part = std::find_if(address.begin(), address.end(),
                                 [&](const auto& pair) { return pair.first == dimension; });
  return part == address.end() ? nullptr : &part->second;
}

}  // namespace

absl::StatusOr<CellAddress> ResolveAddress(const TensorType& type, const WrittenAddress& written) {
  for (const auto& [name, label] : written) {
    if (type.Find(name) == nullptr) return Invalid(type.ToString(), " has no dimension ", name);
    if (FindLabel(written, name) != &label) return Invalid("dimension ", name, " is given twice");
  }
  CellAddress address;
  for (const Dimension& dimension : type.dimensions()) {
    const std::string* label = FindLabel(written, dimension.name);
    if (label == nullptr) return Invalid("the cell's address lacks dimension ", dimension.name);
    if (dimension.is_mapped()) {
      address.labels.push_back(*label);
    } else {
      RANKEX_ASSIGN_OR_RETURN(const size_t index, ParseIndex(dimension, *label));
      address.offset = address.offset * dimension.size + index;
    }
  }
  return address;
}

WrittenAddress SpellAddress(const TensorType& type, absl::Span<const std::string> labels,
                            size_t offset) {
  WrittenAddress address;
  size_t stride = type.subspace_size();
  const std::string* label = labels.data();
  for (const Dimension& dimension : type.dimensions()) {
    if (dimension.is_mapped()) {
      address.emplace_back(dimension.name, *label++);
    } else {
      stride /= dimension.size;
      address.emplace_back(dimension.name, absl::StrCat(offset / stride % dimension.size));
    }
  }
  return address;
}

absl::StatusOr<size_t> ParseIndex(const Dimension& dimension, absl::string_view text) {
  int64_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) {
    return Invalid("'", text, "' is not an index, which ", dimension.ToString(), " needs");
  }
  if (error != std::errc() || index < 0 || static_cast<size_t>(index) >= dimension.size) {
    return Invalid("index ", text, " is outside ", dimension.ToString());
  }
  return static_cast<size_t>(index);
}

std::vector<Dimension> OpenDimensions(absl::Span<const Dimension> written,
                                      const WrittenAddress& address, bool mapped) {
  std::vector<Dimension> open;
  for (const Dimension& dimension : written) {
    if (dimension.is_mapped() == mapped && FindLabel(address, dimension.name) == nullptr) {
      open.push_back(dimension);
    }
  }
  return open;
}

WrittenAddress AtPosition(WrittenAddress address, absl::Span<const Dimension> dimensions,
                          size_t position) {
  for (size_t d = dimensions.size(); d-- > 0;) {
    address.emplace_back(dimensions[d].name, absl::StrCat(position % dimensions[d].size));
    position /= dimensions[d].size;
  }
  return address;
}

size_t CellsOf(absl::Span<const Dimension> dimensions) {
  size_t cells = 1;
  for (const Dimension& dimension : dimensions) cells *= std::max<size_t>(dimension.size, 1);
  return cells;
}

}  // namespace rankex
