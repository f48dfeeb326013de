// Verifying a home's files, and copying them.

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>

#include "base/names.h"
#include "base/private_folder.h"
#include "catalog/sql_store.h"
#include "engine/commands.h"
#include "engine/project_models.h"
#include "storage/files.h"
#include "storage/integrity.h"

namespace kyanite::engine {
namespace {

namespace fs = std::filesystem;

/// False if one of the files has gone, since a build replaced it.
bool CopyFiles(const storage::DataFolder& from, const std::set<std::string>& paths, const fs::path& to,
               ThreadPool& pool) {
  const std::vector<std::string> files(paths.begin(), paths.end());
  std::vector<std::string> folders(files.size());
  std::ranges::transform(files, folders.begin(), catalog::FolderOf);
  const storage::DataFolder::Pins pins = from.Pin(folders);
  std::atomic<bool> has_all = true;
  pool.ParallelFor(files.size(), [&](size_t number, size_t /*worker*/) {
    const fs::path source = from.root() / files[number];
    if (!has_all || !storage::StampOf(source)) {
      has_all = false;
      return;
    }
    storage::CopyFile(source, to / files[number]);
    if (!IsRemote(source.native()) && !IsRemote(to.native())) {
      fs::last_write_time(to / files[number], fs::last_write_time(source));
    }
  });
  storage::SyncFile(to);
  return has_all;
}

/// Leaves the catalog as it is at one moment in a new SQLite file, and its data files under `root`. Returns their
/// number.
uint64_t CopyOut(Home& home, const fs::path& catalog_file, const fs::path& root) {
  constexpr int kAttempts = 10;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (fs::exists(catalog_file)) {
      fs::resize_file(catalog_file, 0);
    }
    catalog::Catalog copy(catalog::OpenSqlite(catalog_file));
    home.catalog().CopyTo(copy);
    if (const std::set<std::string> paths = copy.ReferencedPaths(); CopyFiles(home.data(), paths, root, home.pool())) {
      return paths.size();
    }
  }
  throw UserError(ErrorCode::kStorage,
                  "Cannot copy the home, since a data file is missing. `kyanite verify` names it.");
}

}  // namespace

VerifyReport VerifyFiles(Home& home, const std::optional<std::string>& only, const ProgressListener& progress) {
  catalog::Catalog& catalog = home.catalog();
  storage::CheckOwnership(home.storage());
  VerifyReport report{.collected_files = home.CollectGarbage()};
  catalog::Project project;
  std::vector<const catalog::DataFile*> files;
  std::map<std::string, std::string> models;  // By path.
  storage::DataFolder::Pins pins;
  // Asking again shows that the files were still the catalog's when they were pinned.
  for (std::optional<uint64_t> version; version != catalog.Version();) {
    version = catalog.Version();
    project = catalog.Load(home.project());
    if (only) {
      KeepOnlyModel(project, *only);
    }
    files.clear();
    models.clear();
    for (const auto& [key, model] : project.models) {
      std::ranges::copy_if(model.Files(), std::back_inserter(files), [&](const catalog::DataFile* file) {
        return models.emplace(file->path, model.definition.name.text).second;
      });
    }
    for (const auto& [key, table] : project.tables) {
      for (const catalog::DataFile* file : table.copy ? table.copy->Files() : std::vector<const catalog::DataFile*>()) {
        models.emplace(files.emplace_back(file)->path, table.definition.name.text);
      }
    }
    std::vector<std::string> folders(files.size());
    std::ranges::transform(files, folders.begin(), catalog::FolderOf, &catalog::DataFile::path);
    pins = home.data().Pin(folders);
  }

  std::mutex mutex;
  home.pool().ParallelFor(files.size(), [&](size_t number, size_t /*worker*/) {
    const catalog::DataFile& file = *files[number];
    const std::optional<std::string> fault = storage::VerifyFile(home.data().root(), file);
    const std::scoped_lock lock(mutex);
    if (fault) {
      report.damaged.push_back({models.at(file.path), home.data().root() / file.path, *fault});
    }
    report.bytes += file.bytes;
    if (++report.files; progress) {
      progress("verifying", static_cast<double>(report.files) / files.size());
    }
  });
  std::ranges::sort(report.damaged, {}, &DamageReport::path);
  return report;
}

uint64_t BackUp(Home& home, const fs::path& folder) {
  if (IsRemote(folder.native())) {
    throw UserError(ErrorCode::kBadRequest, "A backup goes into a local folder, not to a URL.");
  }
  const fs::path unfinished = folder / "unfinished.sqlite";
  try {
    if (fs::exists(folder) && !fs::is_empty(folder) && !fs::exists(unfinished)) {  // That is a backup that failed.
      throw UserError(ErrorCode::kConflict, "{} is not empty. A backup goes into a new folder.", folder.string());
    }
    CreatePrivateFolder(folder);
    std::ignore = File::OpenOrCreate(unfinished);
    fs::create_directories(folder / "data");
    const uint64_t files = CopyOut(home, unfinished, folder / "data");
    catalog::Catalog copy(catalog::OpenSqlite(unfinished));
    const storage::StoragePair original = home.storage();
    storage::ClaimStorage({copy, folder / "data", true}, &original);
    fs::rename(unfinished, folder / Home::kCatalogFile);  // Only now is it a home.
    File::Sync(folder);
    return files;
  } catch (const fs::filesystem_error& error) {
    throw UserError(ErrorCode::kStorage, "Cannot back up to {}: {}", folder.string(), error.code().message());
  }
}

uint64_t MoveIntoCluster(Home& home) {
  EngineOptions own = home.options();
  if (own.cluster.catalog.empty() || own.cluster.storage.empty()) {
    throw UserError(ErrorCode::kBadRequest, "Set KYANITE_CATALOG and KYANITE_STORAGE to where the home is to go.");
  }
  if (!home.catalog().IsEmpty()) {
    throw UserError(ErrorCode::kConflict, "The catalog of KYANITE_CATALOG has tables or users already.");
  }
  own.cluster = {};
  Home embedded(own);
  if (!home.catalog().Exists()) {
    home.catalog().UpdateAdministration([](catalog::Administration& /*none*/) {});
  }
  storage::MarkStorage(home.storage(), false);
  const fs::path moment = own.home / "moving.sqlite";
  const uint64_t files = CopyOut(embedded, moment, home.data().root());
  catalog::Catalog(catalog::OpenSqlite(moment)).CopyTo(home.catalog());
  storage::MarkStorage(home.storage(), false);
  fs::remove(moment);
  embedded.history().CopyTo(home.history());
  return files;
}

}  // namespace kyanite::engine
