# A condition for options that make one file faster, which a sanitized build does without.
set(RANKEX_FOR_SPEED $<CONFIG:Release>)
if(RANKEX_SANITIZE)
  set(RANKEX_FOR_SPEED 0)
endif()

# Compiles the files of each folder as one, but for those with options of their own. Most of a file's
# time goes into libraries' headers and templates, which they then share.
function(rankex_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${name}")
  endforeach()
endfunction()

# The options that all of our own code is compiled with.
function(rankex_compile_options target level)
  if(RANKEX_SANITIZE MATCHES fuzzer)
    # Optimizing doubles the time to compile, so it is for the code that every fuzz target runs.
    set(level -O0)
    if(target MATCHES "^rankex_(base|tensor|expression|optimizer|eval)$")
      set(level -O1)
    endif()
  endif()
  # The strict build takes each file alone, and so checks that it includes what it uses.
  if(NOT RANKEX_WERROR)
    rankex_join_sources(${target})
  endif()
  # Fused multiply-add is always written out, so that the compiler cannot change a score.
  target_compile_options(${target} PRIVATE -ffp-contract=off -Wall -Wextra
                         -Wno-missing-field-initializers $<$<CONFIG:Release>:${level}>
                         $<$<BOOL:${RANKEX_WERROR}>:-Werror>)
endfunction()

# rankex_folder(NAME [HOT] [PUBLIC libraries...] [PRIVATE libraries...])
#
# Makes the static library rankex_NAME of every .cc file under the current folder. Only HOT folders,
# where documents are scored, are worth the compile time of -O2.
function(rankex_folder name)
  cmake_parse_arguments(arg "HOT" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(rankex_${name} STATIC ${sources})
  target_include_directories(rankex_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(rankex_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  rankex_compile_options(rankex_${name} $<IF:$<BOOL:${arg_HOT}>,-O2,-O1>)
endfunction()

# rankex_optional_library(TARGET LIBRARY SOURCE)
#
# Links a library that conda-forge does not have. Without it, SOURCE is compiled with
# RANKEX_WITHOUT_<LIBRARY>, and refuses the one job that needs it.
function(rankex_optional_library target library source)
  string(TOUPPER ${library} name)
  find_library(${name}_LIBRARY ${library})
  if(${name}_LIBRARY)
    target_link_libraries(${target} PRIVATE ${${name}_LIBRARY})
  else()
    message(STATUS "Building without lib${library}")
    set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS RANKEX_WITHOUT_${name})
  endif()
endfunction()
