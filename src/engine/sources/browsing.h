#pragma once

#include "advisor/inference.h"
#include "engine/home.h"

namespace kyanite::engine {

/// `init` for a connection's URL. It copies databases' tables and topics to a temporary folder to read them.
[[nodiscard]] advisor::Inference InferFromConnection(Home& home, const advisor::InferenceOptions& options,
                                                     const ProgressListener& progress);

}  // namespace kyanite::engine
