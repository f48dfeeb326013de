cmake_minimum_required(VERSION 3.28)
project(kyanite VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF) # ccache and clang-tidy reject the flags that scanning adds.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/dependencies.cmake)
include(cmake/web.cmake)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Werror)

# One library for the current folder under src/, named kyanite_<folder>. LINKS are seen by its users, USES are not.
function(kyanite_library)
  cmake_parse_arguments(ARG "" "" "LINKS;USES" ${ARGN})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(kyanite_${folder} STATIC ${sources})
  target_include_directories(kyanite_${folder} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(kyanite_${folder} PUBLIC ${ARG_LINKS} PRIVATE ${ARG_USES})
endfunction()

# For the loops over columns. Arrow's libraries need SSE 4.2 already; wider SIMD is chosen at run time.
set(KYANITE_KERNEL_OPTIONS $<$<CONFIG:Release>:-O3>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(APPEND KYANITE_KERNEL_OPTIONS -march=x86-64-v2)
endif()

# Each folder depends only on those before it.
foreach(folder base dialect measure model cube catalog storage source cubing statistics route scan sql spark
               advisor kylin_import engine report server cli)
  add_subdirectory(src/${folder})
endforeach()

include(cmake/install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
