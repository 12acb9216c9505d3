#include "search/documents/field_column.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "tensor/cells.h"

namespace rankex {

double FieldColumn::Number(size_t row) const {
  if (kind == Kind::kString) return HashString(String(row));
  if (kind == Kind::kBool) return Bool(row) ? 1 : 0;
  if (IsNull(row)) return NAN;
  if (kind == Kind::kInteger) return static_cast<double>(Integer(row));
  return kind == Kind::kFloat ? static_cast<const float*>(values)[row]
                              : static_cast<const double*>(values)[row];
}

std::string FieldColumn::Text(size_t row) const {
  if (IsNull(row)) return "";
  if (kind == Kind::kString) return std::string(String(row));
  return kind == Kind::kInteger ? absl::StrCat(Integer(row)) : PrintNumber(Number(row));
}

const FieldColumn* FieldColumn::Find(absl::string_view child) const {
  const auto found = std::ranges::find(children, child, &FieldColumn::name);
  return found == children.end() ? nullptr : &*found;
}

}  // namespace rankex
