kyanite_library(LINKS kyanite_storage
                USES Arrow::arrow_shared Parquet::parquet_shared PostgreSQL::PostgreSQL OpenSSL::SSL ZLIB::ZLIB
                     nlohmann_json::nlohmann_json roaring::roaring external::httplib external::mariadb external::rdkafka
                     external::thrift ${CMAKE_DL_LIBS})

# The metastore's client is generated while configuring, so that the linter finds its headers without a build.
set(generated ${PROJECT_BINARY_DIR}/thrift)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS hive/metastore.thrift)
if(${CMAKE_CURRENT_SOURCE_DIR}/hive/metastore.thrift IS_NEWER_THAN ${generated}/metastore_types.h)
  file(MAKE_DIRECTORY ${generated})
  execute_process(COMMAND ${THRIFT_COMPILER} --gen cpp:no_skeleton -out ${generated} hive/metastore.thrift
                  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
endif()
set(generated_sources ${generated}/metastore_types.cpp ${generated}/ThriftHiveMetastore.cpp)
target_sources(kyanite_source PRIVATE ${generated_sources})
set_source_files_properties(${generated_sources} PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(kyanite_source SYSTEM PRIVATE ${generated})
