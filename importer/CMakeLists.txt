find_package(Protobuf REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_program(FLATC flatc REQUIRED)
find_path(FLATBUFFERS_INCLUDE_DIR flatbuffers/flatbuffers.h REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET hdf5)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

rankex_folder(importer
  PUBLIC rankex_expression
  PRIVATE Eigen3::Eigen protobuf::libprotobuf nlohmann_json::nlohmann_json PkgConfig::isal ${SNAPPY_LIBRARY}
          pugixml::pugixml PkgConfig::hdf5 PkgConfig::zip PkgConfig::re2 PkgConfig::utf8proc)
# Since version 22 protobuf's headers call abseil, which CMake's own search leaves out.
pkg_check_modules(protobuf_with_abseil REQUIRED protobuf)
target_link_libraries(rankex_importer PRIVATE ${protobuf_with_abseil_LINK_LIBRARIES})
rankex_optional_library(rankex_importer farmhash transform.cc)

# Each .proto file becomes a header beside its own path, such as "importer/onnx/onnx.pb.h".
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
foreach(proto ${protos})
  string(REPLACE ".proto" ".pb" stem ${PROJECT_BINARY_DIR}/generated/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --cpp_out=${PROJECT_BINARY_DIR}/generated ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/${proto}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  target_sources(rankex_importer PRIVATE ${stem}.cc)
endforeach()
set(catboost ${PROJECT_BINARY_DIR}/generated/importer/catboost)
add_custom_command(
  OUTPUT ${catboost}/catboost_generated.h
  COMMAND ${FLATC} --cpp -o ${catboost} ${CMAKE_CURRENT_SOURCE_DIR}/catboost/catboost.fbs
  DEPENDS catboost/catboost.fbs)
target_sources(rankex_importer PRIVATE ${catboost}/catboost_generated.h)
target_include_directories(rankex_importer SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated ${FLATBUFFERS_INCLUDE_DIR})

# Most of the time to load a large tree model goes into reading its JSON.
set_source_files_properties(trees/document.cc PROPERTIES COMPILE_OPTIONS $<${RANKEX_FOR_SPEED}:-O2>)
