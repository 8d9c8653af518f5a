cmake_minimum_required(VERSION 3.20)
file(STRINGS include/fasttf.h version_line REGEX "define FTF_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(fasttf VERSION ${version} LANGUAGES C)

option(FASTTF_OPENMP "Use OpenMP where the compiler has it" ON)
option(FASTTF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "fasttf needs the vector extensions of GCC or Clang")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# These come after the user's CFLAGS and so win. The kernels rest on exact IEEE arithmetic, and on
# an optimiser that inlines their formulas; only errno and exception traps are given up.
add_compile_options(-O2 -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math
                    -Wall -Wextra -Wshadow $<$<BOOL:${FASTTF_WERROR}>:-Werror>)
# Padding before functions and jumps' targets would be a hundredth of the library. Loops keep theirs.
add_compile_options("$<$<C_COMPILER_ID:GNU>:-fno-align-jumps;-fno-align-functions>")
add_compile_definitions(_GNU_SOURCE)
include_directories(. include)

# Compiled once and shared by every library below.
add_library(fasttf_core OBJECT
  file/checksum.c file/disk.c file/read.c file/write.c
  model/arrays.c model/backward.c model/catalogue.c model/decision.c model/forward.c model/kinds.c
  model/jacobian.c model/model.c model/names.c model/output.c model/output_arrays.c model/stage.c
  model/sweep.c
  model/activation.c model/containers.c model/gather.c model/impute.c model/links.c
  model/one_hot.c model/scale.c model/spheres.c model/tally.c
  model/layers/backward.c model/layers/build.c model/layers/collect.c
  model/layers/few_units.c model/layers/forward.c model/layers/matrices.c
  model/layers/planes.c model/layers/radial.c model/layers/recipes.c model/layers/repairs.c
  model/distance/block.c model/distance/careful.c model/distance/columns.c model/distance/form.c
  model/distance/gradient.c model/distance/magnify.c model/distance/matrix.c
  model/distance/few_rows.c model/distance/metric.c model/distance/mixed.c
  model/distance/neighbors.c model/distance/recipes.c model/distance/scan.c
  model/distance/tree.c model/distance/tree_search.c
  runtime/cgroup.c runtime/dispatch.c runtime/error.c runtime/memory.c runtime/pace.c
  training/crispness.c training/epoch.c training/objective.c training/parameters.c)
set(objects $<TARGET_OBJECTS:fasttf_core>)

# Compiles every kernel for both dtypes; the remaining arguments are the compiler's flags.
function(add_kernel_set isa vector_bits)
  foreach(real_bits 32 64)
    set(target fasttf_kernels_${isa}_f${real_bits})
    add_library(${target} OBJECT
      kernels/outputs.c kernels/terms/windows.c kernels/terms/units.c
      kernels/terms/metric_gradients.c kernels/combine.c kernels/radial.c
      kernels/softmax.c kernels/tallies.c kernels/losses.c kernels/forms.c
      kernels/columns.c kernels/copy.c kernels/rows.c kernels/packing.c
      kernels/circular.c kernels/spheres.c
      kernels/terms/differences.c kernels/terms/counts.c kernels/terms/ratios.c
      kernels/terms/gaps.c kernels/terms/product.c kernels/distance/prepare.c
      kernels/distance/finish.c kernels/distance/select.c kernels/distance/ranking.c
      kernels/distance/bytes.c kernels/distance/table.c kernels/table.c)
    target_compile_definitions(${target} PRIVATE
      FTF_ISA=${isa} FTF_VECTOR_BITS=${vector_bits} REAL_BITS=${real_bits})
    # Nothing is thrown through a kernel, and -g still tells a debugger how to unwind one.
    target_compile_options(${target} PRIVATE -fno-asynchronous-unwind-tables -fno-unwind-tables
                           ${ARGN})
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(objects ${objects} PARENT_SCOPE)
endfunction()

# Interleaves the unrolled formulas, whose long dependency chains would fill the CPU's scheduler.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set_source_files_properties(kernels/outputs.c kernels/radial.c kernels/terms/windows.c PROPERTIES
    COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()

include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" FASTTF_X86_64)
add_kernel_set(baseline 128)
if(FASTTF_X86_64)
  # GCC would clear each job with `rep stos`, which takes a tenth of the time of a single row.
  target_compile_options(fasttf_core PRIVATE $<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
  add_kernel_set(avx2 256 -mavx2 -mfma)
  add_kernel_set(avx512 512 -mavx512f -mavx512dq -mfma)
endif()

find_package(Threads REQUIRED)
if(FASTTF_OPENMP)
  find_package(OpenMP COMPONENTS C)
endif()
if(FASTTF_OPENMP AND OpenMP_C_FOUND)
  set(openmp_flag ${OpenMP_C_FLAGS})
  set(openmp_libraries ${OpenMP_C_LIBRARIES})
endif()

# Only these sources depend on OpenMP or on whether they are exported.
function(add_fasttf_library target type uses_openmp)
  add_library(${target} ${type} ${ARGN} ${objects} runtime/parallel.c runtime/threads.c
    api/distances.c api/models.c api/outputs.c api/report.c api/scoring.c)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE m Threads::Threads)
  if(uses_openmp AND openmp_flag)
    target_compile_options(${target} PRIVATE SHELL:${openmp_flag})
    target_include_directories(${target} PRIVATE ${OpenMP_C_INCLUDE_DIRS})
    # By path, so that a C++ or Fortran project need not look for C's OpenMP.
    target_link_libraries(${target} PRIVATE ${openmp_libraries})
  endif()
  add_library(fasttf::${target} ALIAS ${target})
endfunction()

add_fasttf_library(fasttf SHARED ON)
target_compile_definitions(fasttf PRIVATE FTF_EXPORTING)
# Some of the core serves only Python.
include(CheckLinkerFlag)
check_linker_flag(C LINKER:--gc-sections FASTTF_LINKER_COLLECTS)
target_link_options(fasttf PRIVATE $<$<BOOL:${FASTTF_LINKER_COLLECTS}>:LINKER:--gc-sections>)
set_target_properties(fasttf PROPERTIES VERSION ${version} SOVERSION ${PROJECT_VERSION_MAJOR})

add_fasttf_library(fasttf_static STATIC ON)
set_target_properties(fasttf_static PROPERTIES OUTPUT_NAME fasttf)

# The archive that the Python package carries, which needs no runtime library.
add_fasttf_library(fasttf_serial STATIC OFF EXCLUDE_FROM_ALL)

# For builds that link the archive without CMake, one path a line.
list(JOIN openmp_libraries "\n" openmp_lines)
file(WRITE ${PROJECT_BINARY_DIR}/openmp_libraries.txt "${openmp_lines}")

include(packaging/install.cmake)
