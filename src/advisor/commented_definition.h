#pragma once

#include <span>
#include <string>

#include "advisor/model_design.h"
#include "advisor/table_discovery.h"

namespace kyanite::advisor {

/// The definition file that `init` prints. `profiles` are those that the designs refer to.
[[nodiscard]] std::string WriteCommentedDefinition(std::span<const DiscoveredTable> tables,
                                                   std::span<const ModelDesign> models,
                                                   std::span<const ProfiledTable> profiles,
                                                   const std::string& time_zone, const std::string& definitions);

}  // namespace kyanite::advisor
