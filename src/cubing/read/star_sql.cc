#include "cubing/read/star_sql.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "model/measure_functions.h"

namespace kyanite::cubing {

namespace {

std::string CanonicalFloat(const std::string& value) {
  return fmt::format("CASE WHEN isnan({0}) THEN 'nan'::DOUBLE WHEN {0} = 0 THEN 0 ELSE {0} END", value);
}

/// Text that is equal for two values exactly when SQL calls them equal.
std::string EqualityText(const Expression& value) {
  return fmt::format("CAST({} AS VARCHAR)", value.type.kind == TypeKind::kFloat ? CanonicalFloat("(" + value.sql + ")")
                                            : value.type.name == "INTERVAL" ? "normalized_interval(" + value.sql + ")"
                                                                            : value.sql);
}

/// The same for a row. Each field's length keeps it apart from the next.
std::string EqualityText(std::span<const Expression> fields) {
  std::vector<std::string> parts(fields.size());
  std::ranges::transform(fields, parts.begin(), [](const Expression& field) {
    return fmt::format("coalesce(strlen({0}) || ':' || {0}, '-')", EqualityText(field));
  });
  return fmt::format("concat({})", fmt::join(parts, ", "));
}

std::string AsDouble(const Expression& value) {
  return fmt::format("CAST({} AS DOUBLE)", value.sql);
}

std::string UnfilteredSql(const measure::State& state) {
  const Expression& argument = state.argument;
  switch (state.kind->input) {
    case measure::InputForm::kEquality:
      if (!state.partners.empty()) {
        return EqualityText(state.partners);
      }
      return DictionaryName(state) || argument.type.name == "INTERVAL" ? EqualityText(argument) : argument.sql;
    case measure::InputForm::kDouble:
      return AsDouble(argument);
    default:
      return argument.sql;
  }
}

}  // namespace

std::optional<std::string> DictionaryName(const measure::State& state) {
  return state.kind == &measure::kBitmapKind && !measure::FitsBitmap(state.argument.type)
             ? std::optional(StableDigest(state.Identity() + state.argument.type.name))
             : std::nullopt;
}

bool GoesWithDate(const model::Star& star, const Expression& value) {
  return std::ranges::all_of(value.columns, [&star](const StarColumn& column) {
    if (column.table == 0) {
      return std::ranges::find(star.partition->value.columns, column) != star.partition->value.columns.end();
    }
    return std::ranges::all_of(star.joins[column.table - 1].AllKeys(),
                               [&star](const model::JoinKey& key) { return GoesWithDate(star, key.foreign); });
  });
}

std::string StarSource::TableSql(size_t table) const {
  return fmt::format("({}) AS {}", tables[table]->select, QuoteName(star.table(table).alias));
}

std::vector<model::JoinKey> IdentifyingKeys(const model::Join& join) {
  std::vector<model::JoinKey> keys = join.keys;
  if (join.validity) {
    keys.push_back(join.validity->start);
    std::ranges::for_each(keys, [](model::JoinKey& key) { key.foreign = key.primary; });
  }
  return keys;
}

std::string KeySql(const Expression& side, const model::JoinKey& key) {
  const std::string cast = fmt::format("CAST({} AS {})", side.sql, key.type.name);
  return key.type.kind == TypeKind::kFloat ? CanonicalFloat(cast) : cast;
}

void FactSelect::JoinTables(std::span<const uint32_t> tables) {
  for (const uint32_t table : tables) {
    joined_[table] = true;
  }
}

size_t FactSelect::Add(const std::string& sql, std::span<const uint32_t> tables) {
  JoinTables(tables);
  const size_t position = std::ranges::find(columns_, sql) - columns_.begin();
  if (position == columns_.size()) {
    columns_.push_back(sql);
  }
  return position;
}

std::string FactSelect::ValueSql(const measure::State& state) {
  JoinTables(state.argument.tables);
  if (!state.filter) {
    return UnfilteredSql(state);
  }
  JoinTables(state.filter->tables);
  return fmt::format("CASE WHEN {} THEN {} END", state.filter->sql, UnfilteredSql(state));
}

size_t FactSelect::AddValue(const measure::State& state) {
  return Add(ValueSql(state), {});
}

std::vector<size_t> FactSelect::Add(const measure::State& state) {
  if (const std::optional<std::string> name = DictionaryName(state)) {
    const std::string alias = QuoteName(*name);
    dictionary_joins_ += fmt::format(" LEFT JOIN ({0}) AS {1} ON {1}.value = ({2})", source_.value_ids.at(*name), alias,
                                     ValueSql(state));
    return {Add(alias + ".id", {})};
  }
  std::vector<size_t> positions{AddValue(state)};
  for (const Expression& partner : std::span(state.partners).first(state.arity() - 1)) {
    // A top list has every key, also one whose rows all fail the filter.
    positions.push_back(Add(state.kind == &measure::kTopListKind ? partner.sql
                            : state.filter
                                ? fmt::format("CASE WHEN {} THEN {} END", state.filter->sql, AsDouble(partner))
                                : AsDouble(partner),
                            partner.tables));
  }
  return positions;
}

size_t FactSelect::AddMatch(uint32_t table) {
  marked_.insert(table);
  return Add(QuoteName(source_.star.table(table).alias) + ".kyanite_matched", {&table, 1});
}

std::string FactSelect::Sql() const {
  const model::Star& star = source_.star;
  std::vector<bool> joined = joined_;
  const auto join_tables_of = [&joined](const Expression& expression) {
    for (const uint32_t table : expression.tables) {
      joined[table] = true;
    }
  };
  if (star.filter) {
    join_tables_of(*star.filter);
  }
  std::string joins;
  for (size_t table = star.joins.size(); table > 0; --table) {
    if (joined[table]) {
      const model::Join& join = star.joins[table - 1];
      std::ranges::for_each(join.AllKeys(), join_tables_of, &model::JoinKey::foreign);
      const std::string rows = marked_.contains(table)
                                   ? fmt::format("(SELECT *, true AS kyanite_matched FROM ({})) AS {}",
                                                 source_.tables[table]->select, QuoteName(join.table.alias))
                                   : source_.TableSql(table);
      joins.insert(0, fmt::format(" LEFT JOIN {} ON {}", rows, model::ConditionSql(join)));
    }
  }
  // Each column is named, since DuckDB would otherwise print its whole expression to name it.
  std::string sql = columns_.empty() ? "SELECT true" : "SELECT ";
  for (size_t column = 0; column < columns_.size(); ++column) {
    sql += fmt::format("{}{} AS c{}", column == 0 ? "" : ", ", columns_[column], column);
  }
  return fmt::format("{} FROM {}{}{}{}", sql, source_.TableSql(0), joins, dictionary_joins_,
                     star.filter ? " WHERE " + star.filter->sql : "");
}

}  // namespace kyanite::cubing
