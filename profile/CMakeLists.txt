find_package(ZLIB REQUIRED)
find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

rankex_grammar(rankex_schema_grammar Schema)
rankex_folder(profile
  PUBLIC rankex_eval rankex_importer
  PRIVATE rankex_schema_grammar ZLIB::ZLIB pugixml::pugixml yaml-cpp::yaml-cpp PkgConfig::utf8proc)
rankex_optional_library(rankex_profile stemmer documents/text_index.cc)

# These run for each word or each document.
set_source_files_properties(documents/text_index.cc ranker.cc PROPERTIES
                            COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
