#include "source/watcher.h"

#include <filesystem>

#include "base/activity.h"
#include "base/pause.h"

namespace kyanite::source {
namespace {

Listing ListingOf(const Source& source) {
  try {
    return {.seen = source.Look()};
  } catch (const UserError& error) {
    return {.error = error};
  } catch (const std::filesystem::filesystem_error& error) {
    return {.error = UserError(ErrorCode::kBadSource, "{}", error.what())};
  }
}

std::optional<ErrorCode> CodeOf(const Listing& listing) {
  return listing.error ? std::optional(listing.error->code()) : std::nullopt;
}

}  // namespace

std::shared_ptr<const Listing> Watch::Latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

std::shared_ptr<const Listing> Watch::Look() {
  const auto alone = LockInTime(looking_);
  auto now = std::make_shared<const Listing>(ListingOf(*source_));
  std::shared_ptr<const Listing> before = Latest();
  if (before && before->seen == now->seen && CodeOf(*before) == CodeOf(*now)) {
    return before;
  }
  const std::scoped_lock lock(mutex_);
  latest_ = now;
  if (before && changes_ != nullptr) {
    ++*changes_;
  }
  return now;
}

Watcher::Watcher(std::chrono::milliseconds interval)
    : thread_([this, interval](const std::stop_token& stop) {
        while (PauseUnlessStopped(stop, interval)) {
          LookAtAll();
        }
      }) {}

std::shared_ptr<Watch> Watcher::Follow(std::unique_ptr<Source> source) {
  auto watch = std::make_shared<Watch>(std::move(source), &changes_);
  const std::scoped_lock lock(mutex_);
  watches_.push_back(watch);
  return watch;
}

void Watcher::LookAtAll() {
  std::unique_lock lock(mutex_);
  std::erase_if(watches_, [](const std::weak_ptr<Watch>& watch) { return watch.expired(); });
  const std::vector<std::weak_ptr<Watch>> watches = watches_;
  lock.unlock();
  for (const std::weak_ptr<Watch>& weak : watches) {
    if (const std::shared_ptr<Watch> watch = weak.lock(); watch && watch->Latest()) {
      watch->Look();
    }
  }
}

}  // namespace kyanite::source
