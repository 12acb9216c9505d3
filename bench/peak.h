#ifndef RANKEX_BENCH_PEAK_H_
#define RANKEX_BENCH_PEAK_H_

namespace rankex {

// The rate of float multiply-adds that one core reaches with nothing else to do, counting each as
// two operations.
double MeasurePeakGigaflops();

}  // namespace rankex

#endif  // RANKEX_BENCH_PEAK_H_
