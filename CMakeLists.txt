cmake_minimum_required(VERSION 3.25)
project(rankex VERSION 0.1.0 DESCRIPTION "A ranking engine for tensor expressions" LANGUAGES C CXX)

option(RANKEX_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RANKEX_PYTHON "Build the Python module, as pip does" OFF)
option(RANKEX_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Toolchain.cmake)
include(cmake/Folder.cmake)
include(cmake/Antlr.cmake)

find_package(absl REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# A folder may use only those before it.
foreach(folder base tensor expression importer optimizer eval model search profile relevance api cli)
  add_subdirectory(${folder})
endforeach()

if(RANKEX_PYTHON)
  add_subdirectory(python)
else()
  include(cmake/Package.cmake)
endif()
add_subdirectory(opensearch)
if(TARGET rankex_jni)
  target_compile_options(rankex_jni PRIVATE "SHELL:-include '${PROJECT_SOURCE_DIR}/cmake/mallinfo2.h'")
endif()

if(RANKEX_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
