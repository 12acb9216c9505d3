// What the language cannot compute of matrices, and so is worked out at import. Each takes square
// matrices in the last two axes, and refuses those that are not known then.

#ifndef RANKEX_IMPORTER_ARRAY_LINEAR_ALGEBRA_H_
#define RANKEX_IMPORTER_ARRAY_LINEAR_ALGEBRA_H_

#include "importer/array/array.h"

namespace rankex::array {

Array Inverse(const Array& matrices);
// The lower factor, from the lower triangle.
Array Cholesky(const Array& matrices);
Array Determinant(const Array& matrices);
// The x for which matrices · x = b, where b need not be known.
Array Solve(const Array& matrices, const Array& b);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_LINEAR_ALGEBRA_H_
