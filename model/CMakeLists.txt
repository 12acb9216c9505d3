pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

rankex_folder(model
  PUBLIC rankex_eval rankex_importer
  PRIVATE PkgConfig::pcre2 PkgConfig::utf8proc PkgConfig::xxhash)
