// Chooses the dimensions under which arrays meet, so that few of them must be renamed.

#ifndef RANKEX_IMPORTER_ARRAY_ALIGNMENT_H_
#define RANKEX_IMPORTER_ARRAY_ALIGNMENT_H_

#include <vector>

#include "importer/array/array.h"

namespace rankex::array {

// Refuses operands that are not both floats of one width, both strings or both whole numbers.
void RequireOneType(const Array& a, const Array& b);

// For operands of one rank, a dimension for each axis on which any of them has one. The largest
// operand that is not a constant keeps its own.
Dimensions SharedDimensions(const std::vector<Array>& operands);

// For a padded axis that must have this size, with a check.
Array WithFixedSize(const Array& x, int axis, int64_t size);

// Gives the operands that are padded along `axis` one bound, or the size of one that is not, with
// checks that their sizes agree. Returns the length that they share, or null.
Array ShareLength(std::vector<Array>& operands, int axis);

// Broadcasts the operands to one shape. Returns an array without a definition that has that shape,
// its lengths, the SharedDimensions() and the first operand's type.
Array Align(std::vector<Array>& operands);

// Reshape() for an array that is padded. The open size takes over the length.
Array ReshapePadded(const Array& x, const Shape& shape);

}  // namespace rankex::array

#endif  // RANKEX_IMPORTER_ARRAY_ALIGNMENT_H_
