kyanite_library(LINKS kyanite_report
                USES external::httplib nlohmann_json::nlohmann_json OpenSSL::SSL prometheus-cpp::core)

# The program serves the description of its REST API.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/openapi.yaml)
file(READ ${PROJECT_SOURCE_DIR}/docs/openapi.yaml openapi)
configure_file(rest/openapi_text.cc.in openapi_text.cc @ONLY)
target_sources(kyanite_server PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/openapi_text.cc)

kyanite_embed_web(kyanite_server)
