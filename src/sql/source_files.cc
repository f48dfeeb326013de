#include "sql/source_files.h"

#include <dirent.h>
#include <duckdb/common/file_system.hpp>
#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>

#include "base/names.h"
#include "base/text.h"
#include "model/table.h"
#include "storage/files.h"

namespace kyanite {
namespace {

namespace fs = std::filesystem;

/// These formats keep deleted and replaced rows in their Parquet files.
void RefuseTableFormats(const std::string& name, const Located& path) {
  const char* format = name == "_delta_log"               ? "Delta Lake"
                       : name == ".hoodie"                ? "Hudi"
                       : name.ends_with(".metadata.json") ? "Iceberg"
                                                          : nullptr;
  if (format != nullptr) {
    throw ErrorAt(path.place, ErrorCode::kNotSupported,
                  "{} holds a table in the {} format, which is not supported yet. Export it as plain Parquet.",
                  path.text, format);
  }
}

void AddFolder(const fs::path& folder, const Located& path, std::vector<FileStamp>& files) {
  constexpr int kMaxDepth = 32;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink);
       entry != fs::recursive_directory_iterator(); ++entry) {
    RefuseTableFormats(entry->path().filename(), path);
    if (entry.depth() >= kMaxDepth) {
      throw ErrorAt(path.place, ErrorCode::kLimitExceeded, "{} is nested more than {} folders deep.",
                    entry->path().string(), kMaxDepth);
    }
    if (const char first = entry->path().filename().native().front(); first == '_' || first == '.') {
      entry.disable_recursion_pending();
    } else if (std::optional<FileStamp> file = FileStamp::Of(entry->path())) {
      files.push_back(*std::move(file));
    }
  }
}

/// Each query lists the files again, so the commonest glob is spared a walk of the whole path for each of them.
void AddMatchesInFolder(const std::string& folder, const std::string& pattern, std::vector<FileStamp>& files) {
  const std::string prefix = fs::path(folder) / "";
  const std::unique_ptr<DIR, decltype([](DIR* open) { closedir(open); })> entries(opendir(folder.c_str()));
  const auto next = [&entries]() -> const dirent* {
    errno = entries ? 0 : errno;
    const dirent* entry = entries ? readdir(entries.get()) : nullptr;
    if (entry == nullptr && errno != 0) {
      throw fs::filesystem_error("", std::error_code(errno, std::generic_category()));
    }
    return entry;
  };
  while (const dirent* entry = next()) {
    const char* name = &entry->d_name[0];
    struct stat status{};
    if (fnmatch(pattern.c_str(), name, 0) == 0 && fstatat(dirfd(entries.get()), name, &status, 0) == 0 &&
        S_ISREG(status.st_mode)) {
      files.push_back({prefix + name, static_cast<uint64_t>(status.st_size),
                       (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec});
    }
  }
}

void AddMatches(const Located& path, std::vector<FileStamp>& files) {
  // The folders that exist are meant as they are spelled.
  fs::path folder = fs::path(path.text).parent_path();
  while (!fs::is_directory(folder)) {
    folder = folder.parent_path();
  }
  for (const char* marker : {"_delta_log", ".hoodie"}) {
    if (fs::exists(folder / marker)) {
      RefuseTableFormats(marker, path);
    }
  }
  if (const std::string name = fs::path(path.text).filename();
      folder == fs::path(path.text).parent_path() && name != "**" && name.find_first_of("?[\\") == std::string::npos) {
    AddMatchesInFolder(folder, name, files);
    return;
  }
  const std::string pattern = EscapeGlob(folder.native()) + path.text.substr(folder.native().size());
  for (const duckdb::OpenFileInfo& match : duckdb::FileSystem::CreateLocal()->Glob(pattern)) {
    if (std::optional<FileStamp> file = FileStamp::Of(match.path)) {
      files.push_back(*std::move(file));
    }
  }
}

bool Fits(fs::path::iterator name, fs::path::iterator last_name, fs::path::iterator part,
          fs::path::iterator last_part) {
  for (; name != last_name && part != last_part; ++name, ++part) {
    if (*part == "**") {
      return std::next(part) == last_part || Fits(name, last_name, std::next(part), last_part) ||
             Fits(std::next(name), last_name, part, last_part);
    }
    if (fnmatch(part->c_str(), name->c_str(), FNM_NOESCAPE) != 0) {
      return false;
    }
  }
  return name == last_name && part == last_part;
}

/// The part of a glob that is meant as it is spelled.
std::string FixedFolderOf(const std::string& pattern) {
  return pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[")));
}

/// A store tells times in whole seconds, so a file that is read in the second of its writing could change unnoticed.
void AwaitNextSecond(std::span<const FileStamp> files) {
  using std::chrono::seconds;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  for (const FileStamp& file : files) {
    if (const auto wait = std::chrono::nanoseconds(file.modified_ns) + seconds(1) - now; wait <= seconds(2)) {
      std::this_thread::sleep_until(std::chrono::system_clock::time_point(now + wait));
    }
  }
}

void AddRemote(const Located& path, std::vector<FileStamp>& files) {
  const size_t before = files.size();
  const std::string folder = path.text.substr(0, path.text.find_last_not_of('/') + 1);
  if (folder.find_first_of("*?[") != std::string::npos) {
    for (const char* marker : {"_delta_log", ".hoodie"}) {
      if (FolderExists(FixedFolderOf(folder) + "/" + marker)) {
        RefuseTableFormats(marker, path);
      }
    }
    std::ranges::move(MatchRemoteFiles(folder), std::back_inserter(files));
  } else if (std::optional<FileStamp> only = StampOf(folder)) {
    files.push_back(*std::move(only));
  } else {
    for (FileStamp& file : ListFiles(folder)) {
      const auto is_hidden = [&path](const fs::path& name) {
        RefuseTableFormats(name, path);
        return name.native().starts_with('_') || name.native().starts_with('.');
      };
      if (std::ranges::none_of(fs::path(file.path.substr(folder.size() + 1)), is_hidden)) {
        files.push_back(std::move(file));
      }
    }
  }
  AwaitNextSecond(std::span(files).subspan(before));
}

std::optional<SourceFormat> FormatByExtension(const std::string& path) {
  fs::path name = Lower(path);
  if (name.extension() == ".gz" || name.extension() == ".zst") {
    name = name.stem();
  }
  const std::string extension = name.extension();
  if (extension == ".parquet" || extension == ".parq" || extension == ".pq") {
    return SourceFormat::kParquet;
  }
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".psv" || extension == ".tbl") {
    return SourceFormat::kCsv;
  }
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    return SourceFormat::kJson;
  }
  return extension == ".orc" ? std::optional(SourceFormat::kOrc) : std::nullopt;
}

}  // namespace

