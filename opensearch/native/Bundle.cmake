# Copies LIBRARY to the folder TO, with every shared library that it needs but the C library's.

file(GET_RUNTIME_DEPENDENCIES MODULES ${LIBRARY} RESOLVED_DEPENDENCIES_VAR needed
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
file(REMOVE_RECURSE ${TO})
file(MAKE_DIRECTORY ${TO}/licenses)
find_program(dpkg_query dpkg-query)
foreach(library ${LIBRARY} ${needed})
  cmake_path(GET library FILENAME name)
  file(COPY_FILE ${library} ${TO}/${name})
  # Whoever passes the zip on must pass these on too.
  if(dpkg_query)
    execute_process(COMMAND ${dpkg_query} --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[^:]+" package "${owner}")
    if(EXISTS /usr/share/doc/${package}/copyright)
      file(COPY_FILE /usr/share/doc/${package}/copyright ${TO}/licenses/${package}.txt)
    endif()
  endif()
endforeach()
