#include "eval/kernels/extensions.h"

#ifdef __x86_64__
#include <cpuid.h>
#include <hwy/detect_targets.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace rankex {

#ifdef __x86_64__

namespace {

// Linux lets a process use tiles once it has asked, unless a stack for signals is too small.
bool MayUseTiles() {
  constexpr int kRequestPermission = 0x1023;
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace

Extensions ExtensionsOf(int64_t target) {
  struct {
    unsigned a = 0, b = 0, c = 0, d = 0;
  } features, more;
  __get_cpuid_count(7, 0, &features.a, &features.b, &features.c, &features.d);
  if (features.a >= 1) __get_cpuid_count(7, 1, &more.a, &more.b, &more.c, &more.d);
  if (target == HWY_AVX2) return {.vnni = (more.a & bit_AVXVNNI) != 0};
  if (target != HWY_AVX3) return {};
  constexpr unsigned kTiles = 1U << 22 | 1U << 24 | 1U << 25;  // bfloat16, the tiles, and bytes.
  return {(features.c & bit_AVX512VNNI) != 0, (features.d & kTiles) == kTiles && MayUseTiles()};
}

#else

Extensions ExtensionsOf(int64_t /*target*/) { return {}; }

#endif

}  // namespace rankex
