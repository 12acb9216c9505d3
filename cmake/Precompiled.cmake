# Precompiled headers of other libraries, which take a third off a first build.

# rankex_precompile(TARGET [more headers...])
function(rankex_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <cmath> <filesystem> <functional> <iostream> <map> <memory> <numeric> <optional>
    <set> <string> <variant> <vector> <absl/container/flat_hash_map.h>
    <absl/container/flat_hash_set.h> <absl/status/statusor.h> <absl/strings/str_cat.h>
    <absl/strings/str_format.h> <absl/strings/str_join.h> <absl/strings/str_split.h> ${ARGN})
  # What ccache needs to work with them.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>
                         "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  cmake_language(EVAL CODE "cmake_language(DEFER CALL rankex_skip_special_sources ${target})")
endfunction()

# A file with options of its own cannot share what was compiled without them.
function(rankex_skip_special_sources target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_source_file_property(options ${source} COMPILE_OPTIONS)
    if(options)
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
endfunction()
