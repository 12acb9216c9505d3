#ifndef RANKEX_EVAL_KERNELS_OPAQUE_H_
#define RANKEX_EVAL_KERNELS_OPAQUE_H_

namespace rankex {

// Hides where a value came from. Otherwise GCC takes apart addresses that were worked out ahead of
// a loop, and works them out again inside it.
template <typename T>
[[gnu::always_inline]] inline T Opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_OPAQUE_H_
