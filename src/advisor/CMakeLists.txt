kyanite_library(LINKS kyanite_sql)
