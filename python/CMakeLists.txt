find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_STATIC STABLE_ABI NB_DOMAIN rankex core.cc relevance.cc)
target_link_libraries(_core PRIVATE rankex_api)
# Other modules in the process, such as TensorFlow, have their own protobuf and abseil.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

set_target_properties(_core rankex PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _core LIBRARY DESTINATION rankex)
install(TARGETS rankex RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
