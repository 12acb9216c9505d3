# Two programs that rank the blog example, from the root of the checkout. They use an installed
# rankex, or with -DRANKEX_GIT_URL=... one that is fetched and built along with them.
cmake_minimum_required(VERSION 3.25)
project(rankex_embed C CXX)

if(RANKEX_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(rankex GIT_REPOSITORY ${RANKEX_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(rankex)
elseif(NOT TARGET rankex::rankex)
  find_package(rankex 0.1 REQUIRED)
endif()

add_executable(rank_cpp rank.cc)
add_executable(rank_c rank.c)
target_link_libraries(rank_cpp PRIVATE rankex::rankex)
target_link_libraries(rank_c PRIVATE rankex::rankex)
