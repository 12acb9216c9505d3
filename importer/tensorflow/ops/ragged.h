// Rows of varying length, which sparse tensors, crosses and parsed examples also have.

#ifndef RANKEX_IMPORTER_TENSORFLOW_OPS_RAGGED_H_
#define RANKEX_IMPORTER_TENSORFLOW_OPS_RAGGED_H_

#include "importer/tensorflow/value.h"

namespace rankex::tensorflow {

// Where each row of these lengths starts, and where the last one ends.
Array RowSplits(const Array& lengths);

// The row that each of `positions` lies in, with a check that there is one.
Array RowsAt(const Array& splits, const Array& positions);

// The indices, values and shape of the sparse tensor that has the `present` elements of a matrix,
// moved to the start of their rows.
Values Compacted(const Value& matrix, const Array& present);

inline Array Wide(const Array& x) { return Cast(x, DataType::kInt64); }

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_OPS_RAGGED_H_
