cmake_minimum_required(VERSION 3.20)
project(fasttf_tests LANGUAGES C)

set(CSRC ${CMAKE_CURRENT_SOURCE_DIR}/../../csrc)
add_subdirectory(${CSRC} fasttf)
include_directories(${CSRC})
add_compile_options(-Wall -Wextra $<$<BOOL:${FASTTF_WERROR}>:-Werror>)

add_executable(test_forward test_forward.c)
target_link_libraries(test_forward fasttf)

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(sweep_float32 EXCLUDE_FROM_ALL ../../tools/sweep_float32.c)
  target_compile_options(sweep_float32 PRIVATE -O3 -fno-trapping-math -fno-math-errno)
  target_link_libraries(sweep_float32 fasttf OpenMP::OpenMP_C)
endif()
