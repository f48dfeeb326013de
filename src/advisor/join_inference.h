#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advisor/inference.h"
#include "catalog/statistics.h"
#include "sql/workload.h"
#include "statistics/size_model.h"

namespace kyanite::advisor {

struct ProfiledTable {
  std::shared_ptr<const model::Table> table;
  catalog::TableStatistics statistics;
  double snapshot_bytes = 0;      ///< An estimate, once it is known to be a lookup.
  std::vector<DeclaredKey> keys;  ///< Its own.
};

/// Columns of one table that refer to a unique key of another. Tables are positions in a list of ProfiledTable.
struct Reference {
  /// Of a lookup that has a row for each version of a key: the time that has to lie between that row's ends.
  struct Validity {
    sql::KeySide time;
    sql::KeySide start;
    sql::KeySide end;
    bool includes_end = false;

    auto operator<=>(const Validity&) const = default;
  };

  size_t from = 0;
  size_t to = 0;
  std::vector<std::pair<sql::KeySide, sql::KeySide>> keys;  ///< Foreign, then primary.
  std::optional<Validity> validity;
  bool is_doubtful = false;  ///< Only small numbers bear it out, which may agree by chance.

  /// The join's, between tables of these aliases.
  [[nodiscard]] std::string Condition(const std::string& foreign, const std::string& primary) const;
  auto operator<=>(const Reference&) const = default;
};

struct InferredJoin {
  size_t parent = 0;  ///< The number in the star of the table that refers to it.
  Reference reference;
  std::string alias;
  model::JoinType type = model::JoinType::kInner;
  uint64_t unmatched_rows = 0;  ///< Of the parent table.
  bool may_lack_match = false;  ///< For some fact row, here or in a parent.
};

struct InferredStar {
  size_t fact = 0;
  std::string fact_alias;
  std::vector<InferredJoin> joins;
  std::vector<Reference> doubtful;   ///< Of the fact table. They are not joined.
  std::vector<size_t> aggregations;  ///< The positions of the queries that it is for.

  [[nodiscard]] size_t table(size_t number) const { return number == 0 ? fact : joins[number - 1].reference.to; }
  [[nodiscard]] const std::string& alias(size_t number) const {
    return number == 0 ? fact_alias : joins[number - 1].alias;
  }
};

/// Asks the source about references, each question once.
class ReferenceChecker {
 public:
  ReferenceChecker(std::span<const ProfiledTable> tables, const statistics::Sampler& sampler)
      : tables_(tables), sampler_(sampler) {}

  /// Whether the lookup has no key twice, or with a validity, twice at one time.
  [[nodiscard]] bool IsUnique(const Reference& reference);
  /// The referring rows that find no match, those with a NULL included.
  [[nodiscard]] uint64_t UnmatchedRows(const Reference& reference);

 private:
  [[nodiscard]] uint64_t Count(const std::string& select);

  std::span<const ProfiledTable> tables_;
  const statistics::Sampler& sampler_;
  std::map<std::string, uint64_t> answers_;
};

/// The stars that the data shows, largest fact table first: one for each table that refers to others and that none
/// refers to, and one for the largest table if none does. With `fact`, that table's alone.
[[nodiscard]] std::vector<InferredStar> StarsOfData(std::span<const ProfiledTable> tables, std::optional<size_t> fact,
                                                    const statistics::Sampler& sampler);

/// The stars that the queries join, largest fact table first. A join to a key that is not unique is left out.
[[nodiscard]] std::vector<InferredStar> StarsOfQueries(std::span<const ProfiledTable> tables,
                                                       std::span<const sql::QueriedTables> queries,
                                                       std::optional<size_t> fact, ReferenceChecker& checker);

}  // namespace kyanite::advisor
