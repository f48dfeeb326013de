kyanite_library(LINKS fmt::fmt Threads::Threads USES external::xxhash external::mimalloc)
