// How much a matrix can lengthen a vector.

#ifndef RANKEX_EVAL_INSTRUCTIONS_SPECTRAL_NORM_H_
#define RANKEX_EVAL_INSTRUCTIONS_SPECTRAL_NORM_H_

#include <cstddef>

#include "eval/kernels/kernels.h"

namespace rankex {

// Whether the bound below takes no more than a few hundredths of a second.
bool IsSpectralNormAffordable(size_t rows, size_t columns);

// An upper bound on the largest singular value of a row-major matrix: the 16-norm of them all.
// For a layer's weights it is several times less than the Frobenius norm, which is their 2-norm.
double BoundSpectralNorm(const Kernels& kernels, const float* cells, size_t rows, size_t columns);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_SPECTRAL_NORM_H_
