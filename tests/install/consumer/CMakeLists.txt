cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

find_package(krylith ${WANTED_VERSION} REQUIRED)

set(CMAKE_CXX_STANDARD 11)
set_source_files_properties(main.c PROPERTIES LANGUAGE CXX)

add_executable(shared main.c)
target_link_libraries(shared PRIVATE krylith::krylith)

add_executable(static main.c)
target_link_libraries(static PRIVATE krylith::static)
