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

namespace kyanite::storage {
namespace {

namespace fs = std::filesystem;
using catalog::FolderOf;

constexpr size_t kUniqueDigits = 16;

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

std::set<std::string> UnusedAmong(const std::vector<FileStamp>& files, const std::set<std::string>& referenced) {
  std::set<std::string> unused;
  for (const FileStamp& file : files) {
    if (!referenced.contains(file.path.substr(0, file.path.rfind(kSuspectMark)))) {
      unused.insert(file.path);
    }
  }
  return unused;
}

/// The note that says since when each file has been out of use, by its path.
std::map<std::string, int64_t> ParseUnused(const std::string& note) {
  std::map<std::string, int64_t> since;
  std::istringstream lines(note);
  int64_t time = 0;
  for (std::string path; lines >> time >> path;) {
    since[path] = time;
  }
  return since;
}

/// Notes since when each of the files has been out of use, and returns those for which that is `grace` ago, by folder.
/// The time does not start in a folder that `is_busy`, whose files a job may yet publish.
std::map<std::string, std::vector<std::string>> Overdue(catalog::Catalog& catalog, const std::set<std::string>& unused,
                                                        std::chrono::seconds grace,
                                                        const std::function<bool(const std::string&)>& is_busy) {
  std::map<std::string, std::vector<std::string>> overdue;
  const auto update = [&](std::string& note) {
    overdue.clear();
    std::map<std::string, int64_t> since = ParseUnused(std::exchange(note, ""));
    const int64_t now = std::time(nullptr);
    for (const std::string& path : unused) {
      if (!since.contains(path) && is_busy(FolderOf(path))) {
        continue;
      }
      const int64_t own = since.try_emplace(path, now).first->second;
      note += fmt::format("{} {}\n", own, path);
      if (now - own > grace.count() || grace.count() == 0) {
        overdue[FolderOf(path)].push_back(path);
      }
    }
  };
  const std::string before = catalog.StorageNote("unused");
  std::string after = before;
  if (update(after); after != before && grace.count() != 0) {
    catalog.UpdateStorageNote("unused", update);
  }
  return overdue;
}

/// Removes the build folders in scope that no process is using: all, or only the empty ones.
void RemoveIdleFolders(const fs::path& root, const FolderPins& pins, const std::function<bool(std::string_view)>& scope,
                       bool only_empty) {
  std::error_code ignored;  // What cannot be deleted now is tried again next time.
  for (const fs::directory_entry& folder : fs::directory_iterator(root, ignored)) {
    const std::string name = folder.path().filename();
    if (IsBuildFolder(name) && scope(name) && (!only_empty || fs::is_empty(folder, ignored)) && !pins.IsPinned(name)) {
      only_empty ? void(fs::remove(folder, ignored)) : void(fs::remove_all(folder, ignored));
    }
  }
}

/// As ListBuiltFiles, of a local root, and without the stamps.
std::vector<FileStamp> ListNames(const fs::path& root, const std::function<bool(std::string_view)>& scope) {
  std::vector<FileStamp> files;
  std::error_code ignored;  // What is not listed is not deleted.
  for (const fs::directory_entry& folder : fs::directory_iterator(root, ignored)) {
    const std::string name = folder.path().filename();
    for (const fs::directory_entry& file :
         IsBuildFolder(name) && scope(name) ? fs::directory_iterator(folder, ignored) : fs::directory_iterator()) {
      if (std::string path = name + '/' + file.path().filename().native();
          file.is_regular_file(ignored) && path.find_first_of(" \n") == std::string::npos) {
        files.push_back({std::move(path)});
      }
    }
  }
  return files;
}

}  // namespace

bool IsBuildFolder(std::string_view name) {
  return name.size() > kUniqueDigits && name.find_last_not_of("0123456789abcdef") == name.size() - kUniqueDigits - 1 &&
         name[name.size() - kUniqueDigits - 1] == '-';
}

std::vector<FileStamp> ListBuiltFiles(const fs::path& root) {
  const size_t prefix = (fs::path(AbsolutePath(root)) / "").native().size();
  std::vector<FileStamp> files = ListFiles(root);
  for (FileStamp& file : files) {
    file.path.erase(0, prefix);
  }
  std::erase_if(files, [](const FileStamp& file) {
    return std::ranges::count(file.path, '/') != 1 || !IsBuildFolder(FolderOf(file.path)) ||
           file.path.find_first_of(" \n") != std::string::npos;
  });
  return files;
}

DataFolder::DataFolder(const fs::path& root, const fs::path& scratch, bool is_shared)
    : root_(is_shared ? fs::path(PathFrom(fs::current_path(), root)) : root),
      is_shared_(is_shared || IsRemote(root_.native())),
      local_(is_shared_ ? scratch : root_),
      pins_(std::make_shared<FolderPins>(local_)) {}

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
  const std::string name = StemOf(model) + UniqueSuffix();
  CreateFolder(local_);
  BuildFolder folder{is_shared_ ? AbsolutePath(local_ / name) : name, {pins_->Pin(name)}};
  CreateFolder(local_ / name);
  return folder;
}

