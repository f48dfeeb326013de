#pragma once

#include <string>

#include "source/source.h"

namespace kyanite::source {

inline constexpr std::string_view kIcebergState = "iceberg ";

/// Of the table whose metadata is in that file. A table that was moved or copied with it is read in its new place.
[[nodiscard]] Sight SeeIcebergFile(const std::string& path);
/// Of the table with that metadata, as JSON. `name` is for errors.
[[nodiscard]] Sight SeeIcebergMetadata(const std::string& name, std::string metadata);

}  // namespace kyanite::source
