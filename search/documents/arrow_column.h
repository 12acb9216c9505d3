// An array of Arrow's C data interface as a field's column.

#ifndef RANKEX_SEARCH_DOCUMENTS_ARROW_COLUMN_H_
#define RANKEX_SEARCH_DOCUMENTS_ARROW_COLUMN_H_

#include <rankex/arrow.h>

#include <memory>

#include "absl/status/statusor.h"
#include "search/documents/field_column.h"

namespace rankex {

// The `size` rows from `first` on. Bools, int64s, floats, doubles and the bytes of strings stay
// where they are, which `owner` keeps alive. Other numbers are widened, and times become seconds
// since 1970.
absl::StatusOr<FieldColumn> ViewArrow(const ArrowSchema& schema, const ArrowArray& array,
                                      size_t first, size_t size,
                                      const std::shared_ptr<const void>& owner);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_ARROW_COLUMN_H_
