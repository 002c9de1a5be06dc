cmake_minimum_required(VERSION 3.21)
project(legalize CXX)

find_package(spirv-fold 0.1 REQUIRED)

foreach(linkage shared static)
  add_executable(legalize-${linkage} legalize.cpp)
  target_compile_features(legalize-${linkage} PRIVATE cxx_std_17)
  target_link_libraries(legalize-${linkage} PRIVATE spirv-fold::${linkage})
endforeach()

add_executable(link link.cpp)
target_compile_features(link PRIVATE cxx_std_17)
target_link_libraries(link PRIVATE spirv-fold::shared)
