#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "catalog/catalog.h"
#include "catalog/segment.h"
#include "storage/folder_pins.h"

namespace kyanite::storage {

/// A catalog's index files. A build writes new folders of files that never change afterwards. Whoever writes or reads
/// a local folder pins it, and its files are deleted only while nobody does. Machines that share a store may not see
/// each other's pins, and rely on the grace time that every unused file waits out.
class DataFolder {
 public:
  using Pins = std::vector<std::shared_ptr<const void>>;

  struct BuildFolder {
    std::string name;  ///< Under the root; or a whole local path, which `root() / name` also gives.
    Pins pins;
  };

  /// A `root` that is a URL always `is_shared`. `scratch` then takes the files that will not be published.
  explicit DataFolder(const std::filesystem::path& root, const std::filesystem::path& scratch = {},
                      bool is_shared = false);

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }
  [[nodiscard]] bool is_shared() const { return is_shared_; }

  [[nodiscard]] BuildFolder Create(const std::string& model) const;
  /// On this machine.
  [[nodiscard]] BuildFolder CreateLocal(const std::string& model) const;

  /// Keeps the files of the folders from being deleted until the result is dropped. They may have gone before, if they
  /// are no longer the catalog's: check that afterwards.
  [[nodiscard]] Pins Pin(std::span<const std::string> folders) const;

  /// Deletes the files that no segment refers to and no process is using, and returns how many. A file goes at a call
  /// that comes `grace` after the first one that found it so. The catalog must have proved that it owns the storage.
  /// With `model`, it looks for newly unused files only among that model's.
  uint64_t CollectGarbage(catalog::Catalog& catalog, std::chrono::seconds grace,
                          const std::optional<std::string>& model = std::nullopt) const;

 private:
  using Scope = std::function<bool(std::string_view path)>;

  [[nodiscard]] uint64_t CollectLocal(catalog::Catalog& catalog, std::chrono::seconds grace, const Scope& scope) const;
  [[nodiscard]] uint64_t CollectShared(catalog::Catalog& catalog, std::chrono::seconds grace) const;

  std::filesystem::path root_;
  bool is_shared_;
  std::filesystem::path local_;
  std::shared_ptr<FolderPins> pins_;  // Of `local_`.
};

/// Whether a build names its folders so. Anything else in the data folder is not ours to delete.
[[nodiscard]] bool IsBuildFolder(std::string_view name);

/// The files in the folders that builds have made, with paths from `root`.
[[nodiscard]] std::vector<FileStamp> ListBuiltFiles(const std::filesystem::path& root);

}  // namespace kyanite::storage
