// Highway's settings for our kernels. Include this before any of Highway's headers.

#ifndef RANKEX_EVAL_KERNELS_TARGETS_H_
#define RANKEX_EVAL_KERNELS_TARGETS_H_

// Each target compiles every kernel once more, so those that add little are left out. The kernels
// keep vectors in arrays, which SVE does not allow. The bits below AVX3 are its variants for later
// processors, which would be chosen in place of the kernels that are written for it.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
#define HWY_DISABLED_TARGETS (~(HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | (HWY_AVX3 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
#define HWY_COMPILE_ALL_ATTAINABLE

// The exported function as compiled for one target, which need not be the best one.
#define RANKEX_FOR_TARGET(function, target)         \
  (*HWY_DISPATCH_TABLE(function)[([](int64_t bit) { \
    hwy::ChosenTarget chosen;                       \
    chosen.Update(bit);                             \
    return chosen.GetIndex();                       \
  })(target)])

#endif  // RANKEX_EVAL_KERNELS_TARGETS_H_
