#pragma once

#include <cstddef>
#include <cstdint>

namespace kyanite {

/// The cores that this process may run on.
[[nodiscard]] size_t AvailableCores();

/// The machine's memory in bytes, or its cgroup's limit where that is lower.
[[nodiscard]] uint64_t AvailableMemory();

[[nodiscard]] inline uint64_t DefaultMemoryLimit() {
  return AvailableMemory() / 5 * 4;
}

}  // namespace kyanite
