# The fuzzers' targets run in every build on what was once found. The preset `sanitize` adds libFuzzer.
add_library(fuzz_targets STATIC EXCLUDE_FROM_ALL targets.cc)
target_link_libraries(fuzz_targets PUBLIC rankex_api rankex_profile)
rankex_compile_options(fuzz_targets -O0)

add_executable(fuzz_test EXCLUDE_FROM_ALL findings_test.cc)
target_link_libraries(fuzz_test PRIVATE fuzz_targets GTest::gmock_main)
rankex_compile_options(fuzz_test -O0)
add_test(NAME fuzz COMMAND fuzz_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(RANKEX_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzzer.cc)
  target_link_libraries(fuzzer PRIVATE fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
