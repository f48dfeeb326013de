# Everything comes from the environment that ./dev creates (environment.yml).
find_package(Threads REQUIRED)
find_package(absl CONFIG REQUIRED)
find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(Iconv REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(roaring CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_program(THRIFT_COMPILER thrift REQUIRED)

# A target for a library that ships no CMake package.
function(import_library name header)
  find_library(${name}_LIBRARY ${name} PATH_SUFFIXES ${name} REQUIRED)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${ARGN} REQUIRED)
  add_library(external::${name} UNKNOWN IMPORTED)
  set_target_properties(external::${name} PROPERTIES
    IMPORTED_LOCATION ${${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

# Its own package turns on compression and a resolver's threads, which a server has no use for.
find_path(httplib_INCLUDE_DIR httplib.h REQUIRED)
add_library(external::httplib INTERFACE IMPORTED)
set_target_properties(external::httplib PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES ${httplib_INCLUDE_DIR}
  INTERFACE_COMPILE_DEFINITIONS CPPHTTPLIB_OPENSSL_SUPPORT)

# These come with Arrow, and give what its interfaces leave out: the ETags in a listing, and ORC's far timestamps.
import_library(aws-cpp-sdk-core aws/core/Aws.h)
import_library(aws-cpp-sdk-s3 aws/s3/S3Client.h)
import_library(aws-crt-cpp aws/crt/Api.h)
import_library(orc orc/OrcFile.hh)

import_library(edit editline/readline.h)
import_library(mariadb mariadb/mysql.h)
import_library(mimalloc mimalloc.h)
import_library(rdkafka librdkafka/rdkafka.h)
import_library(thrift thrift/Thrift.h)
import_library(utf8proc utf8proc.h)
import_library(xxhash xxhash.h)
import_library(duckdb duckdb/main/client_context.hpp $ENV{CONDA_PREFIX}/include/duckdb-internal)
