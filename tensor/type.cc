#include "tensor/type.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace rankex {
namespace {

// Far beyond any memory, and small enough that offsets and byte counts cannot overflow.
constexpr size_t kMaxSubspaceSize = size_t{1} << 48;
constexpr size_t kMaxDimensions = 200;

bool IsDimensionName(absl::string_view name) {
  return !name.empty() && std::all_of(name.begin(), name.end(), [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '@' || c == '$';
  });
}

absl::StatusOr<Dimension> ParseDimension(absl::string_view text) {
  const size_t bracket = std::min(text.find_first_of("[{"), text.size());
  const absl::string_view name = absl::StripAsciiWhitespace(text.substr(0, bracket));
  std::string rest(text.substr(bracket));
  std::erase_if(rest, absl::ascii_isspace);
  if (IsDimensionName(name)) {
    if (rest == "{}") return Dimension{std::string(name)};
    absl::string_view digits = rest;
    size_t size = 0;
    if (absl::ConsumePrefix(&digits, "[") && absl::ConsumeSuffix(&digits, "]")) {
      if (absl::SimpleAtoi(digits, &size) && size > 0) return Dimension{std::string(name), size};
      return Invalid("dimension ", name, " needs a size of 1 or more");
    }
  }
  return Invalid("'", text, "' is not a dimension; write x[3] or x{}");
}

}  // namespace

std::string Dimension::ToString() const {
  return is_mapped() ? name + "{}" : absl::StrCat(name, "[", size, "]");
}

absl::StatusOr<TensorType> TensorType::Make(CellType cell_type, std::vector<Dimension> dimensions) {
  if (dimensions.size() > kMaxDimensions) {
    return Invalid("a tensor can have at most ", kMaxDimensions, " dimensions");
  }
  std::sort(dimensions.begin(), dimensions.end(),
            [](const Dimension& a, const Dimension& b) { return a.name < b.name; });
  TensorType type;
  type.cell_type_ = dimensions.empty() ? CellType::kDouble : cell_type;
  type.dimensions_ = std::move(dimensions);
  const Dimension* previous = nullptr;
  for (const Dimension& dimension : type.dimensions_) {
    if (previous != nullptr && previous->name == dimension.name) {
      return Invalid("dimension ", dimension.name, " occurs twice");
    }
    previous = &dimension;
    if (dimension.is_mapped()) {
      ++type.mapped_count_;
    } else if (dimension.size > kMaxSubspaceSize / type.subspace_size_) {
      return absl::ResourceExhaustedError(absl::StrCat(type.ToString(), " has too many cells"));
    } else {
      type.subspace_size_ *= dimension.size;
    }
  }
  return type;
}

absl::StatusOr<TensorType> TensorType::Parse(absl::string_view text,
                                             std::vector<Dimension>* written) {
  absl::string_view rest = absl::StripAsciiWhitespace(text);
  if (rest == "double") return TensorType();
  const size_t open = rest.find('(');
  if (!absl::StartsWith(rest, "tensor") || open == absl::string_view::npos || rest.back() != ')') {
    return Invalid("'", text, "' is not a type; write double or, say, tensor<float>(k{},x[3])");
  }
  CellType cell_type = CellType::kDouble;
  absl::string_view cells = absl::StripAsciiWhitespace(rest.substr(6, open - 6));
  if (!cells.empty()) {
    const bool bracketed = absl::ConsumePrefix(&cells, "<") && absl::ConsumeSuffix(&cells, ">");
    const std::optional<CellType> parsed = ParseCellType(absl::StripAsciiWhitespace(cells));
    if (!bracketed || !parsed) {
      return Invalid("'", cells, "' is not a cell type; use double, float, bfloat16 or int8");
    }
    cell_type = *parsed;
  }
  std::vector<Dimension> dimensions;
  rest = absl::StripAsciiWhitespace(rest.substr(open + 1, rest.size() - open - 2));
  if (!rest.empty()) {
    for (const absl::string_view part : absl::StrSplit(rest, ',')) {
      RANKEX_ASSIGN_OR_RETURN(dimensions.emplace_back(), ParseDimension(part));
    }
  }
  if (written != nullptr) *written = dimensions;
  return Make(cell_type, std::move(dimensions));
}

std::vector<Dimension> TensorType::mapped_dimensions() const {
  std::vector<Dimension> mapped = dimensions_;
  std::erase_if(mapped, [](const Dimension& dimension) { return !dimension.is_mapped(); });
  return mapped;
}

std::vector<Dimension> TensorType::indexed_dimensions() const {
  std::vector<Dimension> indexed = dimensions_;
  std::erase_if(indexed, [](const Dimension& dimension) { return dimension.is_mapped(); });
  return indexed;
}

std::vector<std::string> TensorType::dimension_names() const {
  std::vector<std::string> names;
  names.reserve(dimensions_.size());
  for (const Dimension& dimension : dimensions_) names.push_back(dimension.name);
  return names;
}

const Dimension* TensorType::Find(absl::string_view name) const {
  for (const Dimension& dimension : dimensions_) {
    if (dimension.name == name) return &dimension;
  }
  return nullptr;
}

size_t TensorType::Stride(absl::string_view name) const {
  size_t stride = subspace_size_;
  for (const Dimension& dimension : dimensions_) {
    if (dimension.is_mapped()) continue;
    stride /= dimension.size;
    if (dimension.name == name) return stride;
  }
  return 0;
}

TensorType TensorType::WithCellType(CellType cell_type) const {
  TensorType type = *this;
  if (!is_scalar()) type.cell_type_ = cell_type;
  return type;
}

TensorType TensorType::SubspaceType() const { return *Make(cell_type_, indexed_dimensions()); }

std::string TensorType::ToString() const {
  if (is_scalar()) return "double";
  std::string text = "tensor";
  if (cell_type_ != CellType::kDouble) absl::StrAppend(&text, "<", CellTypeName(cell_type_), ">");
  const auto format = [](std::string* out, const Dimension& d) { out->append(d.ToString()); };
  return absl::StrCat(text, "(", absl::StrJoin(dimensions_, ",", format), ")");
}

}  // namespace rankex
