cmake_minimum_required(VERSION 3.25)
project(rankex_xapian CXX)

if(NOT TARGET rankex::rankex)
  find_package(rankex 0.1 REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(xapian REQUIRED IMPORTED_TARGET xapian-core)

add_executable(xapian_search search.cc)
target_link_libraries(xapian_search PRIVATE rankex::rankex PkgConfig::xapian)
