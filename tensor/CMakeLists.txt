pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)

rankex_folder(tensor HOT
  PUBLIC absl::status absl::statusor absl::strings absl::str_format absl::span absl::flat_hash_map
         absl::flat_hash_set absl::inlined_vector absl::function_ref
  PRIVATE PkgConfig::xxhash nlohmann_json::nlohmann_json simdjson::simdjson)
