kyanite_library(LINKS kyanite_engine USES nlohmann_json::nlohmann_json)
