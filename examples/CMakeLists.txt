# Against an installed fasttf: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.20)
project(fasttf_examples LANGUAGES C)

find_package(fasttf 0.2 REQUIRED)

add_executable(classify classify.c)
target_link_libraries(classify fasttf::fasttf)

add_executable(from_arrays from_arrays.c)
target_link_libraries(from_arrays fasttf::fasttf_static)
