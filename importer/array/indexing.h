// What gathering and scattering share.

#ifndef RANKEX_IMPORTER_ARRAY_INDEXING_H_
#define RANKEX_IMPORTER_ARRAY_INDEXING_H_

#include "importer/array/ops.h"

namespace rankex::array {

// The positions as int64, counted from the start of an axis of `size`.
Array FromStart(const Array& positions, const Array& size, Outside outside);

// Adds the check that `outside` asks for, in case `subject` is needed.
void RequireWithin(const Array& positions, const Array& size, Outside outside,
                   const Array& subject);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_INDEXING_H_
