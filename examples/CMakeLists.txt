# A project of its own, which uses an installed skidless:
#   cmake -S examples -B FOLDER -DCMAKE_PREFIX_PATH=PREFIX && cmake --build FOLDER
cmake_minimum_required(VERSION 3.20)
project(skidless_examples LANGUAGES C CXX)

find_package(skidless 0.1 REQUIRED)

foreach(name samples plan decode)
	add_executable(${name} ${name}.c)
	target_link_libraries(${name} PRIVATE skidless::skidless)
endforeach()

add_executable(profile profile.cpp)
target_link_libraries(profile PRIVATE skidless::skidless)

add_executable(count count.c)
target_link_libraries(count PRIVATE skidless::static)
