#include "source/database/period_spool.h"

#include <span>
#include <utility>

namespace kyanite::source {

PeriodSpool::PeriodSpool(std::filesystem::path folder, size_t periods, size_t workers, uint64_t memory)
    : folder_(std::move(folder)),
      memory_per_worker_(memory / workers / 2),  // A string may have twice the room that it fills.
      workers_(workers, Worker{std::vector<Chunk>(periods)}),
      chunks_(periods) {}

void PeriodSpool::Add(size_t worker, size_t period, std::string_view row, uint64_t hash) {
  constexpr size_t kChunkBytes = 500'000;
  Worker& own = workers_[worker];
  Chunk& chunk = own.open[period];
  chunk.bytes.append(row);
  ++chunk.rows;
  chunk.sum += hash;
  own.bytes += row.size();
  if (chunk.bytes.size() >= kChunkBytes) {
    Spill(period, own);
  } else if (own.bytes >= memory_per_worker_) {
    for (size_t each = 0; each < own.open.size(); ++each) {
      Spill(each, own);
      own.open[each].bytes.shrink_to_fit();
    }
  }
}

void PeriodSpool::Spill(size_t period, Worker& worker) {
  Chunk& chunk = worker.open[period];
  if (chunk.rows == 0) {
    return;
  }
  std::unique_lock lock(mutex_);
  if (!file_) {
    file_ = File::Temporary(folder_);
  }
  const uint64_t offset = std::exchange(end_, end_ + chunk.bytes.size());
  chunks_[period].push_back({std::exchange(chunk.rows, 0), std::exchange(chunk.sum, 0), offset, chunk.bytes.size()});
  lock.unlock();
  file_->WriteAt(offset, std::as_bytes(std::span(chunk.bytes)));
  worker.bytes -= chunk.bytes.size();
  chunk.bytes.clear();
  if (chunk.bytes.capacity() * worker.open.size() > memory_per_worker_) {
    chunk.bytes.shrink_to_fit();
  }
}

std::vector<std::vector<PeriodSpool::Chunk>> PeriodSpool::Finish() {
  for (Worker& worker : std::exchange(workers_, {})) {
    for (size_t period = 0; period < chunks_.size(); ++period) {
      if (Chunk& chunk = worker.open[period]; chunk.rows != 0) {
        chunk.size = chunk.bytes.size();
        chunks_[period].push_back(std::move(chunk));
      }
    }
  }
  return std::move(chunks_);
}

std::string PeriodSpool::Load(Chunk& chunk) const {
  std::string bytes = std::exchange(chunk.bytes, {});
  if (bytes.empty()) {
    bytes.resize(chunk.size);
    file_->ReadAt(chunk.offset, std::as_writable_bytes(std::span(bytes)));
  }
  return bytes;
}

}  // namespace kyanite::source
