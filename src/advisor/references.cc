#include "advisor/references.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "advisor/column_names.h"
#include "base/text.h"
#include "cube/shard.h"

namespace kyanite::advisor {
namespace {

constexpr uint64_t kSampledRows = 1 << 15;
constexpr uint64_t kMostLookupRows = 50'000'000;
constexpr double kSketchTolerance = 0.9;
constexpr uint64_t kLeastIntegers = 20;  // That do not agree by chance.

/// Columns of one family can be compared.
enum class Family : uint8_t { kNone, kInteger, kText, kDate, kUuid };

Family FamilyOf(const ValueType& type, bool is_foreign) {
  switch (type.kind) {
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
      return Family::kInteger;
    case TypeKind::kDecimal:
      return type.scale == 0 ? Family::kInteger : Family::kNone;
    case TypeKind::kFloat:  // Some tools save integers among which one is missing as floats.
      return is_foreign ? Family::kInteger : Family::kNone;
    case TypeKind::kText:
      return Family::kText;
    case TypeKind::kDate:
      return Family::kDate;
    case TypeKind::kTimestamp:
      return is_foreign ? Family::kDate : Family::kNone;
    default:
      return type.name == "UUID" ? Family::kUuid : Family::kNone;
  }
}

sql::KeySide SideOf(const model::TableColumn& column) {
  sql::KeySide side = sql::KeySide::Of(column.name);
  if (column.type.kind == TypeKind::kTimestamp) {
    side.sql = fmt::format("CAST({} AS DATE)", side.sql);
  }
  return side;
}

/// The same for two values of a family exactly when they are equal.
std::string ComparableSql(const model::TableColumn& column) {
  const std::string value = SideOf(column).Sql("t");
  return FamilyOf(column.type, true) == Family::kInteger
             ? fmt::format("CASE WHEN TRY_CAST({0} AS HUGEINT) = {0} THEN TRY_CAST({0} AS HUGEINT) END", value)
             : value;
}

/// Sorted, without NULLs.
std::vector<uint64_t> HashesOf(const Column& values) {
  const std::vector<uint64_t> all = cube::ShardHashes(values);
  std::vector<uint64_t> hashes;
  for (size_t row = 0; row < all.size(); ++row) {
    if (!values.IsNull(row)) {
      hashes.push_back(all[row]);
    }
  }
  std::ranges::sort(hashes);
  return hashes;
}

bool SeemsUnique(const ProfiledTable& table, size_t column) {
  const catalog::ColumnStatistics& own = table.statistics.columns[column];
  const uint64_t values = table.statistics.rows - own.nulls;
  return values > table.statistics.rows / 2 && own.cardinality >= kSketchTolerance * values;
}

double Number(const std::optional<std::string>& text) {
  return text ? std::strtod(text->c_str(), nullptr) : 0;
}

bool IsSparse(const catalog::ColumnStatistics& integers) {
  return integers.cardinality * 4.0 < Number(integers.max) - Number(integers.min) + 1;
}

/// How much of a sample a key holds.
struct Containment {
  double rows = 0;
  double values = 0;
};

Containment ContainmentOf(const std::vector<uint64_t>& sample, const std::vector<uint64_t>& keys) {
  Containment found;
  double values = 0;
  for (size_t row = 0; row < sample.size(); ++row) {
    const bool is_first = row == 0 || sample[row] != sample[row - 1];
    const bool is_held = std::ranges::binary_search(keys, sample[row]);
    values += is_first ? 1 : 0;
    found.values += is_first && is_held ? 1 : 0;
    found.rows += is_held ? 1 : 0;
  }
  return sample.empty() ? found : Containment{found.rows / sample.size(), found.values / values};
}

/// Whether the values alone are evidence. Small integers lie in any range of ids, so they have to span it.
bool IsTellingByValues(const model::TableColumn& column, const Words& name, const catalog::ColumnStatistics& own,
                       const catalog::ColumnStatistics& key) {
  if (FamilyOf(column.type, true) != Family::kInteger) {
    return own.cardinality >= 2;
  }
  if (column.type.kind == TypeKind::kFloat) {
    return false;
  }
  const double span = Number(key.max) - Number(key.min) + 1;
  const bool reaches_top = Number(own.max) >= Number(key.max) - (span / 10);
  if (IsSparse(key)) {
    return own.cardinality >= kLeastIntegers / 2;
  }
  return NamesKey(name)
             ? reaches_top && own.cardinality * 2 >= key.cardinality
             : !NamesLabel(name) && own.min == key.min && own.max == key.max && own.cardinality >= kLeastIntegers &&
                   own.cardinality >= kSketchTolerance * key.cardinality;
}

class ReferenceFinder {
 public:
  ReferenceFinder(std::span<const ProfiledTable> tables, ReferenceChecker& checker, const statistics::Sampler& sampler)
      : tables_(tables), checker_(checker), sampler_(sampler) {}

