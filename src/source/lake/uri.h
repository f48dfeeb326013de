#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace kyanite::source {

/// The path by which Kyanite reads a URI of Hadoop's, such as file:/data or s3a://bucket/key. Throws UserError for a
/// store that it does not know.
[[nodiscard]] std::string PathOfUri(const std::string& uri);

/// Of `what`, which the table at `path` has.
[[nodiscard]] UserError Unsupported(const std::string& path, std::string_view what);

}  // namespace kyanite::source
