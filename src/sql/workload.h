#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/dialect.h"
#include "route/miss.h"
#include "sql/database.h"

namespace kyanite::sql {

/// `name` as SQL, in quotes only if it needs them.
[[nodiscard]] std::string SqlName(const std::string& name);

/// One side of a join's equality, over one table.
struct KeySide {
  static constexpr char kAliasMark = '\x01';

  std::string column;  ///< The first that it reads.
  std::string sql;     ///< With kAliasMark in place of the table's alias.

  [[nodiscard]] static KeySide Of(const std::string& column);
  [[nodiscard]] std::string Sql(const std::string& alias) const;

  auto operator<=>(const KeySide&) const = default;
};

/// The tables that an aggregation reads, and the equalities between them.
struct QueriedTables {
  struct Input {
    std::string table;  ///< Empty for a subquery.
    bool is_left = false;
  };
  struct Equality {
    size_t from;
    size_t to;
    KeySide foreign;
    KeySide primary;
  };

  std::vector<Input> inputs;
  std::vector<Equality> equalities;  ///< Each in both directions, unless it is a left join's.
  std::optional<size_t> fact;        ///< The input, where only that one's rows need an index.
};

struct DimensionTest {
  DimensionId dimension;
  uint32_t values = 0;  ///< That it lists; 0 for a range or any other test.

  auto operator<=>(const DimensionTest&) const = default;
};

/// What an aggregation asks of a model.
struct AggregationNeeds {
  bool reads_fact = false;
  std::string obstacle;  ///< Set when no dimension or measure would let the model answer.
  route::Needs needs;
  /// Groups such as hour(t) and conditions such as a < b, which would do in place of missing columns of many values.
  std::vector<model::NamedSql> coarser_groups;
  /// Conditions such as LIKE on one missing text of the fact table, by its name. They are of use for these constants
  /// only.
  std::vector<std::pair<std::string, model::NamedSql>> patterns;
  std::vector<DimensionTest> tests;  ///< These three are set when nothing is missing.
  std::vector<DimensionId> groups;
  std::map<DimensionId, model::NamedSql> grains;  ///< Of dates of which it needs only the month or the year.

  /// What a table index has to hold: the columns of the fact table that it reads, each with the count of values that it
  /// lists if it tests that alone. Absent where the model's joins would not do.
  std::optional<std::map<std::string, std::optional<uint32_t>>> fact_columns;
  bool needs_rows = false;  ///< Only a table index will do.

  [[nodiscard]] bool is_met() const {
    return reads_fact && obstacle.empty() && needs.columns.empty() && needs.measures.empty();
  }
};

/// What the router would go by if a model were built.
struct ImaginedCube {
  const model::ModelDefinition& definition;
  const model::CubeSchema& schema;
  std::vector<uint64_t> unmatched_rows;  ///< By join.
  std::vector<double> magnitudes;        ///< Of the first states; the others' are taken to be unbounded.
  bool keeps_dropped_rows = false;       ///< A query may leave out an inner join that dropped some.
};

/// The aggregations of many queries, bound once and never run. A read of a fact table's rows counts as one. The
/// router's own matching says what each needs of a model, which need not be built. Lookups' columns count as missing,
/// not as derived.
class Workload {
 public:
  /// The database must outlive it.
  Workload(const Database& database, std::vector<std::shared_ptr<const model::Table>> tables,
           const std::string& time_zone);
  ~Workload();

  /// What a table is to the models.
  struct Role {
    bool is_fact = false;
    bool is_lookup = false;
  };
  /// Has Add group the facts before their joins, in the queries where the router will have to.
  void SetRoles(std::function<Role(const std::string& table)> role_of);

  /// Returns how many aggregations the statement adds. Throws UserError if it cannot be bound.
  size_t Add(const std::string& sql, dialect::Dialect dialect);

  [[nodiscard]] std::vector<QueriedTables> Tables() const;
  /// The tables that the statements with aggregations read.
  [[nodiscard]] std::set<std::string> ScannedTables() const;
  /// One for each aggregation, in the order in which they were added.
  [[nodiscard]] std::vector<AggregationNeeds> Match(const ImaginedCube& cube);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::sql
