#pragma once

#include <cstdint>
#include <optional>

#include "base/file.h"
#include "model/definition.h"

// What the first and the last bytes of a local file say of it.

namespace kyanite::source {

/// Whether it has changed in the last ten minutes, so that a writer may yet finish it.
[[nodiscard]] bool IsRecent(const FileStamp& file);

/// Whether it starts as its format does, and does not end so.
[[nodiscard]] bool IsCutShort(const FileStamp& file, model::SourceFormat format);

/// The position after the last line break before `end`; 0 if none is near.
[[nodiscard]] uint64_t EndOfLastLine(const FileStamp& file, uint64_t end);
/// The bytes of its first lines. Nothing if they are very long.
[[nodiscard]] std::optional<uint64_t> BytesOfLines(const FileStamp& file, uint32_t lines);

}  // namespace kyanite::source
