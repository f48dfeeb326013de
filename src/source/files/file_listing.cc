#include "source/files/file_listing.h"

#include <fnmatch.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>

#include "base/names.h"
#include "base/text.h"
#include "source/files/folder_walk.h"
#include "source/files/table_formats.h"
#include "storage/data_folder.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

namespace fs = std::filesystem;

bool Fits(fs::path::iterator name, fs::path::iterator last_name, fs::path::iterator part,
          fs::path::iterator last_part) {
  for (; name != last_name && part != last_part; ++name, ++part) {
    if (*part == "**") {
      return std::next(part) == last_part || Fits(name, last_name, std::next(part), last_part) ||
             Fits(std::next(name), last_name, part, last_part);
    }
    if (*part != *name && fnmatch(part->c_str(), name->c_str(), FNM_NOESCAPE) != 0) {
      return false;
    }
  }
  return name == last_name && part == last_part;
}

/// The part of a glob that is meant as it is spelled.
std::string FixedFolderOf(const std::string& pattern) {
  return pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[")));
}

/// HDFS has no ETags and tells times in whole seconds, so a file that is read in the second of its writing could change
/// unnoticed.
void AwaitNextSecond(std::span<const FileStamp> files) {
  using std::chrono::seconds;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  for (const FileStamp& file : files) {
    if (const auto wait = std::chrono::nanoseconds(file.modified_ns) + seconds(1) - now;
        file.identity == 0 && wait <= seconds(2)) {
      std::this_thread::sleep_until(std::chrono::system_clock::time_point(now + wait));
    }
  }
}

/// Of the files under `folder`, those that fit the glob `pattern` and are part of a table.
std::vector<FileStamp> SelectRemote(const std::string& folder, const fs::path& pattern) {
  std::vector<FileStamp> files = storage::ListFiles(folder);
  std::set<fs::path> storages;
  for (const FileStamp& file : files) {
    if (const fs::path parent = fs::path(file.path).parent_path(); parent.filename() == "_catalog") {
      storages.insert(parent.parent_path());
    }
  }
  std::erase_if(files, [&](const FileStamp& file) {
    const fs::path names = file.path.substr(folder.size() + 1);
    const fs::path parent = fs::path(file.path).parent_path();
    const auto is_left_out = [&pattern](const fs::path& name) {
      return IsHidden(name.native()) && std::ranges::none_of(pattern, [&name](const fs::path& part) {
               return IsHidden(part.native()) && fnmatch(part.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
             });
    };
    if (!Fits(names.begin(), names.end(), pattern.begin(), pattern.end())) {
      return true;
    }
    std::ranges::for_each(names, [&](const fs::path& name) { RefuseFormatOf(name.native(), folder); });
    return std::ranges::any_of(names, is_left_out) ||
           (storage::IsBuildFolder(parent.filename().native()) && storages.contains(parent.parent_path()));
  });
  return files;
}

std::vector<FileStamp> ListRemote(const std::string& path) {
  const std::string whole = path.substr(0, path.find_last_not_of('/') + 1);
  std::vector<FileStamp> files;
  if (whole.find_first_of("*?[") != std::string::npos) {
    const std::string folder = FixedFolderOf(whole);
    files = SelectRemote(folder, whole.substr(folder.size() + 1));
  } else if (std::optional<FileStamp> only = storage::StampOf(whole)) {
    files = {*std::move(only)};
  } else {
    files = SelectRemote(whole, "**");
  }
  AwaitNextSecond(files);
  return files;
}

}  // namespace

std::optional<model::SourceFormat> FormatByExtension(std::string_view path) {
  fs::path name = Lower(FileOf(path));
  if (IsCompressed(name)) {
    name = name.stem();
  }
  const std::string extension = name.extension();
  if (extension == ".parquet" || extension == ".parq" || extension == ".pq") {
    return model::SourceFormat::kParquet;
  }
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".psv" || extension == ".tbl") {
    return model::SourceFormat::kCsv;
  }
  if (extension == ".json" || extension == ".jsonl" || extension == ".ndjson") {
    return model::SourceFormat::kJson;
  }
  return extension == ".orc" ? std::optional(model::SourceFormat::kOrc) : std::nullopt;
}

