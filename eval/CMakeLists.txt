find_package(hwy REQUIRED)

rankex_folder(eval HOT PUBLIC rankex_optimizer PRIVATE hwy::hwy Threads::Threads)

# This pass of GCC's moves each addition next to its only use, which turns interleaved sums into
# one long chain after another.
set_source_files_properties(kernels/product_kernels.cc PROPERTIES
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ter>)
