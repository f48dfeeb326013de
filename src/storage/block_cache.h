#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace kyanite::storage {

/// Decoded parts of immutable files. The oldest goes first, unless it has been used again. It shrinks when memory is
/// short. Threads may share it. What has been handed out stays valid after it is evicted.
class BlockCache {
 public:
  struct Key {
    uint64_t file;  ///< From FileNumber.
    uint32_t row_group;
    uint32_t column;
  };

  explicit BlockCache(uint64_t capacity_bytes);
  ~BlockCache();

  /// The same number for the same path, for as long as the cache lives.
  [[nodiscard]] uint64_t FileNumber(const std::string& path);

  /// The block under `key`; `load` makes it when it is absent. `Block` has a method bytes(), and is the same type
  /// whenever the key is.
  template <typename Block, typename Load>
  [[nodiscard]] std::shared_ptr<const Block> Get(Key key, Load load) {
    if (auto held = Find(key)) {
      return std::static_pointer_cast<const Block>(std::move(held));
    }
    std::shared_ptr<const Block> block = load();
    Insert(key, block, block->bytes());
    return block;
  }

  [[nodiscard]] bool Holds(Key key) { return Find(key) != nullptr; }
  [[nodiscard]] uint64_t bytes() const;
  [[nodiscard]] uint64_t capacity() const;

 private:
  struct Parts;

  [[nodiscard]] std::shared_ptr<const void> Find(Key key);
  void Insert(Key key, std::shared_ptr<const void> block, size_t bytes);

  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::storage
