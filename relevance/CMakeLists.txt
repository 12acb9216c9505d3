find_package(pugixml REQUIRED)
find_package(yaml-cpp REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

rankex_folder(relevance PUBLIC rankex_profile PRIVATE Eigen3::Eigen pugixml::pugixml yaml-cpp::yaml-cpp)
