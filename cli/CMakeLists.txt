find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(rankex ${sources})
target_link_libraries(rankex PRIVATE rankex_api CLI11::CLI11 CURL::libcurl
                                     nlohmann_json::nlohmann_json PkgConfig::libedit)
rankex_compile_options(rankex -O1)
set_source_files_properties(command_line.cc deploy.cc PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(rankex PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
