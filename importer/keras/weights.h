// Finds each layer's weights, which neither kind of file stores by name.

#ifndef RANKEX_IMPORTER_KERAS_WEIGHTS_H_
#define RANKEX_IMPORTER_KERAS_WEIGHTS_H_

#include "importer/keras/layer.h"

namespace rankex::keras {

// A layer whose weights are not all there gets a problem.
void AssignWeights(const File& file, Layer& model);

}  // namespace rankex::keras

#endif  // RANKEX_IMPORTER_KERAS_WEIGHTS_H_
