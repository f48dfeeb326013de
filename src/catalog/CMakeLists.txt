kyanite_library(LINKS kyanite_model USES nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL SQLite3::SQLite3)
