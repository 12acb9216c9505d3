#ifndef RANKEX_IMPORTER_TENSORFLOW_OPS_TEXT_H_
#define RANKEX_IMPORTER_TENSORFLOW_OPS_TEXT_H_

#include "importer/tensorflow/op.h"

namespace rankex::tensorflow {

// The text of an input, which is refused if it has none.
std::shared_ptr<const Text> TextAt(Call& c, size_t input);

// Applies a transform to each element of a text.
Array Transformed(Builder& builder, const Text& text, Transform transform, DataType type);

// All the inputs, element by element.
Value JoinStrings(Call& c, const std::string& separator);

}  // namespace rankex::tensorflow

#endif  // RANKEX_IMPORTER_TENSORFLOW_OPS_TEXT_H_
