// One field of many documents, in Apache Arrow's layout. Feeds, shards and hosts give these, and
// features are made from them.

#ifndef RANKEX_SEARCH_DOCUMENTS_FIELD_COLUMN_H_
#define RANKEX_SEARCH_DOCUMENTS_FIELD_COLUMN_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "search/schema/field_type.h"
#include "tensor/column.h"

namespace rankex {

// A view, which is cheap to copy. Its parts are typed as the children of a FieldType are.
struct FieldColumn {
  using Kind = FieldType::Kind;

  Kind kind = Kind::kString;
  size_t size = 0;
  // A bit for each row that is not null, from `first_bit` on. Null if no row is.
  const uint8_t* validity = nullptr;
  size_t first_bit = 0;
  // Bits from `first_bit` on, int64s, floats, doubles, or the bytes of strings.
  const void* values = nullptr;
  // Row r has the bytes, or the children's rows, from offsets[r] up to offsets[r + 1].
  const int64_t* offsets = nullptr;
  std::vector<FieldColumn> children;
  std::string name;  // Among its parent's children.
  // A null row has zeros, or no subspaces.
  TensorType tensor_type;
  ColumnView tensors;
  std::shared_ptr<const void> owner;  // Null if the memory is only lent.

  struct Range {
    size_t begin = 0;
    size_t end = 0;
    size_t size() const { return end - begin; }
  };

  bool IsNull(size_t row) const { return validity != nullptr && !Bit(validity, row); }
  // As in Vespa, an empty string, list or map is no value either.
  bool IsSet(size_t row) const {
    return !IsNull(row) && (offsets == nullptr || Parts(row).size() > 0);
  }
  // Of a string, a list or a map.
  Range Parts(size_t row) const {
    if (IsNull(row)) return {};
    return {static_cast<size_t>(offsets[row]), static_cast<size_t>(offsets[row + 1])};
  }
  absl::string_view String(size_t row) const {
    const Range bytes = Parts(row);
    return {static_cast<const char*>(values) + bytes.begin, bytes.size()};
  }
  int64_t Integer(size_t row) const { return static_cast<const int64_t*>(values)[row]; }
  bool Bool(size_t row) const { return !IsNull(row) && Bit(values, row); }

  // A primitive as an expression sees it: a string is its hash, and a null number is NaN.
  double Number(size_t row) const;
  // A primitive as a label, with every digit of a whole number. A null is empty.
  std::string Text(size_t row) const;
  // Null if there is none.
  const FieldColumn* Find(absl::string_view child) const;

 private:
  bool Bit(const void* bits, size_t row) const {
    const size_t index = first_bit + row;
    return (static_cast<const uint8_t*>(bits)[index / 8] >> index % 8 & 1) != 0;
  }
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_FIELD_COLUMN_H_
