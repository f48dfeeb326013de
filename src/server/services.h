#pragma once

#include "engine/engine.h"
#include "server/accounts.h"
#include "server/job_queue.h"
#include "server/query_service.h"
#include "server/server_options.h"

namespace kyanite {

/// What the protocols share. Threads may share each part.
struct Services {
  const ServerOptions& options;
  Engine& engine;  ///< `In` gives a project's. It checks no rights.
  Accounts& accounts;
  QueryService& queries;
  JobQueue& jobs;
};

}  // namespace kyanite
