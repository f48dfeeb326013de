#pragma once

#include <optional>
#include <string>

#include "cli/exit_status.h"
#include "cli/output/format.h"
#include "cli/output/output.h"
#include "engine/engine.h"

// The commands for moving from Kylin. Each writes its results to `out`, and throws UserError for a fault that ends it.

namespace kyanite::cli {

struct ImportArguments {
  std::string dump;
  std::optional<std::string> data;
  std::optional<std::string> metastore;
};

struct CompareArguments {
  std::string file;
  std::optional<std::string> kylin;         ///< A URL.
  std::optional<dialect::Dialect> dialect;  ///< When absent, Kylin's if there is a URL.
  Format format = Format::kTable;
};

void RunImport(const engine::EngineOptions& options, const ImportArguments& arguments, report::Output& out);

/// Fails if any query does, or gets different answers.
[[nodiscard]] ExitStatus RunCompare(const engine::EngineOptions& options, const CompareArguments& arguments,
                                    report::Output& out);

}  // namespace kyanite::cli
