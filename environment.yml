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
  - gmock
  - gtest
  - isa-l
  - libabseil
  - libcurl
  - libedit
  - libhwy
  - libiconv
  - libprotobuf
  - libutf8proc
  - libzip
  - lz4-c
  - nlohmann_json
  - pugixml
  - simdjson
  - snappy
  - xxhash
  - yaml-cpp
  - zlib
