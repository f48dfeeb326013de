#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/piece.h"
#include "model/definition.h"

namespace kyanite::source {

/// The files that a table's paths name now, sorted, and each once however many links lead to it. Throws UserError when
/// a file or a folder cannot be reached, and when a path names no file, unless it is `archived`.
[[nodiscard]] std::vector<FileStamp> ListFiles(const model::TableDefinition& table,
                                               std::span<const std::string> archived = {});

/// Whether a path of a table would name a file, going by their spelling alone.
[[nodiscard]] bool Names(const std::string& path, const std::string& file);

/// How much of a file's path is spelled out by the table's path that names it, up to a slash.
[[nodiscard]] size_t FixedLength(const model::TableDefinition& table, const std::string& file);

/// The remote files that fit a glob, in which `**` stands for any folders.
[[nodiscard]] std::vector<FileStamp> MatchRemoteFiles(const std::string& pattern);

[[nodiscard]] std::optional<model::SourceFormat> FormatByExtension(std::string_view path);
/// The table's `format`, or else the one that its files' extensions agree on.
[[nodiscard]] model::SourceFormat FormatOf(const model::TableDefinition& table, std::span<const Piece> files);

}  // namespace kyanite::source
