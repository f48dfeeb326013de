#include "storage/block_cache.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <deque>
#include <mutex>
#include <tuple>
#include <utility>

#include "base/memory.h"

namespace kyanite::storage {

struct BlockCache::Parts {
  using Address = std::tuple<uint64_t, uint32_t, uint32_t>;

  struct Entry {
    std::shared_ptr<const void> block;
    size_t bytes;
    bool was_found = true;  // Or made, since the queue last came to it.
  };

  uint64_t capacity = 0;
  uint64_t bytes = 0;
  std::mutex mutex;
  absl::flat_hash_map<Address, Entry> entries;
  std::deque<Address> queue;  // One that was found goes round again, so that finding need not move it.
  absl::flat_hash_map<std::string, uint64_t> file_numbers;
  Reclaimer reclaimer{Reclaimer::Kind::kCache, [this](uint64_t wanted) {
                        const std::scoped_lock lock(mutex);
                        EvictDownTo(bytes - std::min(bytes, wanted));
                      }};

  void EvictDownTo(uint64_t most) {
    for (; bytes > most; queue.pop_front()) {
      const auto oldest = entries.find(queue.front());
      if (std::exchange(oldest->second.was_found, false)) {
        queue.push_back(oldest->first);
      } else {
        bytes -= oldest->second.bytes;
        entries.erase(oldest);
      }
    }
  }
};

BlockCache::BlockCache(uint64_t capacity_bytes) : parts_(std::make_unique<Parts>()) {
  parts_->capacity = capacity_bytes;
}

BlockCache::~BlockCache() = default;

uint64_t BlockCache::FileNumber(const std::string& path) {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->file_numbers.try_emplace(path, parts_->file_numbers.size()).first->second;
}

uint64_t BlockCache::capacity() const {
  return parts_->capacity;
}

uint64_t BlockCache::bytes() const {
  const std::scoped_lock lock(parts_->mutex);
  return parts_->bytes;
}

std::shared_ptr<const void> BlockCache::Find(Key key) {
  const std::scoped_lock lock(parts_->mutex);
  const auto found = parts_->entries.find(Parts::Address(key.file, key.row_group, key.column));
  if (found == parts_->entries.end()) {
    return nullptr;
  }
  found->second.was_found = true;
  return found->second.block;
}

void BlockCache::Insert(Key key, std::shared_ptr<const void> block, size_t bytes) {
  constexpr size_t kEntryBytes = 256;
  const Parts::Address address(key.file, key.row_group, key.column);
  const std::scoped_lock lock(parts_->mutex);
  if (!parts_->entries.try_emplace(address, Parts::Entry{std::move(block), bytes + kEntryBytes}).second) {
    return;
  }
  parts_->queue.push_back(address);
  parts_->bytes += bytes + kEntryBytes;
  parts_->EvictDownTo(parts_->capacity);
}

}  // namespace kyanite::storage
