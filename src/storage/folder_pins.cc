#include "storage/folder_pins.h"

#include "base/text.h"

namespace kyanite::storage {
namespace {

uint64_t PositionOf(std::string_view folder) {
  return std::stoull(StableDigest(folder), nullptr, 16) >> 2;
}

}  // namespace

std::shared_ptr<const void> FolderPins::Pin(std::string_view folder) {
  const uint64_t position = PositionOf(folder);
  {
    const std::scoped_lock lock(mutex_);
    if (!locks_) {
      locks_ = File::Open(root_);
    }
    if (!locks_) {
      return nullptr;
    }
    if (!counts_.contains(position)) {
      locks_->Share(position);
    }
    ++counts_[position];
  }
  return {this, [self = shared_from_this(), position](const void* /*pins*/) { self->Unpin(position); }};
}

void FolderPins::Unpin(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  if (--counts_[position] != 0) {
    return;
  }
  counts_.erase(position);
  counts_.empty() ? locks_.reset() : locks_->Unshare(position);
}

bool FolderPins::IsPinned(std::string_view folder) const {
  const std::optional<File> other = File::Open(root_);
  return other && other->IsShared(PositionOf(folder));
}

}  // namespace kyanite::storage
