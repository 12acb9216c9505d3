#ifndef RANKEX_TENSOR_FORMS_GRID_H_
#define RANKEX_TENSOR_FORMS_GRID_H_

#include <string>

#include "tensor/tensor.h"

namespace rankex {

// A value for people to read. The last indexed dimension runs across, and each line starts with its
// labels and indexes along the others. Long runs of lines and columns are cut short in the middle.
//
//   tensor(x[2],y[3])
//   x \ y |  0   1   2
//   0     |  1   2   3
//   1     | 10  20  30
std::string PrintGrid(const Tensor& value);

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_GRID_H_
