#ifndef RANKEX_RELEVANCE_DIFFERENCE_H_
#define RANKEX_RELEVANCE_DIFFERENCE_H_

#include <string>

#include "tensor/tensor.h"

namespace rankex {

inline constexpr double kDefaultTolerance = 1e-6;

// How a value differs from what a test expects, cell by cell; empty if it does not. `expected` is a
// number, a literal or JSON, and may leave out its type. Cells agree within `tolerance`, or that
// share of the expected cell if it is beyond 1. NaN agrees with NaN. With the default, a cell must
// also be within 1% of an expected one that is not 0, or agree in the digits that were written.
std::string DescribeDifference(const Tensor& actual, const std::string& expected, double tolerance);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_DIFFERENCE_H_
