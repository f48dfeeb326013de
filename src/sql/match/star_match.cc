#include "sql/match/star_match.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sql/match/implication.h"

namespace kyanite::sql {
namespace {

constexpr dd::idx_t kUnmatched = dd::DConstants::INVALID_INDEX;

bool Holds(const ExpressionList& conditions, const dd::Expression& wanted) {
  return std::ranges::any_of(conditions,
                             [&](const ExpressionPointer& condition) { return SameCondition(*condition, wanted); });
}

bool HoldsAll(const ExpressionList& conditions, const ExpressionList& wanted) {
  return std::ranges::all_of(wanted, [&](const ExpressionPointer& condition) { return Holds(conditions, *condition); });
}

/// A copy in which each column's table is renumbered.
ExpressionList Renumber(const ExpressionList& expressions, const std::vector<dd::idx_t>& numbers) {
  ExpressionList copies = CopyAll(expressions);
  for (ExpressionPointer& copy : copies) {
    Rebind(copy, [&numbers](const ColumnReference& column) {
      return dd::ColumnBinding(numbers[column.binding.table_index], column.binding.column_index);
    });
  }
  return copies;
}

/// Finds the query's table that is joined as the model's table `number` is, and enters it in `positions`.
route::JoinUse MatchJoin(const StarQuery& query, const BoundSchema& schema, size_t number,
                         std::vector<dd::idx_t>& positions) {
  for (size_t position = 0; position < query.inputs.size(); ++position) {
    const StarQuery::Input& input = query.inputs[position];
    if (input.table != schema.tables[number] || std::ranges::find(positions, position) != positions.end()) {
      continue;
    }
    positions[number] = position;
    const ExpressionList equalities = Renumber(schema.joins[number - 1].equalities, positions);
    const bool left_join = input.link == StarQuery::Link::kLeft;
    if (left_join ? HoldsAll(input.conditions, equalities) && HoldsAll(equalities, input.conditions)
                  : HoldsAll(query.predicates, equalities)) {
      return left_join ? route::JoinUse::kLeft : route::JoinUse::kInner;
    }
    positions[number] = kUnmatched;
  }
  return route::JoinUse::kOmitted;
}

/// Whether a predicate already drops the rows that found no match in the star's table `number`. One on its key does
/// not count, since the foreign key may come to stand for that.
bool DropsUnmatched(const dd::Expression& predicate, const BoundSchema& schema, size_t number) {
  return RejectsNulls(predicate, [&](const ColumnReference& column) {
    return column.binding.table_index == number &&
           std::ranges::none_of(schema.joins[number - 1].keys,
                                [&](const auto& key) { return key.primary->Equals(column); });
  });
}

/// Whether the query keeps only the rows that found a match in a lookup which hangs on the star's table `number`.
bool HasInnerChild(const StarMatch& match, const BoundSchema& schema, size_t number) {
  const auto needs_parent = [number](const BoundSchema::BoundKey& key) {
    return IsNullWith(*key.foreign,
                      [number](const ColumnReference& column) { return column.binding.table_index == number; });
  };
  for (size_t join = number; join < match.joins.size(); ++join) {
    if (match.joins[join] == route::JoinUse::kInner && std::ranges::any_of(schema.joins[join].keys, needs_parent)) {
      return true;
    }
  }
  return false;
}

/// The rows of a left join that found a match are those where a column of the key is not NULL.
const dd::Expression* KeyColumn(const BoundSchema& schema, size_t join) {
  const dd::Expression* found = nullptr;
  for (const auto& [foreign, primary] : schema.joins[join].keys) {
    if (As<ColumnReference>(*primary) != nullptr && (found == nullptr || schema.FindDimension(*primary))) {
      found = primary.get();
    }
  }
  return found;
}

}  // namespace

std::variant<StarMatch, route::Miss> MatchStar(dd::ClientContext& context, const StarQuery& query, size_t fact,
                                               const model::Star& star, const BoundSchema& schema) {
  StarMatch match;
  std::vector<dd::idx_t> positions(star.table_count(), kUnmatched);
  positions[0] = fact;
  for (size_t number = 1; number < positions.size(); ++number) {
    match.joins.push_back(MatchJoin(query, schema, number, positions));
  }

  std::vector<dd::idx_t> numbers;
  std::vector<const StarQuery::Input*> extras;
  for (size_t position = 0; position < query.inputs.size(); ++position) {
    if (numbers.emplace_back(std::ranges::find(positions, position) - positions.begin()) == positions.size()) {
      numbers.back() += extras.size();
      extras.push_back(&query.inputs[position]);
    }
  }
  for (const StarQuery::Input* extra : extras) {
    match.extras.push_back(extra->With(Renumber(extra->conditions, numbers)));
  }
  match.outputs = Renumber(query.outputs, numbers);
  match.predicates = Renumber(query.predicates, numbers);
  const auto is_implied = [&](const ExpressionPointer& wanted) {
    return std::ranges::any_of(match.predicates,
                               [&](const ExpressionPointer& given) { return Implies(context, *given, *wanted); });
  };
  if (!std::ranges::all_of(schema.filter, is_implied)) {
    return route::Miss{fmt::format("it holds only the rows where {}; repeat that in WHERE", star.filter->sql)};
  }
  const auto drop = [&match](const ExpressionList& settled) {
    std::erase_if(match.predicates, [&](const ExpressionPointer& predicate) { return Holds(settled, *predicate); });
  };
  drop(schema.filter);
  for (size_t join = 0; join < match.joins.size(); ++join) {
    if (match.joins[join] == route::JoinUse::kInner) {
      drop(schema.joins[join].equalities);
    }
  }
  return match;
}

std::optional<route::Miss> KeepMatchedRows(StarMatch& match, const model::Star& star, const BoundSchema& schema,
                                           std::span<const uint64_t> unmatched_rows) {
  for (size_t join = 0; join < match.joins.size(); ++join) {
    const auto drops = [&](const ExpressionPointer& predicate) { return DropsUnmatched(*predicate, schema, join + 1); };
    if (match.joins[join] != route::JoinUse::kInner || star.joins[join].type != model::JoinType::kLeft ||
        unmatched_rows[join] == 0 || std::ranges::any_of(match.predicates, drops) ||
        HasInnerChild(match, schema, join + 1)) {
      continue;
    }
    const dd::Expression* key = KeyColumn(schema, join);
    if (key == nullptr) {
      return route::Miss{fmt::format(
          "its left join to {} kept rows that the query's inner join drops, and its key is not a plain column",
          star.joins[join].table.alias)};
    }
    match.matched_keys.push_back(key->Copy());
  }
  return std::nullopt;
}

}  // namespace kyanite::sql
