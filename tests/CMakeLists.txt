find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# One program for the files of tests/<folder>.
function(kyanite_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_test ${sources})
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gmock_main rapidcheck rapidcheck_gtest)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

kyanite_test(base kyanite_base)
kyanite_test(model kyanite_model)
kyanite_test(measure kyanite_measure)
kyanite_test(cube kyanite_cube)
kyanite_test(cubing kyanite_cubing)
kyanite_test(dialect kyanite_dialect)
kyanite_test(engine kyanite_server Arrow::arrow_shared)
kyanite_test(cli kyanite_cli)

target_compile_definitions(engine_test PRIVATE KYANITE_SQL_CASES="${CMAKE_CURRENT_SOURCE_DIR}/sql")

find_program(KYANITE_PYTHON python REQUIRED)
add_test(NAME fuzz.quick
  COMMAND ${KYANITE_PYTHON} -m fuzz --queries 1600 --seed 1 --jobs 1 --binary $<TARGET_FILE:kyanite>
          --keep ${CMAKE_CURRENT_BINARY_DIR}/fuzz)
add_test(NAME fuzz.can_fail COMMAND ${KYANITE_PYTHON} -m unittest tests.fuzz.answers_test tests.fuzz.run_test)
set_tests_properties(fuzz.quick fuzz.can_fail PROPERTIES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} ENVIRONMENT KYANITE_BINARY=$<TARGET_FILE:kyanite>)

add_test(NAME histories.quick
  COMMAND ${KYANITE_PYTHON} -m tests.histories --binary $<TARGET_FILE:kyanite> --steps 600 --seed 1 --jobs 1)
set_tests_properties(histories.quick PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# One test for each Python module of these folders.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     advisor/*_test.py migration/*_test.py release/*_test.py safety/*_test.py server/*_test.py sources/*_test.py)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize") # Only the optimised program is packed, and held to its memory limit.
  list(REMOVE_ITEM modules release/package_test.py server/memory_test.py)
endif()
foreach(file ${modules})
  string(REGEX REPLACE "(.*)/(.*)\\.py" "\\1.\\2" module ${file})
  add_test(NAME ${module} COMMAND ${KYANITE_PYTHON} -m unittest tests.${module})
  set_tests_properties(${module} PROPERTIES
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} ENVIRONMENT KYANITE_BINARY=$<TARGET_FILE:kyanite>)
endforeach()

add_test(NAME web.units COMMAND node --test "tests/*.test.ts")
add_test(NAME web.browser COMMAND node_modules/.bin/playwright test --output ${CMAKE_CURRENT_BINARY_DIR}/web)
set_tests_properties(web.units web.browser PROPERTIES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web ENVIRONMENT KYANITE_BINARY=$<TARGET_FILE:kyanite>)

# Only compiled here, so that they keep up with the code. ./dev fuzz-target runs them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_targets/*.cc)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE kyanite_base)

add_test(NAME cluster.short COMMAND ${KYANITE_PYTHON} -m unittest discover -s tests/cluster -t . -p *_test.py)
set_tests_properties(cluster.short PROPERTIES
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} ENVIRONMENT KYANITE_BINARY=$<TARGET_FILE:kyanite> TIMEOUT 1200 COST 1000)

foreach(library failing_writes recorded_writes)
  add_library(${library} MODULE crash/${library}.cc)
  target_link_libraries(${library} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize") # A sanitizer must be the first library that is loaded.
  add_test(NAME crash.quick COMMAND ${KYANITE_PYTHON} -m tests.crash --binary $<TARGET_FILE:kyanite>
           --shim $<TARGET_FILE:failing_writes> --recorder $<TARGET_FILE:recorded_writes> --kills 3 --seed 1)
  set_tests_properties(crash.quick PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} PROCESSORS 2)
endif()
