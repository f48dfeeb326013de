#include "storage/ownership.h"

#include <algorithm>

#include "base/error.h"
#include "base/names.h"
#include "catalog/catalog.h"
#include "storage/files.h"

namespace kyanite {
namespace {

constexpr const char* kNamesFolder = "_catalog";
constexpr const char* kNameNote = "name";

bool HasName(const std::vector<FileStamp>& names, const std::string& name) {
  return std::ranges::any_of(names, [&name](const FileStamp& file) { return file.path.ends_with('/' + name); });
}

}  // namespace

bool OwnsStorage(Catalog& catalog, const std::filesystem::path& root, bool is_own_pair) {
  const std::vector<FileStamp> names = ListFiles(root / kNamesFolder);
  const std::string name = catalog.StorageNote(kNameNote);
  return name.empty() ? is_own_pair && names.empty() : HasName(names, name);
}

void ClaimStorage(Catalog& catalog, const std::filesystem::path& root, bool allow_data_loss) {
  const std::vector<FileStamp> files = ListFiles(root);
  if (HasName(files, catalog.StorageNote(kNameNote))) {
    return;
  }
  if (!files.empty()) {
    throw UserError(ErrorCode::kConflict,
                    "{} holds files that are not this catalog's. Check KYANITE_CATALOG and KYANITE_STORAGE, or choose "
                    "an empty place.",
                    root.string());
  }
  if (!allow_data_loss && !catalog.ReferencedPaths().empty()) {
    throw UserError(ErrorCode::kDataLoss,
                    "This catalog's index files are not in {}. Check KYANITE_STORAGE. `kyanite move-home` copies a "
                    "home's files to a cluster, and --allow-data-loss builds them anew.",
                    root.string());
  }
  std::string name;
  catalog.UpdateStorageNote(kNameNote,
                            [&name](std::string& note) { name = note = note.empty() ? UniqueSuffix() : note; });
  CreateEmptyFile(root / kNamesFolder / name);
}

}  // namespace kyanite
