kyanite_library(LINKS kyanite_sql USES nlohmann_json::nlohmann_json)

configure_file(${PROJECT_SOURCE_DIR}/spark/driver.py ${PROJECT_BINARY_DIR}/spark/driver.py COPYONLY)
