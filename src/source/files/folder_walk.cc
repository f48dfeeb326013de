#include "source/files/folder_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <set>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "source/files/table_formats.h"
#include "storage/data_folder.h"

namespace kyanite::source {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAnyFolders = "**";

[[noreturn]] void Fail(const std::string& path, std::string_view cause = {}) {
  const std::string own = std::generic_category().message(errno);
  throw UserError(ErrorCode::kBadSource, "Cannot read {}: {}. Its rows are not taken for gone; mend or remove it.",
                  path, cause.empty() ? own : cause);
}

/// False if there is nothing at the path, which may be relative to an open folder.
bool Stat(int folder, const std::string& prefix, const char* name, struct stat& status) {
  if (fstatat(folder, name, &status, 0) == 0) {
    return true;
  }
  if (errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
    Fail(prefix + name);
  }
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
    Fail(prefix + name, "it is a link to something that is missing");
  }
  return false;
}

std::string RealPath(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  if (error) {
    Fail(path, error.message());
  }
  return real;
}

/// Whether the entry is one that Kyanite keeps in a home or a storage.
bool IsOwn(const std::string& folder, std::string_view name) {
  const auto has = [&folder](const char* other) {
    std::error_code ignored;
    return fs::exists(fs::path(folder) / other, ignored);
  };
  if (storage::IsBuildFolder(name) &&
      (has("_catalog") || has("../catalog.sqlite") || has("../unfinished.sqlite") || folder.ends_with("/scratch"))) {
    return true;
  }
  const bool may_be = name.find(".sqlite") != std::string_view::npos || name.starts_with("spill-") || name == "locks" ||
                      name == "cache" || name == "history" || name == "admin-password";
  return may_be && (has("catalog.sqlite") || has("unfinished.sqlite"));
}

bool Matches(const std::string& part, const char* name) {
  return (!IsHidden(name) || IsHidden(part)) && fnmatch(part.c_str(), name, FNM_NOESCAPE) == 0;
}

}  // namespace

bool IsHidden(std::string_view name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string_view::npos) ||
         name.ends_with("_$folder$") || name == "lost+found";
}

size_t FolderWalk::Add(const std::string& path) {
  const size_t before = found_.size();
  // What exists is meant as it is spelled.
  fs::path fixed = path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1));
  std::vector<std::string> pattern;
  struct stat status{};
  for (; !Stat(AT_FDCWD, "", fixed.c_str(), status); fixed = fixed.parent_path()) {
    pattern.insert(pattern.begin(), fixed.filename());
  }
  if (pattern.empty() && S_ISREG(status.st_mode)) {
    found_.push_back({FileStamp::Of(fixed, status), {status.st_dev, status.st_ino}});
  } else if (S_ISDIR(status.st_mode) &&
             (pattern.empty() || pattern.front().find_first_of("*?[") != std::string::npos)) {
    Walk(fixed, pattern.empty() ? std::vector{std::string(kAnyFolders)} : pattern, 0);
  }
  return found_.size() - before;
}

void FolderWalk::Walk(const std::string& folder, Pattern pattern, int depth) {
  constexpr int kMaxDepth = 32;
  if (depth > kMaxDepth) {
    throw UserError(ErrorCode::kLimitExceeded, "{} is nested more than {} folders deep.", folder, kMaxDepth);
  }
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> entries(opendir(folder.c_str()));
  if (!entries) {
    if (errno != ENOENT) {
      Fail(folder);
    }
    return;
  }
  const std::string prefix = folder.ends_with('/') ? folder : folder + '/';
  const bool is_recursive = pattern.front() == kAnyFolders;
  const Pattern rest = pattern.subspan(1);
  const auto next = [&] {
    errno = 0;
    const dirent* entry = readdir(entries.get());
    if (entry == nullptr && errno != 0) {
      Fail(folder);
    }
    return entry;
  };
  while (const dirent* entry = next()) {
    const char* name = &entry->d_name[0];
    const std::string_view own = name;
    if (own == "." || own == ".." || IsOwn(folder, own)) {
      continue;
    }
    if (IsHidden(own)) {
      RefuseFormatOf(own, folder);
    }
    if (!is_recursive) {
      if (Matches(pattern.front(), name)) {
        Visit(dirfd(entries.get()), prefix, name, rest, false, depth);
      }
      continue;
    }
    if (!rest.empty() && Matches(rest.front(), name)) {
      Visit(dirfd(entries.get()), prefix, name, rest.subspan(1), false, depth);
    }
    if (!IsHidden(own) && (rest.empty() || entry->d_type != DT_REG)) {
      Visit(dirfd(entries.get()), prefix, name, pattern, true, depth);
    }
  }
}

void FolderWalk::Visit(int folder, const std::string& prefix, const char* name, Pattern rest, bool is_recursive,
                       int depth) {
  struct stat status{};
  if (!Stat(folder, prefix, name, status)) {
    return;
  }
  if (S_ISREG(status.st_mode) && rest.size() == (is_recursive ? 1 : 0)) {
    RefuseFormatOf(name, prefix);
    found_.push_back({FileStamp::Of(prefix + name, status), {status.st_dev, status.st_ino}});
  }
  if (!S_ISDIR(status.st_mode) || rest.empty()) {
    return;
  }
  RefuseFormatOf(name, prefix);
  if (struct stat own{}; fstatat(folder, name, &own, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISLNK(own.st_mode)) {
    Walk(prefix + name, rest, depth + 1);
    return;
  }
  // A link to a folder that the walk has come through would lead round in a circle.
  links_.push_back(fs::path(RealPath(prefix)) / "");
  const std::string target = fs::path(RealPath(prefix + name)) / "";
  if (std::ranges::none_of(links_, [&target](const std::string& passed) { return passed.starts_with(target); })) {
    Walk(prefix + name, rest, depth + 1);
  }
  links_.pop_back();
}

std::vector<FileStamp> FolderWalk::Finish() && {
  std::ranges::sort(found_, {}, [](const Found& one) { return std::tie(one.inode, one.stamp.path); });
  std::vector<FileStamp> files;
  files.reserve(found_.size());
  for (auto first = found_.begin(); first != found_.end();) {
    const auto end = std::find_if(first, found_.end(), [first](const Found& one) { return one.inode != first->inode; });
    if (end - first == 1) {
      files.push_back(std::move(first++->stamp));
      continue;
    }
    // Hard links are files of their own, as copies would be.
    std::stable_partition(first, end, [](const Found& one) { return RealPath(one.stamp.path) == one.stamp.path; });
    for (std::set<std::string> seen; first != end; ++first) {
      if (seen.insert(RealPath(first->stamp.path)).second) {
        files.push_back(first->stamp);
      }
    }
  }
  return files;
}

}  // namespace kyanite::source
