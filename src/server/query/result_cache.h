#pragma once

#include <algorithm>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/memory.h"
#include "engine/engine.h"

namespace kyanite::server {

/// The answers that were last used. After a change of the data, one is given only if what it read is the same. Threads
/// may share it.
class ResultCache {
 public:
  explicit ResultCache(uint64_t capacity_bytes) : capacity_(capacity_bytes) {}

  /// `key` holds all else that the answer depends on, the user's rights included.
  [[nodiscard]] std::optional<sql::QueryResult> Find(const std::string& key, engine::DataVersion version);
  /// Keeps the result once it is complete, unless it is large. None of its rows may have been taken. `version` is from
  /// before the query ran.
  void Collect(std::string key, engine::DataVersion version, sql::QueryResult& result);

  [[nodiscard]] uint64_t bytes() const;

 private:
  class Collector;

  struct Entry {
    std::string key;
    sql::QueryResult answer;
    uint64_t bytes;
    engine::DataVersion version;  ///< At which it was last known to hold.
  };

  [[nodiscard]] uint64_t max_entry_bytes() const { return capacity_ / 8; }
  void Add(const std::string& key, engine::DataVersion version, const sql::QueryResult& answer);
  void EvictDownTo(uint64_t bytes);

  uint64_t capacity_;
  mutable std::mutex mutex_;
  uint64_t bytes_ = 0;
  std::list<Entry> entries_;  // The newest first.
  std::unordered_map<std::string_view, std::list<Entry>::iterator> places_;
  Reclaimer reclaimer_{Reclaimer::Kind::kCache, [this](uint64_t wanted) {
                         const std::scoped_lock lock(mutex_);
                         EvictDownTo(bytes_ - std::min(bytes_, wanted));
                       }};
};

}  // namespace kyanite::server
