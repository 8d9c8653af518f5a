cmake_minimum_required(VERSION 3.20)
project(fasttf_tests LANGUAGES C)

option(FASTTF_SANITIZE "Build with ASan and UBSan, and add the fuzzer; needs Clang" OFF)
if(FASTTF_SANITIZE)
  add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
# Some compilers fortify by default, which renames calls that the tests wrap.
add_compile_options(-U_FORTIFY_SOURCE)

set(CMAKE_INSTALL_LIBDIR lib) # where the tests look, on any distribution
set(CSRC ${CMAKE_CURRENT_SOURCE_DIR}/../../csrc)
add_subdirectory(${CSRC} fasttf)
include_directories(${CSRC} ${CSRC}/include)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-O1 -Wall -Wextra $<$<BOOL:${FASTTF_WERROR}>:-Werror>)
link_libraries(m)

function(wrap target)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} PRIVATE ${ARGN})
endfunction()

# Each test is linked twice: as test_NAME with OpenMP, and as test_NAME_serial without.
add_library(workloads OBJECT workloads.c)
foreach(name agreement allocation api forward sharing)
  add_library(${name} OBJECT test_${name}.c)
  add_executable(test_${name})
  target_link_libraries(test_${name} ${name} workloads fasttf::fasttf_static)
  add_executable(test_${name}_serial)
  target_link_libraries(test_${name}_serial ${name} workloads fasttf::fasttf_serial)
endforeach()
foreach(target test_allocation test_allocation_serial)
  wrap(${target} malloc calloc posix_memalign strdup asprintf free)
endforeach()

add_executable(test_cpu test_cpu.c)
target_link_libraries(test_cpu fasttf::fasttf_static)

if(FASTTF_SANITIZE)
  get_directory_property(kernels DIRECTORY ${CSRC} BUILDSYSTEM_TARGETS)
  list(FILTER kernels INCLUDE REGEX kernels)
  foreach(target ${kernels})
    target_compile_options(${target} PRIVATE -O1 -fno-unroll-loops -DFTF_KEEP_LOOPS)
  endforeach()
  # Coverage of the kernels would only slow the search: their paths hardly depend on the file.
  target_compile_options(fasttf_core PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(fuzz_model fuzz_model.c)
  target_link_options(fuzz_model PRIVATE -fsanitize=fuzzer)
  target_link_libraries(fuzz_model fasttf::fasttf_serial)
else()
  add_executable(test_real_time test_real_time.c)
  target_link_libraries(test_real_time fasttf::fasttf_static)
  wrap(test_real_time pthread_once pthread_mutex_lock pthread_create GOMP_parallel __kmpc_fork_call
       omp_get_max_threads)
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  add_executable(sweep_float32 EXCLUDE_FROM_ALL ../../tools/sweep_float32.c)
  target_compile_options(sweep_float32 PRIVATE -O3 -fno-trapping-math -fno-math-errno)
  target_link_libraries(sweep_float32 fasttf::fasttf_static OpenMP::OpenMP_C)
endif()
