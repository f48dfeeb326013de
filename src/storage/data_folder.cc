#include "storage/data_folder.h"

#include <algorithm>
#include <ctime>
#include <functional>
#include <set>
#include <sstream>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "storage/files.h"
#include "storage/integrity.h"

namespace kyanite {
namespace {

namespace fs = std::filesystem;

constexpr size_t kUniqueDigits = 16;

/// Anything else in the data folder is not ours to delete.
bool IsBuildFolder(std::string_view name) {
  return name.size() > kUniqueDigits && name.find_last_not_of("0123456789abcdef") == name.size() - kUniqueDigits - 1 &&
         name[name.size() - kUniqueDigits - 1] == '-';
}

/// How the names of a model's folders start.
std::string StemOf(const std::string& model) {
  constexpr size_t kMaxLabel = 40;
  std::string label = Lower(model).substr(0, kMaxLabel);
  std::ranges::replace_if(
      label, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); }, '_');
  return label + '-';
}

void CreateFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::create_directories(folder, error); error) {
    throw UserError(ErrorCode::kStorage, "Cannot create {}: {}", folder.string(), error.message());
  }
}

/// Notes since when each of the files has been out of use, and returns those for which that is `grace` ago. The time
/// does not start for one that `is_busy`, which a job may yet publish.
std::set<std::string> Overdue(Catalog& catalog, const std::set<std::string>& unused, std::chrono::seconds grace,
                              const std::function<bool(const std::string&)>& is_busy) {
  std::set<std::string> overdue;
  catalog.UpdateStorageNote("unused", [&](std::string& note) {
    std::map<std::string, int64_t> since;
    std::istringstream lines(std::exchange(note, ""));
    int64_t time = 0;
    for (std::string path; lines >> time >> path;) {
      since[path] = time;
    }
    const int64_t now = std::time(nullptr);
    for (const std::string& path : unused) {
      if (is_busy(path) && !since.contains(path)) {
        continue;
      }
      const int64_t own = since.try_emplace(path, now).first->second;
      note += fmt::format("{} {}\n", own, path);
      if (now - own > grace.count()) {
        overdue.insert(path);
      }
    }
  });
  return overdue;
}

}  // namespace

DataFolder::DataFolder(const fs::path& root, const fs::path& scratch, bool is_shared)
    : root_(is_shared ? fs::path(PathFrom(fs::current_path(), root)) : root),
      is_shared_(is_shared || IsRemote(root_.native())),
      local_(is_shared_ ? scratch : root_) {}

DataFolder::BuildFolder DataFolder::Create(const std::string& model) const {
  if (!is_shared_) {
    return CreateLocal(model);
  }
  std::string name = StemOf(model) + UniqueSuffix();
  if (!IsRemote(root_.native())) {
    CreateFolder(root_ / name);
  }
  return {std::move(name)};
}

DataFolder::BuildFolder DataFolder::CreateLocal(const std::string& model) const {
  while (true) {
    const std::string name = StemOf(model) + UniqueSuffix();
    CreateFolder(local_ / name);
    // Until it is locked, another process may collect the empty folder.
    if (std::optional<File> lock = File::Open(local_ / name)) {
      lock->LockShared();
      if (fs::exists(local_ / name)) {
        return {is_shared_ ? AbsolutePath(local_ / name) : name, std::move(lock)};
      }
    }
  }
}

DataFolder::Pins DataFolder::Pin(std::span<const DataFile* const> files) const {
  if (is_shared_) {
    return {};
  }
  std::set<std::string> folders;
  for (const DataFile* file : files) {
    folders.insert(file->path.substr(0, file->path.find('/')));
  }
  const std::scoped_lock guard(mutex_);
  std::erase_if(pinned_, [](const auto& entry) { return entry.second.expired(); });
  Pins pins;
  for (const std::string& folder : folders) {
    if (auto held = pinned_[folder].lock()) {
      pins.push_back(std::move(held));
    } else if (std::optional<File> lock = File::Open(root_ / folder)) {
      lock->LockShared();
      pinned_[folder] = pins.emplace_back(std::make_shared<File>(*std::move(lock)));
    }
  }
  return pins;
}

uint64_t DataFolder::CollectGarbage(Catalog& catalog, std::chrono::seconds grace) const {
  return CollectLocal(catalog) + (is_shared_ ? CollectShared(catalog, grace) : 0);
}

uint64_t DataFolder::CollectLocal(Catalog& catalog) const {
  uint64_t deleted = 0;
  std::error_code ignored;  // What cannot be deleted now is tried again next time.
  std::set<std::string> referenced;
  std::optional<uint64_t> referenced_at;
  for (const fs::directory_entry& folder : fs::directory_iterator(local_, ignored)) {
    const std::optional<File> lock =
        folder.is_directory() && IsBuildFolder(folder.path().filename().native()) ? File::Open(folder) : std::nullopt;
    if (!lock || !lock->TryLockExclusive()) {
      continue;
    }
    // Asked under the lock, since a build publishes its files just before it lets go of their folder.
    if (const uint64_t version = catalog.Version(); referenced_at != version) {
      referenced = catalog.ReferencedPaths();
      referenced_at = version;
    }
    const std::string name = folder.path().filename().native() + '/';
    for (const fs::directory_entry& file : fs::directory_iterator(folder, ignored)) {
      if (!referenced.contains(name + file.path().filename().native())) {
        deleted += fs::remove(file, ignored) ? 1 : 0;
      }
    }
    fs::remove(folder, ignored);  // Only succeeds when it is empty.
  }
  return deleted;
}

uint64_t DataFolder::CollectShared(Catalog& catalog, std::chrono::seconds grace) const {
  // In this order: a job that starts later writes no file of this listing, and one that has ended has published.
  const std::vector<FileStamp> files = ListFiles(root_);
  std::set<std::string> busy;
  for (const auto& [project, job] : catalog.ActiveJobs()) {
    busy.insert(StemOf(job.request.model));
  }
  const std::set<std::string> referenced = catalog.ReferencedPaths();

  std::map<std::string, std::vector<std::string>> by_folder;
  std::set<std::string> unused;
  for (const FileStamp& file : files) {
    const std::string path = file.path.substr((root_ / "").native().size());
    const std::string folder = fs::path(path).parent_path();
    if (IsBuildFolder(folder) && folder.find('/') == std::string::npos) {
      by_folder[folder].push_back(path);
      const std::string subject = path.substr(0, path.rfind(kSuspectMark));
      if (!referenced.contains(subject) && path.find_first_of(" \n") == std::string::npos) {
        unused.insert(path);
      }
    }
  }
  const auto is_busy = [&busy](const std::string& path) {
    return busy.contains(path.substr(0, std::min(path.find('/'), path.size()) - kUniqueDigits));
  };
  const std::set<std::string> overdue = Overdue(catalog, unused, grace, is_busy);
  uint64_t deleted = 0;
  for (auto& [folder, paths] : by_folder) {
    if (is_busy(folder)) {
      continue;
    }
    if (std::erase_if(paths, [&overdue](const std::string& path) { return !overdue.contains(path); }) == 0) {
      RemoveFolder(root_ / folder);
    } else {
      std::ranges::for_each(paths, [this](const std::string& path) { RemoveFile(root_ / path); });
    }
    deleted += paths.size();
  }
  return deleted;
}

}  // namespace kyanite
