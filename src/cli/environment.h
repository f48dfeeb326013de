#pragma once

#include "engine/engine.h"

namespace kyanite {

/// What the KYANITE_ variables say. Throws UserError for a value that makes no sense.
[[nodiscard]] EngineOptions OptionsFromEnvironment();

}  // namespace kyanite
