kyanite_library(LINKS kyanite_cube kyanite_catalog USES absl::flat_hash_map external::xxhash Arrow::arrow_shared Parquet::parquet_shared)