  std::vector<Reference> Find() && {
    for (size_t from = 0; from < tables_.size(); ++from) {
      samples_.clear();
      std::vector<Match> matches;
      std::set<size_t> lookups;
      const std::set<std::string> declared = AddDeclared(from, lookups);
      for (size_t column = 0; column < tables_[from].table->columns.size(); ++column) {
        if (const std::optional<Match> match =
                declared.contains(ColumnAt(from, column).name) ? std::nullopt : BestMatch(from, column);
            match && !lookups.contains(match->to)) {
          matches.push_back(*match);
        }
      }
      for (const Match& match : matches) {
        if (!IsOutdone(match, matches)) {
          found_.push_back({.from = from,
                            .to = match.to,
                            .keys = {{SideOf(ColumnAt(from, match.column)), SideOf(ColumnAt(match.to, match.key))}},
                            .is_doubtful = match.is_doubtful});
        }
      }
      for (size_t to = 0; to < tables_.size(); ++to) {
        if (MayBeLookup(from, to) && !lookups.contains(to) &&
            std::ranges::find(matches, to, &Match::to) == matches.end() && !FindVersioned(from, to)) {
          FindComposite(from, to);
        }
      }
    }
    return std::move(found_);
  }

 private:
  struct Match {
    size_t column;
    size_t to;
    size_t key;
    int strength;
    double contained;
    bool is_weak;  // Of dense integers without a name that tells.
    bool is_doubtful;
  };

  [[nodiscard]] const model::TableColumn& ColumnAt(size_t table, size_t column) const {
    return tables_[table].table->columns[column];
  }

  /// Takes the database's word for its foreign keys. Returns their columns, and adds the tables that they refer to.
  std::set<std::string> AddDeclared(size_t from, std::set<size_t>& lookups) {
    std::set<std::string> columns;
    for (const DeclaredKey& key : tables_[from].keys) {
      const auto lookup = std::ranges::find_if(
          tables_, [&key](const ProfiledTable& one) { return SameName(one.table->name, key.lookup); });
      Reference reference{.from = from, .to = static_cast<size_t>(lookup - tables_.begin())};
      for (const auto& [foreign, primary] : key.columns) {
        columns.insert(foreign);
        reference.keys.emplace_back(sql::KeySide::Of(foreign), sql::KeySide::Of(primary));
      }
      // MySQL lets a key refer to columns that are not unique.
      if (lookup != tables_.end() && reference.to != from && checker_.IsUnique(reference)) {
        lookups.insert(reference.to);
        found_.push_back(std::move(reference));
      }
    }
    return columns;
  }

  /// A table that has no column of its own is more of the same rows, as returns are beside sales.
  [[nodiscard]] bool MayBeLookup(size_t from, size_t to) const {
    const auto is_own = [&](const model::TableColumn& column) {
      return std::ranges::none_of(tables_[from].table->columns, [&column](const model::TableColumn& other) {
        return SameName(other.name, column.name);
      });
    };
    return tables_[to].statistics.rows <= kMostLookupRows && std::ranges::any_of(tables_[to].table->columns, is_own);
  }

  /// A table that repeats a lookup's name beside its id refers to it once.
  static bool IsOutdone(const Match& match, std::span<const Match> matches) {
    return std::ranges::any_of(matches, [&match](const Match& other) {
      return other.to == match.to &&
             ((match.is_weak && other.strength > 0) || (other.key < match.key && other.strength >= match.strength));
    });
  }

