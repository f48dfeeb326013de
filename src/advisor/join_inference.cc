#include "advisor/join_inference.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "advisor/column_names.h"
#include "advisor/references.h"
#include "base/text.h"

namespace kyanite::advisor {
namespace {

constexpr size_t kMostJoins = 32;

std::string BareName(const model::Table& table) {
  return table.name.substr(table.name.find('.') + 1);
}

/// Fills in the aliases, and what the joins would lose. An inner join stays one only if every fact row finds a match,
/// or if `uses`, which counts the queries that need a match in each table, says that all do.
void Complete(InferredStar& star, std::span<const ProfiledTable> tables, std::span<const size_t> uses,
              ReferenceChecker& checker) {
  star.fact_alias = BareName(*tables[star.fact].table);
  std::set<std::string> taken{Lower(star.fact_alias)};
  for (InferredJoin& join : star.joins) {
    const model::Table& lookup = *tables[join.reference.to].table;
    const auto is_same = [&join](const InferredJoin& other) { return other.reference.to == join.reference.to; };
    const auto is_twin = [&join](const InferredJoin& other) { return other.reference.keys == join.reference.keys; };
    std::string alias = BareName(lookup);
    if (std::ranges::count_if(star.joins, is_same) > 1 || join.reference.to == star.fact) {
      const std::string role =
          RoleName(WordsOf(*tables[join.reference.from].table, join.reference.keys.front().first.column), lookup);
      const bool is_shared = std::ranges::count_if(star.joins, is_twin) > 1 || role == SubjectOf(lookup);
      alias = join.parent != 0 && is_shared ? star.alias(join.parent) + "_" + role : role;
    }
    join.alias = FreeName(alias, [&taken](const std::string& name) { return taken.contains(Lower(name)); });
    taken.insert(Lower(join.alias));
    join.unmatched_rows = checker.UnmatchedRows(join.reference);
    const InferredJoin* parent = join.parent == 0 ? nullptr : &star.joins[join.parent - 1];
    join.may_lack_match = join.unmatched_rows != 0 ||
                          (parent != nullptr && parent->may_lack_match && parent->type == model::JoinType::kLeft);
    if (join.may_lack_match && (uses.empty() || uses[&join - star.joins.data() + 1] != uses.front())) {
      join.type = model::JoinType::kLeft;
    }
  }
}

InferredStar StarAround(size_t fact, std::span<const Reference> references) {
  InferredStar star{.fact = fact};
  for (size_t number = 0; number <= star.joins.size(); ++number) {
    for (const Reference& reference : references) {
      bool is_cycle = reference.to == fact;
      for (size_t above = number; above != 0; above = star.joins[above - 1].parent) {
        is_cycle = is_cycle || star.table(above) == reference.to;
      }
      if (reference.from != star.table(number) || is_cycle) {
        continue;
      }
      if (reference.is_doubtful && number == 0) {
        star.doubtful.push_back(reference);
      } else if (!reference.is_doubtful && star.joins.size() < kMostJoins) {
        star.joins.push_back({number, reference});
      }
    }
  }
  return star;
}

std::vector<size_t> LargestFirst(std::span<const ProfiledTable> tables) {
  std::vector<size_t> order(tables.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater(), [tables](size_t table) { return tables[table].statistics.rows; });
  return order;
}

/// Adds the joins of one query to the star, and returns how many of the query's inputs it reaches.
size_t AddJoinsOf(const sql::QueriedTables& query, size_t fact_input, std::span<const size_t> table_of_input,
                  ReferenceChecker& checker, InferredStar& star, std::vector<size_t>& uses) {
  std::vector<std::pair<size_t, size_t>> placed{{fact_input, 0}};  // Inputs, with their numbers in the star.
  for (size_t next = 0; next < placed.size(); ++next) {
    const auto [from, parent] = placed[next];
    for (size_t to = 0; to < query.inputs.size(); ++to) {
      std::set<std::pair<sql::KeySide, sql::KeySide>> keys;
      for (const sql::QueriedTables::Equality& equality : query.equalities) {
        if (equality.from == from && equality.to == to) {
          keys.emplace(equality.foreign, equality.primary);
        }
      }
      const Reference reference{table_of_input[from], table_of_input[to], {keys.begin(), keys.end()}};
      if (keys.empty() || std::ranges::find(placed, to, &std::pair<size_t, size_t>::first) != placed.end() ||
          !checker.IsUnique(reference)) {
        continue;
      }
      const size_t position = std::ranges::find_if(star.joins,
                                                   [&](const InferredJoin& join) {
                                                     return join.parent == parent && join.reference == reference;
                                                   }) -
                              star.joins.begin();
      if (position == kMostJoins) {
        continue;
      }
      if (position == star.joins.size()) {
        star.joins.push_back({parent, reference});
        uses.push_back(0);
      }
      uses[position + 1] += query.inputs[to].is_left ? 0 : 1;
      star.joins[position].type = query.inputs[to].is_left ? model::JoinType::kLeft : star.joins[position].type;
      placed.emplace_back(to, position + 1);
    }
  }
  return placed.size();
}

}  // namespace

std::string Reference::Condition(const std::string& foreign, const std::string& primary) const {
  std::vector<std::string> parts(keys.size());
  std::ranges::transform(keys, parts.begin(), [&](const auto& key) {
    return fmt::format("{} = {}", key.first.Sql(foreign), key.second.Sql(primary));
  });
  if (validity) {
    parts.push_back(fmt::format("{0} >= {1} AND ({0} {3} {2} OR {2} IS NULL)", validity->time.Sql(foreign),
                                validity->start.Sql(primary), validity->end.Sql(primary),
                                validity->includes_end ? "<=" : "<"));
  }
  return fmt::to_string(fmt::join(parts, " AND "));
}

uint64_t ReferenceChecker::Count(const std::string& select) {
  const auto [entry, is_new] = answers_.try_emplace(select);
  if (is_new) {
    std::ignore = sampler_.For("checking joins");
    entry->second = sampler_.Count(select);
  }
  return entry->second;
}

bool ReferenceChecker::IsUnique(const Reference& reference) {
  std::vector<std::string> keys;
  keys.reserve(reference.keys.size());
  for (const auto& [foreign, primary] : reference.keys) {
    keys.push_back("(" + primary.Sql("l") + ")");
  }
  if (const auto& validity = reference.validity) {
    return Count(fmt::format(
               "SELECT count(*) FROM (SELECT {0} AS until, lead({1}) OVER (PARTITION BY {2} ORDER BY {1}) AS next "
               "FROM ({3}) AS l) WHERE next {4} coalesce(until, 'infinity')",
               validity->end.Sql("l"), validity->start.Sql("l"), fmt::join(keys, ", "),
               tables_[reference.to].table->select, validity->includes_end ? "<=" : "<")) == 0;
  }
  return Count(fmt::format("SELECT count(*) FROM (SELECT 1 FROM ({}) AS l WHERE {} IS NOT NULL GROUP BY {} HAVING "
                           "count(*) > 1)",
                           tables_[reference.to].table->select, fmt::join(keys, " IS NOT NULL AND "),
                           fmt::join(keys, ", "))) == 0;
}

uint64_t ReferenceChecker::UnmatchedRows(const Reference& reference) {
  std::vector<std::string> equalities;
  equalities.reserve(reference.keys.size());
  for (const auto& [foreign, primary] : reference.keys) {
    equalities.push_back(fmt::format("({}) = ({})", foreign.Sql("f"), primary.Sql("l")));
  }
  if (const auto& validity = reference.validity) {
    equalities.push_back(fmt::format("{0} >= {1} AND {0} {3} coalesce({2}, 'infinity')", validity->time.Sql("f"),
                                     validity->start.Sql("l"), validity->end.Sql("l"),
                                     validity->includes_end ? "<=" : "<"));
  }
  return Count(fmt::format("SELECT count(*) FROM ({}) AS f ANTI JOIN ({}) AS l ON {}",
                           tables_[reference.from].table->select, tables_[reference.to].table->select,
                           fmt::join(equalities, " AND ")));
}

std::vector<InferredStar> StarsOfData(std::span<const ProfiledTable> tables, std::optional<size_t> fact,
                                      const statistics::Sampler& sampler) {
  ReferenceChecker checker(tables, sampler);
  const std::vector<Reference> references = FindReferences(tables, checker, sampler);
  const auto refers = [&references](size_t from, size_t to) {
    return std::ranges::any_of(
        references, [&](const Reference& one) { return one.from == from && one.to == to && !one.is_doubtful; });
  };
  std::vector<InferredStar> stars;
  std::set<size_t> joined;
  const std::vector<size_t> order = LargestFirst(tables);
  for (const size_t table : fact ? std::vector{*fact} : order) {
    const bool is_lookup =
        std::ranges::any_of(order, [&](size_t other) { return refers(other, table) && !refers(table, other); });
    InferredStar star = StarAround(table, references);
    if (fact || (!is_lookup && !joined.contains(table) &&
                 (!star.joins.empty() || !star.doubtful.empty() || table == order.front()))) {
      std::ranges::for_each(star.joins, [&joined](const InferredJoin& join) { joined.insert(join.reference.to); });
      stars.push_back(std::move(star));
    }
  }
  if (stars.empty()) {
    stars.push_back(StarAround(order.front(), references));
  }
  for (InferredStar& star : stars) {
    Complete(star, tables, {}, checker);
  }
  return stars;
}

std::vector<InferredStar> StarsOfQueries(std::span<const ProfiledTable> tables,
                                         std::span<const sql::QueriedTables> queries, std::optional<size_t> fact,
                                         ReferenceChecker& checker) {
  struct Draft {
    InferredStar star;
    std::vector<size_t> uses{0};  // By table of the star: the queries that need a match there.
  };
  std::map<size_t, Draft> drafts;
  for (const sql::QueriedTables& query : queries) {
    std::vector<size_t> table_of_input;
    table_of_input.reserve(query.inputs.size());
    for (const sql::QueriedTables::Input& input : query.inputs) {
      table_of_input.push_back(
          std::ranges::find(tables, input.table, [](const ProfiledTable& one) { return one.table->name; }) -
          tables.begin());
    }
    // The fact table is the one from which unique keys lead to most of the others.
    std::optional<std::tuple<size_t, uint64_t, size_t>> best;
    for (size_t input = 0; input < query.inputs.size(); ++input) {
      const size_t table = table_of_input[input];
      if (Draft trial{{.fact = table}}; table < tables.size() && !query.inputs[input].is_left &&
                                        fact.value_or(table) == table && query.fact.value_or(input) == input) {
        best = std::max(
            best, std::optional(std::tuple(AddJoinsOf(query, input, table_of_input, checker, trial.star, trial.uses),
                                           tables[table].statistics.rows, input)));
      }
    }
    if (best) {
      const size_t input = std::get<2>(*best);
      Draft& draft = drafts[table_of_input[input]];
      draft.star.fact = table_of_input[input];
      draft.star.aggregations.push_back(&query - queries.data());
      ++draft.uses.front();
      AddJoinsOf(query, input, table_of_input, checker, draft.star, draft.uses);
    }
  }
  std::vector<InferredStar> stars;
  for (const size_t table : LargestFirst(tables)) {
    const auto draft = drafts.find(table);
    const auto has_snapshot = [table](const auto& entry) {
      return std::ranges::any_of(entry.second.star.joins,
                                 [table](const auto& join) { return join.reference.to == table; });
    };
    constexpr uint64_t kQuicklyScannedRows = 1 << 17;
    if (draft == drafts.end() || (draft->second.star.joins.empty() && std::ranges::any_of(drafts, has_snapshot) &&
                                  tables[table].statistics.rows < kQuicklyScannedRows)) {
      continue;
    }
    auto& [star, uses] = draft->second;
    Complete(star, tables, uses, checker);
    stars.push_back(star);
  }
  return stars;
}

}  // namespace kyanite::advisor
