#include "source/files/table_formats.h"

#include <algorithm>
#include <filesystem>
#include <regex>
#include <set>

#include "base/error.h"
#include "base/names.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

namespace fs = std::filesystem;

bool IsTransactional(std::string_view name) {
  if (!name.starts_with("base_") && !name.starts_with("del")) {
    return false;
  }
  static const std::regex kName(R"((base_\d{7}|(delete_)?delta_\d{7,}_\d{7,})(_\d{4})?(_v\d+)?)");
  return std::regex_match(name.begin(), name.end(), kName);
}

/// The names in a folder. One that may not be listed has none, since it lies above what the table was given.
std::vector<std::string> NamesIn(const std::string& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  if (!IsRemote(folder)) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
      names.push_back(entry.path().filename());
    }
    return names;
  }
  try {
    for (const FileStamp& file : storage::ListFiles(folder)) {
      names.push_back(fs::path(file.path).filename());
    }
  } catch (const UserError&) {
    return {};
  }
  return names;
}

void RefuseFormatIn(const std::string& folder) {
  if (const fs::path path = folder; IsTransactional(path.filename().native())) {
    RefuseFormatOf(path.filename().native(), path.parent_path());
  }
  for (const char* marker : {"_delta_log", ".hoodie"}) {
    if (!NamesIn(folder + "/" + marker).empty()) {
      RefuseFormatOf(marker, folder);
    }
  }
  for (const std::string& name : NamesIn(folder + "/metadata")) {
    RefuseFormatOf(name, folder);
  }
}

}  // namespace

void RefuseFormatOf(std::string_view name, const std::string& folder) {
  const bool is_numbered = name.find_first_of("0123456789") == (name.starts_with('v') ? 1 : 0);
  const char* format = name == "_delta_log"                              ? "Delta Lake's"
                       : name == ".hoodie"                               ? "Hudi's"
                       : is_numbered && name.ends_with(".metadata.json") ? "Iceberg's"
                       : IsTransactional(name)                           ? "Hive's transactional"
                                                                         : nullptr;
  if (format == nullptr) {
    return;
  }
  const bool is_known = name == "_delta_log" || name.ends_with(".json");
  throw UserError(ErrorCode::kNotSupported, "{} holds a table in {} format, {}", folder, format,
                  is_known ? "whose files cannot be read one by one. Make the table's own folder the only `path`, "
                             "without another `format`, and run `kyanite apply`."
                           : "which is not supported. Export it as plain Parquet.");
}

void RefuseFormatsAbove(std::span<const Piece> files) {
  std::set<std::string> seen;
  for (const Piece& file : files) {
    std::error_code ignored;
    const bool is_remote = IsRemote(file.path);
    for (std::string folder : {file.path, is_remote ? "" : fs::canonical(file.path, ignored).native()}) {
      const size_t root = is_remote ? folder.find("://") + 2 : 0;
      for (size_t slash = folder.rfind('/'); slash != std::string::npos && slash > root; slash = folder.rfind('/')) {
        folder.resize(slash);
        if (!seen.insert(folder).second) {
          break;
        }
        if (!is_remote || folder.find('=', folder.rfind('/')) == std::string::npos) {  // Spares a request for each day.
          RefuseFormatIn(folder);
        }
      }
    }
  }
}

}  // namespace kyanite::source
