cmake_minimum_required(VERSION 3.20)
project(fasttf LANGUAGES C)

option(FASTTF_OPENMP "Use OpenMP where the compiler has it" ON)
option(FASTTF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "fasttf needs the vector extensions of GCC or Clang")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# These come after the user's CFLAGS and so win. The kernels rest on exact IEEE arithmetic, and on
# an optimiser that inlines their formulas; only errno and exception traps are given up.
add_compile_options(-O2 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math
                    -Wall -Wextra -Wshadow $<$<BOOL:${FASTTF_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
include_directories(. include)

add_library(fasttf STATIC
  model/arrays.c model/catalogue.c model/containers.c model/decision.c model/forward.c
  model/backward.c model/gather.c model/links.c model/spheres.c model/transform.c
  model/layers/backward.c model/layers/build.c model/layers/collect.c model/layers/forward.c
  model/layers/planes.c model/layers/recipes.c model/layers/repairs.c model/distance/gradient.c
  model/model.c model/output.c model/output_arrays.c model/scale.c model/stage.c
  model/distance/block.c model/distance/careful.c model/distance/columns.c model/distance/form.c
  model/distance/matrix.c model/distance/metric.c model/distance/mixed.c
  model/distance/neighbors.c model/distance/recipes.c model/distance/scan.c
  runtime/cgroup.c runtime/dispatch.c runtime/error.c runtime/memory.c runtime/parallel.c
  runtime/threads.c)
target_include_directories(fasttf PUBLIC include)

find_package(Threads REQUIRED)
target_link_libraries(fasttf PUBLIC m Threads::Threads)

# Compiles every kernel for both dtypes; the remaining arguments are the compiler's flags.
function(add_kernel_set isa vector_bits)
  foreach(real_bits 32 64)
    set(target kernels_${isa}_f${real_bits})
    add_library(${target} OBJECT
      kernels/outputs.c kernels/terms/windows.c kernels/terms/units.c
      kernels/terms/metric_gradients.c kernels/combine.c
      kernels/softmax.c kernels/copy.c kernels/rows.c kernels/packing.c
      kernels/terms/differences.c kernels/terms/counts.c kernels/terms/ratios.c
      kernels/terms/gaps.c kernels/terms/product.c kernels/distance/prepare.c
      kernels/distance/finish.c kernels/distance/select.c kernels/distance/table.c kernels/table.c)
    target_compile_definitions(${target} PRIVATE
      FTF_ISA=${isa} FTF_VECTOR_BITS=${vector_bits} REAL_BITS=${real_bits})
    target_compile_options(${target} PRIVATE ${ARGN})
    target_sources(fasttf PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
endfunction()

# Interleaves the unrolled formulas, whose long dependency chains would fill the CPU's scheduler.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(kernels/outputs.c kernels/terms/windows.c PROPERTIES
    COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" FASTTF_X86_64)
add_kernel_set(baseline 128)
if(FASTTF_X86_64)
  add_kernel_set(avx2 256 -mavx2 -mfma)
  add_kernel_set(avx512 512 -mavx512f -mavx512dq -mfma)
endif()

set(openmp_libraries "")
if(FASTTF_OPENMP)
  find_package(OpenMP COMPONENTS C)
  if(OpenMP_C_FOUND)
    target_link_libraries(fasttf PRIVATE OpenMP::OpenMP_C)
    list(JOIN OpenMP_C_LIBRARIES "\n" openmp_libraries)
  endif()
endif()
# For builds that link the archive without CMake, one path a line.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/openmp_libraries.txt "${openmp_libraries}")