  const std::vector<uint64_t>& SampleOf(size_t table, size_t column) {
    if (samples_.empty()) {
      const ProfiledTable& own = tables_[table];
      std::vector<std::string> values;
      for (const model::TableColumn& one : own.table->columns) {
        values.push_back(FamilyOf(one.type, true) == Family::kNone ? "0" : ComparableSql(one));
      }
      std::ignore = sampler_.For("sampling " + own.table->name);
      for (const Column& sampled :
           sampler_.reader.Fetch(fmt::format("SELECT {} FROM ({}) AS t", fmt::join(values, ", "),
                                             statistics::SampleSql(*own.table, own.statistics.rows, kSampledRows)))) {
        samples_.push_back(HashesOf(sampled));
      }
    }
    return samples_[column];
  }

  /// Empty unless the column is unique.
  const std::vector<uint64_t>& KeysOf(size_t table, size_t column) {
    const auto [entry, is_new] = keys_.try_emplace({table, column});
    std::vector<uint64_t>& keys = entry->second;
    if (is_new) {
      sampler_.reader.StreamInOrder(
          fmt::format("SELECT {} FROM ({}) AS t", ComparableSql(ColumnAt(table, column)), tables_[table].table->select),
          [&keys](std::span<const Column> columns, size_t, size_t) {
            std::ranges::copy(HashesOf(columns.front()), std::back_inserter(keys));
          });
      std::ranges::sort(keys);
      if (std::ranges::adjacent_find(keys) != keys.end()) {
        keys = {};
      }
    }
    return keys;
  }

  std::optional<Match> Try(size_t from, size_t column, size_t to, size_t key) {
    constexpr double kWithName = 0.5;
    constexpr double kWithoutName = 0.9;
    const model::TableColumn& foreign = ColumnAt(from, column);
    const Family family = FamilyOf(foreign.type, true);
    if (family == Family::kNone || family != FamilyOf(ColumnAt(to, key).type, false) ||
        !SeemsUnique(tables_[to], key)) {
      return std::nullopt;
    }
    const Words name = WordsOf(*tables_[from].table, foreign.name);
    const catalog::ColumnStatistics& own = tables_[from].statistics.columns[column];
    const int strength = ReferenceStrength(name, *tables_[to].table, ColumnAt(to, key).name);
    const bool is_own_key = SeemsUnique(tables_[from], column);
    const bool is_named_after_own = ReferenceStrength(name, *tables_[from].table, foreign.name) == 3;
    if (NamesAmount(name) ||
        (strength == 0
             ? is_own_key || !IsTellingByValues(foreign, name, own, tables_[to].statistics.columns[key])
             : is_own_key && is_named_after_own && tables_[to].statistics.rows > tables_[from].statistics.rows)) {
      return std::nullopt;
    }
    const Containment held = ContainmentOf(SampleOf(from, column), KeysOf(to, key));
    const bool is_held = strength > 0 ? std::max(held.rows, held.values) >= kWithName
                                      : held.rows >= kWithoutName && held.values >= kWithName;
    const bool is_weak = strength == 0 && family == Family::kInteger && !NamesKey(name);
    const catalog::ColumnStatistics& keys = tables_[to].statistics.columns[key];
    const bool is_doubtful = strength == 0 && family == Family::kInteger && !IsSparse(keys) &&
                             (NamesOrdinal(name) || keys.cardinality < kLeastIntegers);
    return is_held ? std::optional(Match{column, to, key, strength, held.rows, is_weak, is_doubtful}) : std::nullopt;
  }

  std::optional<Match> BestMatch(size_t from, size_t column) {
    const auto rank = [this](const Match& match) {
      return std::tuple(match.strength, match.contained, -static_cast<double>(tables_[match.to].statistics.rows));
    };
    std::optional<Match> best;
    for (size_t to = 0; to < tables_.size(); ++to) {
      const bool may_be_lookup = MayBeLookup(from, to);
      for (size_t key = 0; may_be_lookup && key < tables_[to].table->columns.size(); ++key) {
        if (const std::optional<Match> match = Try(from, column, to, key);
            match && (!best || rank(*match) > rank(*best))) {
          best = match;
        }
      }
    }
    return best;
  }

  /// The first of a table's dates and timestamps that has such a name.
  [[nodiscard]] const model::TableColumn* FindTime(size_t table,
                                                   const std::function<bool(const Words&)>& is_named) const {
    const model::Table& own = *tables_[table].table;
    const auto found = std::ranges::find_if(own.columns, [&](const model::TableColumn& column) {
      return FamilyOf(column.type, true) == Family::kDate && is_named(WordsOf(own, column.name));
    });
    return found == own.columns.end() ? nullptr : &*found;
  }

