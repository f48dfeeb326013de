#include "server/query/result_cache.h"

#include <utility>

namespace kyanite::server {

namespace {

uint64_t BytesOfRows(const sql::QueryResult& result) {
  uint64_t bytes = 0;
  for (const sql::BatchPointer& batch : result.batches) {
    bytes += BytesOf(*batch) + (batch->size() * sizeof(Column));
  }
  return bytes;
}

}  // namespace

/// Keeps the batches of a result as they pass.
class ResultCache::Collector final : public sql::BatchSource {
 public:
  Collector(ResultCache& cache, std::string key, engine::DataVersion version, sql::QueryResult result)
      : cache_(cache),
        key_(std::move(key)),
        version_(version),
        bytes_(BytesOfRows(result)),
        kept_(std::move(result)),
        source_(std::move(kept_.rest)) {}

  sql::BatchPointer Next(sql::QueryStats& stats) override {
    sql::BatchPointer batch = source_->Next(stats);
    bytes_ += batch ? BytesOf(*batch) : 0;
    if (bytes_ > cache_.max_entry_bytes()) {
      kept_.batches.clear();
    } else if (batch) {
      kept_.batches.push_back(batch);
      kept_.row_count += batch->front().size();
    } else {
      kept_.stats = stats;
      cache_.Add(key_, version_, kept_);
    }
    return batch;
  }

  void Suspend() override { source_->Suspend(); }

 private:
  ResultCache& cache_;
  std::string key_;
  engine::DataVersion version_;
  uint64_t bytes_;
  sql::QueryResult kept_;
  std::shared_ptr<sql::BatchSource> source_;
};

std::optional<sql::QueryResult> ResultCache::Find(const std::string& key, engine::DataVersion version) {
  std::unique_lock lock(mutex_);
  const auto found = places_.find(key);
  if (found == places_.end()) {
    return std::nullopt;
  }
  const auto entry = found->second;
  sql::QueryResult answer = entry->answer;
  if (entry->version == version) {
    entries_.splice(entries_.begin(), entries_, entry);
    return answer;
  }
  bytes_ -= entry->bytes;
  places_.erase(found);
  entries_.erase(entry);
  lock.unlock();
  if (!answer.stats.is_current()) {
    return std::nullopt;
  }
  Add(key, version, answer);
  return answer;
}

void ResultCache::Collect(std::string key, engine::DataVersion version, sql::QueryResult& result) {
  if (result.rest) {
    result.rest = std::make_shared<Collector>(*this, std::move(key), version, result);
  } else {
    Add(key, version, result);
  }
}

void ResultCache::Add(const std::string& key, engine::DataVersion version, const sql::QueryResult& answer) {
  constexpr uint64_t kEntryBytes = 2048;
  const uint64_t bytes = BytesOfRows(answer) + key.size() + kEntryBytes;
  const std::scoped_lock lock(mutex_);
  if (bytes > max_entry_bytes() || places_.contains(key)) {
    return;
  }
  entries_.push_front({key, answer, bytes, version});
  places_.emplace(entries_.front().key, entries_.begin());
  bytes_ += bytes;
  EvictDownTo(capacity_);
}

void ResultCache::EvictDownTo(uint64_t bytes) {
  for (; bytes_ > bytes; entries_.pop_back()) {
    bytes_ -= entries_.back().bytes;
    places_.erase(entries_.back().key);
  }
}

uint64_t ResultCache::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace kyanite::server