std::vector<FileStamp> ListSourceFiles(const TableDefinition& table, std::span<const std::string> archived) {
  std::vector<FileStamp> files;
  for (const Located& path : table.paths) {
    const size_t before = files.size();
    try {
      if (IsRemote(path.text)) {
        AddRemote(path, files);
      } else if (std::optional<FileStamp> file = FileStamp::Of(path.text)) {
        files.push_back(*std::move(file));
      } else if (fs::is_directory(path.text)) {
        AddFolder(path.text, path, files);
      } else {
        AddMatches(path, files);
      }
    } catch (const fs::filesystem_error& error) {
      throw ErrorAt(path.place, ErrorCode::kBadSource, "Cannot read {}: {}", path.text, error.code().message());
    }
    if (files.size() == before && std::ranges::find(archived, path.text) == archived.end()) {
      throw ErrorAt(path.place, ErrorCode::kNotFound, "No file found at {}, a path of table '{}'.", path.text,
                    table.name.text);
    }
  }
  std::ranges::sort(files, {}, &FileStamp::path);
  files.erase(std::ranges::unique(files, {}, &FileStamp::path).begin(), files.end());
  return files;
}

std::vector<FileStamp> MatchRemoteFiles(const std::string& pattern) {
  const std::string folder = FixedFolderOf(pattern);
  const fs::path parts = pattern.substr(folder.size() + 1);
  std::vector<FileStamp> files = ListFiles(folder);
  std::erase_if(files, [&](const FileStamp& file) {
    const fs::path names = file.path.substr(folder.size() + 1);
    return !Fits(names.begin(), names.end(), parts.begin(), parts.end());
  });
  return files;
}

SourceFormat FormatOf(const TableDefinition& table, std::span<const FileStamp> files) {
  if (table.format) {
    return *table.format;
  }
  const std::optional<SourceFormat> format = FormatByExtension(files.front().path);
  for (const FileStamp& file : files) {
    if (!FormatByExtension(file.path)) {
      throw ErrorAt(table.name.place, ErrorCode::kBadSource,
                    "Cannot tell the format of {} from its name. Kyanite reads CSV, Parquet, JSON and ORC: say which "
                    "with `format`.",
                    file.path);
    }
    if (FormatByExtension(file.path) != format) {
      throw ErrorAt(table.name.place, ErrorCode::kBadSource,
                    "{} and {} have different formats. Narrow the table's `path` to one.", files.front().path,
                    file.path);
    }
  }
  return *format;
}

}  // namespace kyanite