  /// A lookup with a row for each version is joined on a key that is named after it, at the referring row's first time.
  bool FindVersioned(size_t from, size_t to) {
    const model::TableColumn* time = FindTime(from, [](const Words& /*name*/) { return true; });
    const model::TableColumn* start = FindTime(to, NamesStart);
    const model::TableColumn* end = FindTime(to, NamesEnd);
    if (time == nullptr || start == nullptr || end == nullptr || start == end || start->type != end->type ||
        tables_[to].statistics.rows > tables_[from].statistics.rows) {
      return false;
    }
    const sql::KeySide moment = start->type.kind == TypeKind::kDate ? SideOf(*time) : sql::KeySide::Of(time->name);
    for (const model::TableColumn& key : tables_[to].table->columns) {
      const Family family = FamilyOf(key.type, false);
      for (const model::TableColumn& foreign : tables_[from].table->columns) {
        if (family == Family::kNone || family == Family::kDate || family != FamilyOf(foreign.type, false) ||
            ReferenceStrength(WordsOf(*tables_[from].table, foreign.name), *tables_[to].table, key.name) < 2) {
          continue;
        }
        for (const bool includes_end : {true, false}) {
          Reference reference{from,
                              to,
                              {{SideOf(foreign), SideOf(key)}},
                              {{moment, sql::KeySide::Of(start->name), sql::KeySide::Of(end->name), includes_end}}};
          if (checker_.IsUnique(reference) && checker_.UnmatchedRows(reference) * 2 < tables_[from].statistics.rows) {
            found_.push_back(std::move(reference));
            return true;
          }
        }
      }
    }
    return false;
  }

  /// A key of two or three columns has to be named alike in both tables, and to be among the lookup's first such.
  void FindComposite(size_t from, size_t to) {
    constexpr size_t kMostShared = 4;
    const ProfiledTable& child = tables_[from];
    const ProfiledTable& lookup = tables_[to];
    std::vector<std::pair<size_t, size_t>> shared;
    for (size_t key = 0; key < lookup.table->columns.size() && shared.size() < kMostShared; ++key) {
      const model::TableColumn& primary = ColumnAt(to, key);
      const Words name = WordsOf(*lookup.table, primary.name);
      const auto foreign = std::ranges::find_if(child.table->columns, [&](const model::TableColumn& one) {
        const Words other = WordsOf(*child.table, one.name);
        return FamilyOf(one.type, false) == FamilyOf(primary.type, false) &&
               (other == name || ReferenceStrength(other, *lookup.table, primary.name) == 3);
      });
      if (FamilyOf(primary.type, false) != Family::kNone && !NamesAmount(name) && !SeemsUnique(lookup, key) &&
          foreign != child.table->columns.end()) {
        shared.emplace_back(foreign - child.table->columns.begin(), key);
      }
    }
    if (lookup.statistics.rows > child.statistics.rows) {
      return;
    }
    for (const unsigned subset : {3U, 5U, 6U, 7U, 9U, 10U, 12U, 11U, 13U, 14U}) {
      Reference reference{from, to};
      double combinations = 1;
      for (size_t bit = 0; bit < shared.size(); ++bit) {
        if ((subset >> bit) % 2 != 0) {
          reference.keys.emplace_back(SideOf(ColumnAt(from, shared[bit].first)),
                                      SideOf(ColumnAt(to, shared[bit].second)));
          combinations *= lookup.statistics.columns[shared[bit].second].cardinality / kSketchTolerance;
        }
      }
      if (subset >> shared.size() == 0 && combinations >= lookup.statistics.rows && checker_.IsUnique(reference) &&
          checker_.UnmatchedRows(reference) * 2 < child.statistics.rows) {
        found_.push_back(std::move(reference));
        return;
      }
    }
  }

  std::span<const ProfiledTable> tables_;
  ReferenceChecker& checker_;
  const statistics::Sampler& sampler_;
  std::vector<std::vector<uint64_t>> samples_;  // By column of the table in hand.
  std::map<std::pair<size_t, size_t>, std::vector<uint64_t>> keys_;
  std::vector<Reference> found_;
};

}  // namespace

std::vector<Reference> FindReferences(std::span<const ProfiledTable> tables, ReferenceChecker& checker,
                                      const statistics::Sampler& sampler) {
  return ReferenceFinder(tables, checker, sampler).Find();
}

}  // namespace kyanite::advisor
