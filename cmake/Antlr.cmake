# Finds the ANTLR tool and its C++ runtime, and generates parsers at build time.

find_program(ANTLR_TOOL antlr4 REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_LIBRARY antlr4-runtime REQUIRED)

# Version 4.10 changed how a parser's tables are stored, so both must be on one side of it.
if(NOT DEFINED ANTLR_TOOL_VERSION)
  execute_process(COMMAND ${ANTLR_TOOL} OUTPUT_VARIABLE banner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" version "${banner}")
  set(ANTLR_TOOL_VERSION ${version} CACHE INTERNAL "")
endif()
if(EXISTS ${ANTLR_INCLUDE_DIR}/atn/SerializedATNView.h)
  set(antlr_sides_agree ${ANTLR_TOOL_VERSION} VERSION_GREATER_EQUAL 4.10)
else()
  set(antlr_sides_agree ${ANTLR_TOOL_VERSION} VERSION_LESS 4.10)
endif()
if(NOT (${antlr_sides_agree}))
  message(FATAL_ERROR "The ANTLR tool ${ANTLR_TOOL} (${ANTLR_TOOL_VERSION}) and the runtime in "
                      "${ANTLR_INCLUDE_DIR} must both be older than 4.10, or both newer.")
endif()

# Clang, and so clang-tidy, rejects a header of the 4.9 runtime under C++20. Generated parsers have no
# use for it, so this overlay hides it.
set(ANTLR_OVERLAY ${PROJECT_BINARY_DIR}/antlr-overlay.yaml)
if(ANTLR_TOOL_VERSION VERSION_LESS 4.10)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.h CONTENT "")
  file(CONFIGURE OUTPUT ${ANTLR_OVERLAY} CONTENT [[{version: 0, roots: [{type: file,
    name: "${ANTLR_INCLUDE_DIR}/misc/InterpreterDataReader.h",
    external-contents: "${PROJECT_BINARY_DIR}/empty.h"}]}]])
endif()

# rankex_grammar(TARGET [FOLDER/]NAME)
#
# Makes the library TARGET from NAME.g4, with the headers NAMELexer.h and NAMEParser.h in the
# namespace rankex::grammar.
function(rankex_grammar target path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/${name}.generated)
  add_custom_command(
    OUTPUT ${out}/${name}Lexer.cpp ${out}/${name}Lexer.h ${out}/${name}Parser.cpp
           ${out}/${name}Parser.h
    COMMAND ${ANTLR_TOOL} -Dlanguage=Cpp -no-listener -Werror -package rankex::grammar -o ${out}
            ${name}.g4
    DEPENDS ${path}.g4
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  add_library(${target} STATIC ${out}/${name}Lexer.cpp ${out}/${name}Parser.cpp)
  target_include_directories(${target} SYSTEM PUBLIC ${out} ${ANTLR_INCLUDE_DIR})
  target_link_libraries(${target} PUBLIC ${ANTLR_LIBRARY})
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND EXISTS ${ANTLR_OVERLAY})
    target_compile_options(${target} PUBLIC "SHELL:-ivfsoverlay '${ANTLR_OVERLAY}'")
  endif()
  # Older tools write u8"" literals where the runtime takes std::string.
  target_compile_options(${target} PRIVATE -fno-char8_t -w -O1)
endfunction()
