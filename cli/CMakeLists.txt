find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cc serve/*.cc)
add_executable(rankex ${sources})
target_link_libraries(rankex PRIVATE rankex_api CLI11::CLI11 CURL::libcurl
                                     nlohmann_json::nlohmann_json PkgConfig::libedit)
rankex_compile_options(rankex -O1)
set_source_files_properties(command_line.cc deploy.cc PROPERTIES COMPILE_OPTIONS -O0)
set_target_properties(rankex PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The server. Of Boost it needs only headers, and its page is compiled in.
find_package(Boost 1.81 REQUIRED CONFIG)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
target_link_libraries(rankex PRIVATE Boost::headers PkgConfig::nghttp2)
foreach(kind html css js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS serve/page/page.${kind})
  file(READ serve/page/page.${kind} ${kind})
endforeach()
file(CONFIGURE OUTPUT page.generated/page_files.inc @ONLY CONTENT [[
constexpr char kHtml[] = R"page(@html@)page";
constexpr char kCss[] = R"page(@css@)page";
constexpr char kScript[] = R"page(@js@)page";
]])
set_source_files_properties(serve/page_files.cc PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/page.generated)
