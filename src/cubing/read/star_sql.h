#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/schema.h"
#include "model/table.h"

namespace kyanite::cubing {

/// A star with the files of each of its tables.
struct StarSource {
  const model::Star& star;
  std::vector<const model::Table*> tables;       ///< By number.
  std::map<std::string, std::string> value_ids;  ///< By DictionaryName: the SELECT of a global dictionary.

  /// "(SELECT ...) AS alias".
  [[nodiscard]] std::string TableSql(size_t table) const;
};

/// The keys by which a fact row finds its row of the lookup. A validity range is joined in SQL, and the row is then
/// known by its own key and start.
[[nodiscard]] std::vector<model::JoinKey> IdentifyingKeys(const model::Join& join);

/// One side of a join's equality, in a form whose held values are equal exactly when SQL's are.
[[nodiscard]] std::string KeySql(const Expression& side, const model::JoinKey& key);

/// Whether a value follows from the partition's columns, directly or through lookups that are joined on them.
[[nodiscard]] bool GoesWithDate(const model::Star& star, const Expression& value);

/// What a bitmap's global dictionary is known by. Nothing for a state that needs none.
[[nodiscard]] std::optional<std::string> DictionaryName(const measure::State& state);

/// Collects the columns of one SELECT over the fact table, each once. Lookups that they read are joined in SQL, as
/// left joins, so that it gives one row for each fact row that passes the model's filter.
class FactSelect {
 public:
  explicit FactSelect(const StarSource& source) : source_(source), joined_(source.star.table_count()) {}

  /// Each returns the column's position.
  size_t Add(const std::string& sql, std::span<const uint32_t> tables);
  size_t Add(const Expression& value) { return Add(value.sql, value.tables); }
  /// The value that a state takes in, before any global dictionary numbers it.
  size_t AddValue(const measure::State& state);
  /// One for each of the state's Arguments.
  std::vector<size_t> Add(const measure::State& state);
  /// NULL for the fact rows that match no row of the table.
  size_t AddMatch(uint32_t table);

  [[nodiscard]] std::string Sql() const;

 private:
  /// Joins the tables that the state reads.
  [[nodiscard]] std::string ValueSql(const measure::State& state);
  void JoinTables(std::span<const uint32_t> tables);

  const StarSource& source_;
  std::string dictionary_joins_;
  std::vector<std::string> columns_;
  std::vector<bool> joined_;  // By table.
  std::set<size_t> marked_;   // The tables that AddMatch was asked about.
};

}  // namespace kyanite::cubing
