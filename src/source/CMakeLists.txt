kyanite_library(LINKS kyanite_storage USES Arrow::arrow_shared)
