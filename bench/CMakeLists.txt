# Nothing here is built by default; bench/run builds what it needs.

find_package(hwy REQUIRED)
find_package(benchmark QUIET)

add_executable(bench_driver EXCLUDE_FROM_ALL driver.cc peak.cc)
target_link_libraries(bench_driver PRIVATE rankex_model hwy::hwy)
set_source_files_properties(peak.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
rankex_compile_options(bench_driver -O2)

add_executable(bench_large_driver EXCLUDE_FROM_ALL large/driver.cc)
target_link_libraries(bench_large_driver PRIVATE rankex_api)
rankex_compile_options(bench_large_driver -O1)

pkg_check_modules(xapian QUIET IMPORTED_TARGET xapian-core)
if(xapian_FOUND)
  add_executable(bench_text_driver EXCLUDE_FROM_ALL text/driver.cc)
  target_link_libraries(bench_text_driver PRIVATE rankex_api PkgConfig::xapian)
  rankex_compile_options(bench_text_driver -O1)
endif()

add_library(bench_scalar_loop MODULE EXCLUDE_FROM_ALL scalar_loop.cc)
rankex_compile_options(bench_scalar_loop -O3)

if(benchmark_FOUND)
  add_executable(bench_kernels EXCLUDE_FROM_ALL kernels.cc)
  target_link_libraries(bench_kernels PRIVATE rankex_eval benchmark::benchmark Eigen3::Eigen)
  # For Eigen alone; the kernels are in the library. GCC 12 warns of its own AVX-512 headers.
  target_compile_options(bench_kernels PRIVATE -march=native $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  rankex_compile_options(bench_kernels -O2)
endif()
