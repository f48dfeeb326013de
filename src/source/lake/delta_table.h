#pragma once

#include <memory>
#include <string>

#include "source/source.h"

namespace kyanite::source {

inline constexpr std::string_view kDeltaState = "delta ";

/// The table in that folder. A `known` description of it says where its log ended.
[[nodiscard]] std::unique_ptr<Source> OpenDeltaTable(std::string folder, const model::Table* known);

}  // namespace kyanite::source
