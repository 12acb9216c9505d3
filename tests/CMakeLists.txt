find_package(GTest REQUIRED)

add_library(subject STATIC EXCLUDE_FROM_ALL subject.cc)
target_link_libraries(subject PUBLIC rankex_eval GTest::gtest)
rankex_compile_options(subject -O1)

add_library(ranking STATIC EXCLUDE_FROM_ALL ranking.cc)
target_link_libraries(ranking PUBLIC rankex_relevance)
rankex_compile_options(ranking -O0)

# It defines malloc, which no header may have declared.
set_source_files_properties(eval/allocations.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# One executable for each folder, from the .cc files in the folder of the same name here.
# Tests run from the root of the checkout, so they name testdata/ and docs/ by relative paths.
foreach(folder base tensor expression importer optimizer eval search profile api cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${folder}_test PRIVATE GTest::gmock_main)
  if(folder STREQUAL cli)
    target_link_libraries(cli_test PRIVATE rankex_tensor)
    add_dependencies(cli_test rankex)
    set_source_files_properties(cli/run_rankex.cc PROPERTIES
                                COMPILE_DEFINITIONS RANKEX_COMMAND="${PROJECT_BINARY_DIR}/rankex")
  else()
    target_link_libraries(${folder}_test PRIVATE rankex_${folder})
  endif()
  if(folder STREQUAL expression)
    target_link_libraries(expression_test PRIVATE rankex_expression_grammar rankex_schema_grammar)
  endif()
  # Importers and passes are tested by running what they make.
  if(TARGET rankex_eval AND folder MATCHES "importer|optimizer")
    target_link_libraries(${folder}_test PRIVATE rankex_eval)
  endif()
  if(TARGET rankex_api AND folder STREQUAL "importer")
    target_link_libraries(importer_test PRIVATE rankex_api)
  endif()
  # Documents are tested by ranking them.
  if(folder MATCHES "search|profile")
    target_link_libraries(${folder}_test PRIVATE ranking)
  endif()
  if(folder MATCHES "optimizer|eval")
    target_link_libraries(${folder}_test PRIVATE subject Eigen3::Eigen)
  endif()
  rankex_compile_options(${folder}_test -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  list(APPEND test_targets ${folder}_test)
endforeach()

# The example programs use librankex.so as any other project would.
add_subdirectory(../examples/embed embed)
add_subdirectory(../examples/xapian xapian)
if(RANKEX_SANITIZE)
  set_target_properties(rank_c PROPERTIES LINKER_LANGUAGE CXX)  # For the C++ part of their runtime.
endif()
function(example_test name expected)
  add_test(NAME ${name} COMMAND ${name} ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION ${expected})
endfunction()
example_test(rank_cpp "^id:blog:post::the-complete-guide-to-telescopes 0.968")
example_test(rank_c "^id:blog:post::the-complete-guide-to-telescopes 0.968")
example_test(xapian_search "title\n[0-9. ]+A field guide" examples/xapian "garden birds")

add_subdirectory(fuzz)

add_custom_target(tests ALL DEPENDS ${test_targets} fuzz_test)
