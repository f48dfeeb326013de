kyanite_library(LINKS kyanite_source kyanite_dialect USES external::xxhash)
set_source_files_properties(aggregate/roll_up.cc aggregate/split.cc read/join_index.cc read/period_sorter.cc
                            read/source_pass.cc read/star_encoder.cc
                            PROPERTIES COMPILE_OPTIONS "${KYANITE_KERNEL_OPTIONS}")
