#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace kyanite::source {

/// Sorts rows into periods in bounded memory, by way of a nameless file.
class PeriodSpool {
 public:
  /// Whole rows of one period.
  struct Chunk {
    uint64_t rows = 0;
    uint64_t sum = 0;  ///< Of the rows' hashes.
    uint64_t offset = 0;
    uint64_t size = 0;
    std::string bytes;  ///< Empty if they are in the file.
  };

  /// Is offered each chunk before it goes to the file. Returns whether it has taken it.
  using Taker = std::function<bool(size_t worker, size_t period, const Chunk& chunk)>;

  PeriodSpool(std::filesystem::path folder, size_t workers, uint64_t memory, Taker take);

  /// Calls that overlap in time have different workers.
  void Add(size_t worker, size_t period, std::string_view row);
  /// Offers a worker's last chunks.
  void EndWorker(size_t worker);

  /// By period, once all workers have ended.
  [[nodiscard]] std::map<size_t, std::vector<Chunk>>& chunks() { return chunks_; }
  /// Gives the chunk its bytes.
  void Load(Chunk& chunk) const;

 private:
  struct alignas(64) Worker {
    std::vector<Chunk> open;  // By period.
    uint64_t bytes = 0;
    size_t last_period = 0;
    uint64_t run = 0;  // The rows since one of another period.
  };

  void Spill(size_t worker, size_t period);
  /// Spills the chunk, and frees its room.
  void Release(size_t worker, size_t period);

  std::filesystem::path folder_;
  uint64_t memory_per_worker_;
  Taker take_;
  std::vector<Worker> workers_;
  std::mutex mutex_;
  std::optional<File> file_;
  uint64_t end_ = 0;
  std::map<size_t, std::vector<Chunk>> chunks_;
};

}  // namespace kyanite::source
