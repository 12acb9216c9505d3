# Compiler cache, linker and sanitizers, when rankex is the project being built.

# A conda environment's compiler goes with that environment's libraries, not the system's.
if(DEFINED ENV{CONDA_PREFIX})
  set(conda "$ENV{CONDA_PREFIX}")
  cmake_path(IS_PREFIX conda "${CMAKE_CXX_COMPILER}" compiler_is_condas)
  if(compiler_is_condas)
    list(PREPEND CMAKE_PREFIX_PATH ${conda})
    list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
  endif()
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

find_program(RANKEX_CCACHE ccache)
if(RANKEX_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, checkouts in different places share their results.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
                                  ${RANKEX_CCACHE})
endif()

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold RANKEX_HAVE_MOLD)
if(RANKEX_HAVE_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

set(RANKEX_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(RANKEX_SANITIZE)
  add_compile_options(-fsanitize=${RANKEX_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${RANKEX_SANITIZE})
endif()
if(RANKEX_SANITIZE MATCHES fuzzer)
  include(${CMAKE_CURRENT_LIST_DIR}/Fuzzing.cmake)
endif()
