find_package(pugixml REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

rankex_grammar(rankex_indexing_grammar schema/Indexing)
rankex_grammar(rankex_selection_grammar documents/Selection)
rankex_folder(search
  PUBLIC rankex_expression
  PRIVATE rankex_indexing_grammar rankex_selection_grammar absl::time pugixml::pugixml
          PkgConfig::re2 PkgConfig::utf8proc)
rankex_optional_library(rankex_search stemmer text/text_index.cc)
# For Arrow's structs, which the installed headers declare.
target_include_directories(rankex_search PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)

# These run for each word or each value.
set_source_files_properties(text/text_index.cc documents/field_builder.cc PROPERTIES
                            COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
