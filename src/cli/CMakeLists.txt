kyanite_library(LINKS kyanite_server kyanite_kylin_import
                USES CLI11::CLI11 external::edit external::httplib OpenSSL::SSL indicators::indicators nlohmann_json::nlohmann_json)

add_executable(kyanite main.cc)
target_link_libraries(kyanite PRIVATE kyanite_cli)
# The loader searches libraries in this order for each of 75,000 symbols, so those that define most come first.
target_link_options(kyanite PRIVATE $<$<CONFIG:Release>:LINKER:--as-needed $<TARGET_FILE:external::duckdb>
                    -lstdc++ -lc $<TARGET_FILE:Arrow::arrow_shared> $<TARGET_FILE:Parquet::parquet_shared>>)
set_target_properties(kyanite PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set_source_files_properties(command_line.cc PROPERTIES COMPILE_DEFINITIONS KYANITE_VERSION="${PROJECT_VERSION}")
