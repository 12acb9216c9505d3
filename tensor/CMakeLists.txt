pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)

rankex_folder(tensor HOT PUBLIC rankex_base PRIVATE Eigen3::Eigen PkgConfig::xxhash PkgConfig::zip)
