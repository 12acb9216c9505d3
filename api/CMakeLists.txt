rankex_folder(api PUBLIC rankex_relevance)
target_include_directories(rankex_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
set_source_files_properties(access.cc PROPERTIES COMPILE_DEFINITIONS
                                                 RANKEX_VERSION="${PROJECT_VERSION}")

# librankex.so holds all the folders, and shows only what the installed headers declare.
add_library(rankex_library SHARED $<TARGET_OBJECTS:rankex_api>)
add_library(rankex::rankex ALIAS rankex_library)
target_link_libraries(rankex_library PRIVATE rankex_api)
target_compile_features(rankex_library INTERFACE cxx_std_20)
target_sources(rankex_library PUBLIC FILE_SET HEADERS BASE_DIRS include FILES
               include/rankex/arrow.h
               include/rankex/c_api.h include/rankex/matchers.h include/rankex/rankex.h
               include/rankex/relevance.h include/rankex/serving.h include/rankex/shard.h
               include/rankex/text.h)
target_link_options(rankex_library PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(rankex_library PROPERTIES
  OUTPUT_NAME rankex EXPORT_NAME rankex VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR} LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
