# The plugin's native half. The target opensearch_native leaves it, with the libraries that it
# needs, in the build folder's opensearch/bundle/, from where Maven takes it.

find_path(RANKEX_JNI_INCLUDE jni.h HINTS $ENV{JAVA_HOME}/include /usr/lib/jvm/default-java/include)
if(NOT RANKEX_JNI_INCLUDE)
  return()
endif()

add_library(rankex_jni MODULE EXCLUDE_FROM_ALL native/jni.cc)
target_include_directories(rankex_jni SYSTEM PRIVATE ${RANKEX_JNI_INCLUDE} ${RANKEX_JNI_INCLUDE}/linux)
target_link_libraries(rankex_jni PRIVATE rankex_api)
rankex_compile_options(rankex_jni -O2)
# Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
target_link_options(rankex_jni PRIVATE LINKER:--disable-new-dtags LINKER:--strip-debug
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(rankex_jni PROPERTIES BUILD_RPATH $ORIGIN)

add_custom_target(opensearch_native
  COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:rankex_jni> -DTO=${CMAKE_CURRENT_BINARY_DIR}/bundle
          -P ${CMAKE_CURRENT_SOURCE_DIR}/native/Bundle.cmake
  DEPENDS rankex_jni)
