// The peer of the scalar workload: its formula as a plain loop over columns, with libm.

#include <cmath>
#include <cstddef>

extern "C" __attribute__((visibility("default"))) void ScalarLoop(const double* __restrict columns,
                                                                  size_t count,
                                                                  double* __restrict scores) {
  for (size_t i = 0; i < count; ++i) {
    const auto f = [&](size_t column) { return columns[column * count + i]; };
    scores[i] =
        0.3 * f(0) + 0.2 * f(1) * f(2) + 0.1 * std::log(1 + f(3)) +
        (f(4) > 0.5 ? f(5) * f(6) : f(7) - f(8)) + 1 / (1 + std::exp(-(f(9) * f(10) - f(11)))) +
        (f(12) < f(13) ? 0.7 * f(14) : f(15) / (1 + f(16))) + 0.05 * (f(17) + f(18)) * f(19);
  }
}
