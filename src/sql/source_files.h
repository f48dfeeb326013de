#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/definition.h"

namespace kyanite {

/// The files that a table's paths name now, sorted. Throws UserError when a path names none, unless it is `archived`.
[[nodiscard]] std::vector<FileStamp> ListSourceFiles(const TableDefinition& table,
                                                     std::span<const std::string> archived = {});

/// The remote files that fit a glob, in which `**` stands for any folders.
[[nodiscard]] std::vector<FileStamp> MatchRemoteFiles(const std::string& pattern);

/// The table's `format`, or else the one that its files' extensions agree on.
[[nodiscard]] SourceFormat FormatOf(const TableDefinition& table, std::span<const FileStamp> files);

}  // namespace kyanite
