#pragma once

#include <filesystem>

// A catalog deletes the files of its storage that it does not know, so two must never share one. Any but a home's own
// pair therefore carry the same random name: the catalog in a note, and the storage as a file in `_catalog/`.

namespace kyanite {

class Catalog;

/// Whether the two carry the same name. With `is_own_pair`, carrying none will do.
[[nodiscard]] bool OwnsStorage(Catalog& catalog, const std::filesystem::path& root, bool is_own_pair);

/// Gives both the same name. Throws UserError if the storage is another catalog's; and unless `allow_data_loss`, if the
/// catalog has files somewhere else.
void ClaimStorage(Catalog& catalog, const std::filesystem::path& root, bool allow_data_loss);

}  // namespace kyanite