DataFolder::Pins DataFolder::Pin(std::span<const std::string> folders) const {
  Pins pins;
  for (const std::string& folder : folders) {
    if (!is_shared_ || folder.starts_with('/')) {
      pins.push_back(pins_->Pin(std::string_view(folder).substr(folder.rfind('/') + 1)));
    }
  }
  return pins;
}

uint64_t DataFolder::CollectGarbage(catalog::Catalog& catalog, std::chrono::seconds grace,
                                    const std::optional<std::string>& model) const {
  std::set<std::string, std::less<>> noted;
  for (const auto& [path, since] : ParseUnused(model && !is_shared_ ? catalog.StorageNote("unused") : "")) {
    noted.insert(FolderOf(path));
  }
  const Scope scope = [&noted, stem = model && !is_shared_ ? StemOf(*model) : ""](std::string_view path) {
    return path.starts_with(stem) || noted.contains(path.substr(0, path.find('/')));
  };
  const uint64_t deleted = is_shared_ ? CollectShared(catalog, grace) : CollectLocal(catalog, grace, scope);
  RemoveIdleFolders(local_, *pins_, scope, !is_shared_);
  return deleted;
}

uint64_t DataFolder::CollectLocal(catalog::Catalog& catalog, std::chrono::seconds grace, const Scope& scope) const {
  const std::vector<FileStamp> files = ListNames(root_, scope);
  uint64_t referenced_at = catalog.Version();
  std::set<std::string> referenced = catalog.ReferencedPaths(scope);
  const auto is_busy = [this](const std::string& folder) { return pins_->IsPinned(folder); };
  uint64_t deleted = 0;
  for (const auto& [folder, paths] : Overdue(catalog, UnusedAmong(files, referenced), grace, is_busy)) {
    if (is_busy(folder)) {
      continue;
    }
    // A build publishes its files before it lets go of their folder. A reader asks the catalog after it has pinned.
    if (const uint64_t version = catalog.Version(); std::exchange(referenced_at, version) != version) {
      referenced = catalog.ReferencedPaths(scope);
    }
    for (const std::string& path : is_busy(folder) ? std::span<const std::string>() : paths) {
      std::error_code ignored;  // It is tried again next time.
      deleted += !referenced.contains(path) && fs::remove(root_ / path, ignored) ? 1 : 0;
    }
  }
  return deleted;
}

uint64_t DataFolder::CollectShared(catalog::Catalog& catalog, std::chrono::seconds grace) const {
  // In this order: a job that starts later writes no file of this listing, and one that has ended has published.
  const std::vector<FileStamp> files = ListBuiltFiles(root_);
  std::set<std::string> busy;
  for (const auto& [project, job] : catalog.ActiveJobs()) {
    busy.insert(StemOf(job.request.model));
  }
  const std::set<std::string> unused = UnusedAmong(files, catalog.ReferencedPaths());

  std::map<std::string, size_t> counts;
  for (const FileStamp& file : files) {
    ++counts[FolderOf(file.path)];
  }
  const auto is_busy = [&busy](const std::string& folder) {
    return busy.contains(folder.substr(0, folder.size() - kUniqueDigits));
  };
  uint64_t deleted = 0;
  for (const auto& [folder, paths] : Overdue(catalog, unused, grace, is_busy)) {
    if (is_busy(folder)) {
      continue;
    }
    if (paths.size() == counts.at(folder)) {
      RemoveFolder(root_ / folder);
    } else {
      std::ranges::for_each(paths, [this](const std::string& path) { RemoveFile(root_ / path); });
    }
    deleted += paths.size();
  }
  return deleted;
}

}  // namespace kyanite::storage
