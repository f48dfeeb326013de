#include "source/database/period_spool.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/text.h"

namespace kyanite::source {

PeriodSpool::PeriodSpool(std::filesystem::path folder, size_t workers, uint64_t memory, Taker take)
    : folder_(std::move(folder)),
      memory_per_worker_(std::min<uint64_t>(memory / workers, 256 << 20)),
      take_(std::move(take)),
      workers_(workers) {}

void PeriodSpool::Add(size_t worker, size_t period, std::string_view row) {
  constexpr size_t kChunkBytes = 4'000'000;
  constexpr uint64_t kLongRun = 10'000;
  Worker& own = workers_[worker];
  if (period >= own.open.size()) {
    own.open.resize(period + 1);
  }
  Chunk& chunk = own.open[period];
  if (chunk.bytes.size() + row.size() > kChunkBytes) {
    Spill(worker, period);
  }
  const size_t room = chunk.bytes.capacity();
  own.bytes += chunk.bytes.append(row).capacity() - room;
  ++chunk.rows;
  chunk.sum += StableHash(row);
  own.run = std::exchange(own.last_period, period) == period ? own.run + 1 : 0;
  // Most tables are in the order of time, where a long run means that the other periods are over.
  if (const bool is_full = own.bytes >= memory_per_worker_; is_full || own.run == kLongRun) {
    for (size_t each = 0; each < own.open.size(); ++each) {
      if (is_full || (each != period && own.open[each].bytes.capacity() >= kChunkBytes / 2)) {
        Release(worker, each);
      }
    }
  }
}

void PeriodSpool::Release(size_t worker, size_t period) {
  Spill(worker, period);
  std::string& bytes = workers_[worker].open[period].bytes;
  const size_t room = bytes.capacity();
  bytes.shrink_to_fit();
  workers_[worker].bytes -= room - bytes.capacity();
}

void PeriodSpool::Spill(size_t worker, size_t period) {
  Chunk& chunk = workers_[worker].open[period];
  if (chunk.rows != 0 && !take_(worker, period, chunk)) {
    std::unique_lock lock(mutex_);
    if (!file_) {
      file_ = File::Temporary(folder_);
    }
    const uint64_t offset = std::exchange(end_, end_ + chunk.bytes.size());
    chunks_[period].push_back({chunk.rows, chunk.sum, offset, chunk.bytes.size()});
    lock.unlock();
    file_->WriteAt(offset, std::as_bytes(std::span(chunk.bytes)));
  }
  chunk.rows = chunk.sum = 0;
  chunk.bytes.clear();
}

void PeriodSpool::EndWorker(size_t worker) {
  std::vector<Chunk> open = std::move(workers_[worker].open);
  for (size_t period = 0; period < open.size(); ++period) {
    if (Chunk& chunk = open[period]; chunk.rows != 0 && !take_(worker, period, chunk)) {
      chunk.size = chunk.bytes.size();
      const std::scoped_lock lock(mutex_);
      chunks_[period].push_back(std::move(chunk));
    }
  }
}

void PeriodSpool::Load(Chunk& chunk) const {
  if (chunk.bytes.empty()) {
    chunk.bytes.resize(chunk.size);
    file_->ReadAt(chunk.offset, std::as_writable_bytes(std::span(chunk.bytes)));
  }
}

}  // namespace kyanite::source
