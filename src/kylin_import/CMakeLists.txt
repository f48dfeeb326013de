kyanite_library(LINKS kyanite_sql USES nlohmann_json::nlohmann_json)
