include(${PROJECT_SOURCE_DIR}/cmake/KStem.cmake)
find_package(pugixml REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

rankex_grammar(rankex_indexing_grammar schema/Indexing)
rankex_grammar(rankex_selection_grammar documents/Selection)
rankex_grammar(rankex_typed_grammar tree/Typed)
rankex_grammar(rankex_yql_grammar query/Yql)
rankex_folder(search
  PUBLIC rankex_expression
  PRIVATE rankex_indexing_grammar rankex_selection_grammar rankex_typed_grammar rankex_yql_grammar
          absl::time pugixml::pugixml PkgConfig::re2 PkgConfig::utf8proc)
rankex_optional_library(rankex_search stemmer text/stemmer.cc)
rankex_kstem_words(rankex_search text/KStemWords.java)
# For Arrow's structs, which the installed headers declare.
target_include_directories(rankex_search PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)

# These run for each word, posting or value.
set_source_files_properties(documents/field_builder.cc match/probe.cc match/rows.cc match/unpack.cc
                            text/text_indexer.cc text/tokens.cc text/unicode.cc
                            PROPERTIES COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
