#include "eval/kernels/kernels.h"

#include "eval/kernels/targets.h"

#include <hwy/targets.h>

#include "absl/strings/ascii.h"

namespace rankex {

const std::vector<Kernels>& AvailableKernels() {
  static const auto* const available = [] {
    auto* all = new std::vector<Kernels>;
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      Kernels& kernels = all->emplace_back();
      kernels.target = target;
      kernels.instruction_set = target == HWY_AVX3 ? "avx512"
                                : target == HWY_EMU128
                                    ? "scalar"
                                    : absl::AsciiStrToLower(hwy::TargetName(target));
      ChooseCellKernels(kernels);
      ChooseMatrixKernels(kernels);
      ChooseProductKernels(kernels);
      ChooseTransformerKernels(kernels);
      ChooseRoughKernels(kernels);
      ChooseForestKernel(kernels);
    }
    return all;
  }();
  return *available;
}

}  // namespace rankex
