# Takes KStem's dictionary from Lucene at build time: from Debian's package, or else through Maven.

find_package(Java 11 REQUIRED COMPONENTS Runtime)
set(LUCENE_JARS "" CACHE STRING "Lucene's core and common analysis jars")

if(NOT LUCENE_JARS)
  file(GLOB jars /usr/share/java/lucene-core-8*.jar /usr/share/java/lucene-analyzers-common-8*.jar)
  if(NOT jars)
    find_program(MAVEN mvn)
    if(NOT MAVEN)
      message(FATAL_ERROR "English stemming needs Lucene's word lists. Install liblucene8-java or "
                          "Maven, or set LUCENE_JARS.")
    endif()
    foreach(artifact lucene-core lucene-analysis-common)
      execute_process(COMMAND ${MAVEN} --batch-mode --quiet dependency:copy
                              -Dartifact=org.apache.lucene:${artifact}:9.12.1
                              -DoutputDirectory=${PROJECT_BINARY_DIR}/lucene
                      WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
    file(GLOB jars ${PROJECT_BINARY_DIR}/lucene/*.jar)
  endif()
  set(LUCENE_JARS "${jars}" CACHE STRING "Lucene's core and common analysis jars" FORCE)
endif()

# rankex_kstem_words(TARGET GENERATOR)
#
# Lets the sources of TARGET include <kstem_words.inc>.
function(rankex_kstem_words target generator)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/kstem.generated)
  cmake_path(CONVERT "${LUCENE_JARS}" TO_NATIVE_PATH_LIST class_path)
  file(MAKE_DIRECTORY ${out})
  add_custom_command(
    OUTPUT ${out}/kstem_words.inc
    COMMAND ${Java_JAVA_EXECUTABLE} -cp ${class_path} ${generator} ${out}/kstem_words.inc
    DEPENDS ${generator}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  target_sources(${target} PRIVATE ${out}/kstem_words.inc)
  target_include_directories(${target} SYSTEM PRIVATE ${out})
endfunction()
