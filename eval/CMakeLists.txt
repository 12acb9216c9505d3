find_package(hwy REQUIRED)

rankex_folder(eval HOT PUBLIC rankex_optimizer PRIVATE hwy::hwy Threads::Threads)

# These configure Highway before they include it, and most include themselves for each of its targets.
file(GLOB alone kernels/*.cc)
set_source_files_properties(${alone} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Checks of arithmetic, inlined into every unrolled tile, would make these take minutes to compile.
if(RANKEX_SANITIZE MATCHES fuzzer)
  file(GLOB kernels kernels/*_kernel*.cc)
  set_source_files_properties(${kernels} PROPERTIES
                              COMPILE_FLAGS "-fno-sanitize=undefined,fuzzer-no-link -Qunused-arguments")
endif()

# This pass of GCC's moves each addition next to its only use, which turns interleaved sums into
# one long chain after another.
set_source_files_properties(kernels/matrix_kernels.cc kernels/product_kernels.cc
                            kernels/rough_kernels.cc kernels/transformer_kernels.cc PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
