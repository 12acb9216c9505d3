find_package(GTest REQUIRED)

# One executable for each folder, from the .cc files in the folder of the same name here.
# Tests run from the root of the checkout, so they name testdata/ and docs/ by relative paths.
foreach(folder tensor expression importer optimizer eval profile api cli)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${folder}_test EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${folder}_test PRIVATE rankex_${folder} GTest::gmock_main)
  # Importers and passes are tested by running what they make.
  if(TARGET rankex_eval AND folder MATCHES "importer|optimizer")
    target_link_libraries(${folder}_test PRIVATE rankex_eval)
  endif()
  rankex_compile_options(${folder}_test -O0)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  list(APPEND test_targets ${folder}_test)
endforeach()

add_custom_target(tests ALL DEPENDS ${test_targets})
