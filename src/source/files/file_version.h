#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/piece.h"
#include "base/thread_pool.h"

// A version of a file's rows is a hash of its bytes, and of what its path says of them: its extension, and the folders
// that give columns. On S3 the ETag stands for the bytes. Where they are not read, the stamp and the whole path do.

namespace kyanite::source {

/// Whether files at the two paths would have the same rows, given the same bytes.
[[nodiscard]] bool MeansTheSame(std::string_view path, std::string_view other);

[[nodiscard]] uint64_t StampVersion(const FileStamp& file);
/// Of the whole file, or of a range of a local one. Nothing if the file is gone or shorter.
[[nodiscard]] std::optional<uint64_t> ContentVersion(const FileStamp& file, std::optional<ByteRange> range,
                                                     ThreadPool& pool);

/// Whether the piece's file had this stamp when it was last seen to hold the piece.
[[nodiscard]] bool WasSeenAs(const Piece& piece, const FileStamp& file);
/// Whether the file's bytes give the piece's version.
[[nodiscard]] bool Holds(const FileStamp& file, const Piece& piece, ThreadPool& pool);

}  // namespace kyanite::source
