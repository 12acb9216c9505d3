find_package(ZLIB REQUIRED)
find_package(pugixml REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

rankex_folder(search PUBLIC rankex_expression
              PRIVATE ZLIB::ZLIB pugixml::pugixml PkgConfig::utf8proc)
rankex_optional_library(rankex_search stemmer text/text_index.cc)

# This runs for each word.
set_source_files_properties(text/text_index.cc PROPERTIES COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O3>)
