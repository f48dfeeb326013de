#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kyanite {

/// 16 random hex digits, for a name that no other process will choose.
[[nodiscard]] std::string UniqueSuffix();

/// Whether its name says that the file is in gzip's or zstd's format.
[[nodiscard]] bool IsCompressed(const std::string& path);

/// Whether the path is an s3:// or hdfs:// URL.
[[nodiscard]] bool IsRemote(std::string_view path);

/// Whether such a URL names a user or a password.
[[nodiscard]] bool HasCredentials(std::string_view url);
/// Takes them out of every such URL in a text.
void RemoveCredentials(std::string& text);

/// A URL as it is, and any other path from `folder`, without its dots.
[[nodiscard]] std::string PathFrom(const std::filesystem::path& folder, const std::string& path);
/// A URL as it is, and any other path from the working folder.
[[nodiscard]] std::string AbsolutePath(const std::filesystem::path& path);

}  // namespace kyanite
