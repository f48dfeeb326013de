kyanite_library(LINKS kyanite_report
                USES external::httplib nlohmann_json::nlohmann_json OpenSSL::SSL prometheus-cpp::core)