std::vector<FileStamp> ListFiles(const model::TableDefinition& table, std::span<const std::string> archived) {
  std::vector<FileStamp> files;
  FolderWalk walk;
  for (const model::Located& path : table.paths) {
    size_t found = 0;
    try {
      if (IsRemote(path.text)) {
        std::vector<FileStamp> own = ListRemote(path.text);
        found = own.size();
        std::ranges::move(own, std::back_inserter(files));
      } else {
        found = walk.Add(path.text);
      }
    } catch (const UserError& error) {
      throw model::ErrorAt(path.place, error.code(), "{}", error.what());
    }
    if (found == 0 && std::ranges::find(archived, path.text) == archived.end()) {
      throw model::ErrorAt(path.place, ErrorCode::kNotFound, "No file found at {}, a path of table '{}'.", path.text,
                           table.name.text);
    }
  }
  std::ranges::move(std::move(walk).Finish(), std::back_inserter(files));
  std::ranges::sort(files, {}, &FileStamp::path);
  files.erase(std::ranges::unique(files, {}, &FileStamp::path).begin(), files.end());
  return files;
}

bool Names(const std::string& path, const std::string& file) {
  const fs::path parts = path.substr(0, path.find_last_not_of('/') + 1);
  const fs::path folder = parts / "**";
  const fs::path names = FileOf(file);
  return Fits(names.begin(), names.end(), parts.begin(), parts.end()) ||
         Fits(names.begin(), names.end(), folder.begin(), folder.end());
}

size_t FixedLength(const model::TableDefinition& table, const std::string& file) {
  size_t least = file.rfind('/');
  for (const model::Located& path : table.paths) {
    const std::string spelled = path.text + "/";
    const size_t shared = std::ranges::mismatch(spelled, file).in2 - file.begin();
    if (shared != 0 && (table.paths.size() == 1 || Names(path.text, file))) {
      least = std::min(least, file.rfind('/', shared - 1));
    }
  }
  return least;
}

std::vector<FileStamp> MatchRemoteFiles(const std::string& pattern) {
  const std::string folder = FixedFolderOf(pattern);
  const fs::path parts = pattern.substr(folder.size() + 1);
  std::vector<FileStamp> files = storage::ListFiles(folder);
  std::erase_if(files, [&](const FileStamp& file) {
    const fs::path names = file.path.substr(folder.size() + 1);
    return !Fits(names.begin(), names.end(), parts.begin(), parts.end());
  });
  return files;
}

model::SourceFormat FormatOf(const model::TableDefinition& table, std::span<const Piece> files) {
  if (table.format) {
    return *table.format;
  }
  // Hive leaves empty files without an extension.
  const auto with_bytes = std::ranges::find_if(files, &Piece::size);
  const Piece& first = with_bytes == files.end() ? files.front() : *with_bytes;
  const std::optional<model::SourceFormat> format = FormatByExtension(first.path);
  for (const Piece& file : files) {
    if (file.size == 0 && &file != &first) {
      continue;
    }
    if (!FormatByExtension(file.path)) {
      throw model::ErrorAt(
          table.name.place, ErrorCode::kBadSource,
          "Cannot tell the format of {} from its name. Kyanite reads CSV, Parquet, JSON and ORC: say which "
          "with `format`.",
          file.path);
    }
    if (FormatByExtension(file.path) != format) {
      throw model::ErrorAt(table.name.place, ErrorCode::kBadSource,
                           "{} and {} have different formats. Narrow the table's `path` to one.", first.path,
                           file.path);
    }
  }
  return *format;
}

}  // namespace kyanite::source
