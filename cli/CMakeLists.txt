find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

set(folders)
foreach(folder expression importer eval profile api)
  if(TARGET rankex_${folder})
    list(APPEND folders rankex_${folder})
  endif()
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(rankex ${sources})
target_link_libraries(rankex PRIVATE ${folders} CLI11::CLI11 nlohmann_json::nlohmann_json
                                     PkgConfig::libedit)
rankex_compile_options(rankex -O1)
set_source_files_properties(command_line.cc PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS
                                               RANKEX_VERSION="${PROJECT_VERSION}")
set_target_properties(rankex PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
