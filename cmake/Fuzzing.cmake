# The build that both the fuzzer and the tests run in. It is made from cold in CI, so it leaves out
# what is slow to compile and finds nothing.

# Libraries' templates are checked for bad addresses only, and do not count as coverage.
file(CONFIGURE OUTPUT unchecked.txt CONTENT "[undefined]\nsrc:/usr/*\n")
file(CONFIGURE OUTPUT covered.txt CONTENT
     "src:*\nfun:_ZN6rankex*\nfun:_ZNK6rankex*\nfun:_ZZN6rankex*\nfun:_ZZNK6rankex*\n")
add_compile_options(-fsanitize-ignorelist=${PROJECT_BINARY_DIR}/unchecked.txt
                    -fsanitize-coverage-allowlist=${PROJECT_BINARY_DIR}/covered.txt)
add_compile_definitions(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION _GLIBCXX_ASSERTIONS)
