find_package(Iconv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

rankex_folder(base HOT
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::span absl::flat_hash_map
         absl::flat_hash_set absl::inlined_vector absl::function_ref
  PRIVATE PkgConfig::utf8proc nlohmann_json::nlohmann_json simdjson::simdjson PkgConfig::lz4
          PkgConfig::lzma PkgConfig::zstd ZLIB::ZLIB Eigen3::Eigen Iconv::Iconv Threads::Threads)
