#pragma once

#include <filesystem>
#include <memory>

#include "source/source.h"

namespace kyanite::source {

/// The files of a copy, which need no connection.
[[nodiscard]] std::unique_ptr<Source> OpenCopy(std::shared_ptr<const catalog::TableCopy> copy,
                                               const std::filesystem::path& data_root);

}  // namespace kyanite::source
