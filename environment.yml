# The tools and libraries that rankex builds with, from conda-forge, for systems other than Debian 12.
name: rankex
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - antlr
  - antlr-cpp-runtime
  - cli11
  - eigen
  - gmock
  - gtest
  - isa-l
  - libabseil
  - libcurl
  - libedit
  - libhwy
  - libiconv
  - liblzma-devel
  - libprotobuf
  - libutf8proc
  - libzip
  - lz4-c
  - xz
  - nlohmann_json
  - pcre2
  - pugixml
  - re2
  - simdjson
  - snappy
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
