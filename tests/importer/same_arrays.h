#ifndef RANKEX_TESTS_IMPORTER_SAME_ARRAYS_H_
#define RANKEX_TESTS_IMPORTER_SAME_ARRAYS_H_

#include <gtest/gtest.h>

#include <cmath>

#include "tensor/nd_array.h"

namespace rankex {

// The same type and shape, and elements that differ by no more than rounding in that type does.
inline testing::AssertionResult SameArrays(const NdArray& got, const NdArray& expected) {
  if (got.type != expected.type || got.shape != expected.shape) {
    return testing::AssertionFailure()
           << "got " << Info(got.type).name << PrintShape(got.shape) << ", expected "
           << Info(expected.type).name << PrintShape(expected.shape);
  }
  const double relative = got.type == DataType::kDouble ? 1e-9
                          : got.type == DataType::kHalf ? 2e-3
                          : IsFloating(got.type)        ? 2e-5
                                                        : 0;
  const double absolute = got.type == DataType::kDouble ? 0 : relative / 10;
  for (size_t i = 0; i < got.size(); ++i) {
    const double a = got.number(i);
    const double b = expected.number(i);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && std::fabs(a - b) <= absolute + relative * std::fabs(b)) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << got.text(i) << ", expected " << expected.text(i);
  }
  return testing::AssertionSuccess();
}

}  // namespace rankex

#endif  // RANKEX_TESTS_IMPORTER_SAME_ARRAYS_H_
