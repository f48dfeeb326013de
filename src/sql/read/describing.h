#pragma once

#include <map>
#include <utility>

#include "sql/database.h"
#include "sql/duckdb/internal.h"
#include "sql/read/file_profile.h"

// What the descriptions of plain files, of listed files and of views have in common.

namespace kyanite::sql {

[[nodiscard]] model::Table DescribeListed(const Database& database, const DescriptionRequest& request);
[[nodiscard]] model::Table DescribeView(const Database& database, const DescriptionRequest& request);

/// Empty for null.
[[nodiscard]] TableProfile ProfileOf(const model::Table* table);

/// The profiles of a description's files, by their versions, so that one that has moved is not examined again.
class KnownProfiles {
 public:
  explicit KnownProfiles(const model::Table* table);

  [[nodiscard]] TableProfile& profile() { return profile_; }
  /// Null if the table did not have the file's rows, or there were none.
  [[nodiscard]] const FileProfile* Find(const Piece& file) const;

 private:
  const model::Table* table_;
  TableProfile profile_;
  std::map<std::pair<uint64_t, uint64_t>, size_t> by_version_;
};

/// Of a declared column. Throws UserError.
[[nodiscard]] ValueType TypeNamed(const model::NamedSql& column, dd::ClientContext& context);

/// Adds the definition's to the stored columns of `table`, and notes their history in `profile`.
void AddComputedColumns(const Database& database, const DescriptionRequest& request, const TableProfile& stored,
                        TableProfile& profile, model::Table& table);

}  // namespace kyanite::sql
