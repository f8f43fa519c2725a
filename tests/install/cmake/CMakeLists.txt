cmake_minimum_required(VERSION 3.16)
project(consumer CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(bfc 0.1 REQUIRED)
add_executable(main main.cc)
target_link_libraries(main PRIVATE bfc::bfc)
