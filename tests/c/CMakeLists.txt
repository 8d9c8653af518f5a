cmake_minimum_required(VERSION 3.20)
project(fasttf_tests LANGUAGES C)

option(FASTTF_SANITIZE "Build with ASan and UBSan, and add the fuzzer; needs Clang" OFF)
if(FASTTF_SANITIZE)
  add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

set(CSRC ${CMAKE_CURRENT_SOURCE_DIR}/../../csrc)
add_subdirectory(${CSRC} fasttf)
include_directories(${CSRC})
add_compile_options(-Wall -Wextra $<$<BOOL:${FASTTF_WERROR}>:-Werror>)
link_libraries(fasttf::fasttf_static m)

add_executable(test_forward test_forward.c)
add_executable(test_api test_api.c)

if(FASTTF_SANITIZE)
  # Coverage of the kernels would only slow the search: their paths hardly depend on the file.
  target_compile_options(fasttf_core PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzz_model fuzz_model.c)
  target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
else()
  add_executable(test_real_time test_real_time.c)
  foreach(name pthread_once pthread_mutex_lock pthread_create GOMP_parallel __kmpc_fork_call
               omp_get_max_threads)
    target_link_options(test_real_time PRIVATE LINKER:--wrap=${name})
  endforeach()
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(sweep_float32 EXCLUDE_FROM_ALL ../../tools/sweep_float32.c)
  target_compile_options(sweep_float32 PRIVATE -O3 -fno-trapping-math -fno-math-errno)
  target_link_libraries(sweep_float32 OpenMP::OpenMP_C)
endif()
