find_package(Protobuf REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(FARMHASH_LIBRARY farmhash REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

rankex_folder(importer
  PUBLIC rankex_expression
  PRIVATE protobuf::libprotobuf nlohmann_json::nlohmann_json PkgConfig::isal ${FARMHASH_LIBRARY}
          ${SNAPPY_LIBRARY})
