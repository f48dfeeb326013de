kyanite_library(LINKS kyanite_build kyanite_scan kyanite_dialect USES external::duckdb Arrow::arrow_shared Iconv::Iconv)
