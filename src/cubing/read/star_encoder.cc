#include "cubing/read/star_encoder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cubing/read/lookup_keys.h"

namespace kyanite::cubing {
namespace {

/// The join whose table this is a plain column of. Other expressions need not be NULL where there is no match.
std::optional<size_t> LookupOf(const Expression& value) {
  return value.is_column && value.tables.front() != 0 ? std::optional<size_t>(value.tables.front() - 1) : std::nullopt;
}

/// The lookup that holds all of a join's foreign key, in a snowflake.
std::optional<size_t> ParentOf(const model::Join& join) {
  const std::optional<size_t> parent = LookupOf(join.keys.front().foreign);
  const auto in_parent = [&](const model::JoinKey& key) { return LookupOf(key.foreign) == parent; };
  return !join.validity && std::ranges::all_of(join.keys, in_parent) ? parent : std::nullopt;
}

/// The fact table's column, in microseconds, from which alone a value is computed. Null if there is none.
const StarColumn* TimestampOf(const Expression& value) {
  if (value.is_column || value.columns.size() != 1 || value.columns.front().table != 0) {
    return nullptr;
  }
  const std::string& signature = value.columns.front().type;
  const std::string type = signature.substr(0, signature.find_first_of("@~"));
  return type == "TIMESTAMP" || type == "TIMESTAMP WITH TIME ZONE" ? &value.columns.front() : nullptr;
}

/// The code of `to` for each code of `from`; nothing if a code of `from` meets two.
std::optional<CodeMap> FindDependency(std::span<const uint32_t> from, uint32_t cardinality,
                                      std::span<const uint32_t> to) {
  CodeMap map(cardinality, cube::kAbsent);
  for (size_t row = 0; row < from.size(); ++row) {
    if (const uint32_t earlier = std::exchange(map[from[row]], to[row]);
        earlier != cube::kAbsent && earlier != to[row]) {
      return std::nullopt;
    }
  }
  return map;
}

}  // namespace

StarEncoder::StarEncoder(const model::CubeSchema& schema, const StarSource& source, const model::IndexShape& needed,
                         SourceReader& reader, FactSelect select, ThreadPool& pool, uint64_t memory_limit)
    : schema_(schema),
      lookups_(schema.star.joins.size()),
      dimensions_(schema.dimensions.size()),
      argument_columns_(schema.states.size()),
      coarsest_steps_(schema.dimensions.size()) {
  for (size_t join = 0; join < lookups_.size(); ++join) {
    lookups_[join].parent = ParentOf(schema.star.joins[join]);
  }
  for (const DimensionId id : needed.dimensions) {
    dimensions_[Position(id)].join = LookupOf(schema[id].value);
  }
  codes_.dictionaries.resize(schema.dimensions.size());
  auto dependencies = std::make_shared<Dependencies>();
  std::vector<std::vector<Column>> foreign_keys(lookups_.size());
  for (size_t join = 0; join < lookups_.size(); ++join) {
    Lookup& lookup = lookups_[join];
    if (!ReadLookup(join, source, reader, memory_limit - std::min<uint64_t>(memory_limit, bytes()), foreign_keys,
                    *dependencies, pool)) {
      RefuseAmbiguousKeys(source, join, reader);
      StreamLookup(join);
      lookup.key_columns.push_back(select.AddMatch(join + 1));
    } else if (!lookup.parent) {
      for (const model::JoinKey& key : IdentifyingKeys(schema.star.joins[join])) {
        lookup.key_columns.push_back(select.Add(KeySql(key.foreign, key), key.foreign.tables));
      }
    }
  }
  codes_.dependencies = std::move(dependencies);

  for (const DimensionId id : needed.dimensions) {
    dimensions_[Position(id)].column = IsStreamed(id) ? select.Add(schema[id].value) : 0;
    const StarColumn* time = TimestampOf(schema[id].value);
    coarsest_steps_[Position(id)] = time != nullptr ? catalog::TimeStep::kSecond : catalog::TimeStep::kAny;
    if (time != nullptr) {
      dimensions_[Position(id)].time_column =
          select.Add(QuoteName(schema.star.fact.alias) + "." + QuoteName(time->name), {});
    }
  }
  for (const StateId id : needed.states) {
    argument_columns_[Position(id)] = id == model::kRowsState ? std::vector<size_t>{0} : select.Add(schema[id]);
  }
  fact_select_ = select.Sql();
}

void StarEncoder::RefineSteps(std::span<const Column> columns, std::span<catalog::TimeStep> steps) const {
  using catalog::TimeStep;
  for (size_t dimension = 0; dimension < steps.size(); ++dimension) {
    if (TimeStep& step = steps[dimension]; step == TimeStep::kSecond || step == TimeStep::kMillisecond) {
      const auto& times = columns[dimensions_[dimension].time_column].values<int64_t>();
      if (step == TimeStep::kMillisecond ||
          std::ranges::any_of(times, [](int64_t time) { return time % 1'000'000 != 0; })) {
        step = std::ranges::any_of(times, [](int64_t time) { return time % 1000 != 0; }) ? TimeStep::kAny
                                                                                         : TimeStep::kMillisecond;
      }
    }
  }
}

void StarEncoder::StreamLookup(size_t join) {
  lookups_[join].parent.reset();
  for (Lookup& child : lookups_) {
    child.parent = child.parent == join ? std::nullopt : child.parent;
  }
  for (DimensionSource& dimension : dimensions_) {
    dimension.join = dimension.join == join ? std::nullopt : dimension.join;
  }
}

/// `foreign_keys`, by join, carries the key columns of a snowflake from the parent's read to the child's.
bool StarEncoder::ReadLookup(size_t join, const StarSource& source, SourceReader& reader, uint64_t room,
                             std::vector<std::vector<Column>>& foreign_keys, Dependencies& dependencies,
                             ThreadPool& pool) {
  const auto& joins = schema_.star.joins;
  std::vector<std::string> sql;
  for (const model::JoinKey& key : IdentifyingKeys(joins[join])) {
    sql.push_back(KeySql(key.primary, key));
  }
  const size_t key_count = sql.size();
  std::vector<DimensionId> ids;
  for (size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
    if (dimensions_[dimension].join == join) {
      sql.push_back(schema_[ids.emplace_back(IdAt<DimensionId>(dimension))].value.sql);
    }
  }
  std::vector<size_t> children;  // One entry for each of their key columns.
  for (size_t child = join + 1; child < joins.size(); ++child) {
    for (const model::JoinKey& key : joins[child].keys) {
      if (lookups_[child].parent == join) {
        sql.push_back(KeySql(key.foreign, key));
        children.push_back(child);
      }
    }
  }
  constexpr uint64_t kBytesPerByteRead = 4;  // With the hash tables that index and encode them.
  std::optional<std::vector<Column>> fetched;
  try {
    fetched = reader.FetchUpTo(fmt::format("SELECT {} {}", fmt::join(sql, ", "), KeyedRowsSql(source, join)),
                               room / kBytesPerByteRead);
  } catch (const UserError& error) {
    throw UserError(error.code(), "Cannot read table '{}' for the join on {}: {}", joins[join].table.name,
                    model::ConditionSql(joins[join]), error.what());
  }
  if (!fetched) {
    foreign_keys[join].clear();
    return false;
  }

  std::vector<Column>& columns = *fetched;
  Lookup& lookup = lookups_[join];
  const JoinIndex& index = lookup.index.emplace(std::span(columns).first(key_count));
  if (!index.KeysAreUnique() || joins[join].validity) {
    RefuseAmbiguousKeys(source, join, reader);
    KYANITE_CHECK(index.KeysAreUnique());
  }
  if (lookup.parent) {
    lookup.row_of_parent_row.resize(foreign_keys[join].front().size());
    index.Find(AddressesOf(foreign_keys[join]), lookup.row_of_parent_row);
    foreign_keys[join].clear();
  }
  EncodeDimensions(join, ids, std::span(columns).subspan(key_count, ids.size()), dependencies, pool);
  for (size_t key = 0; key < children.size(); ++key) {
    foreign_keys[children[key]]
        .emplace_back(std::move(columns[key_count + ids.size() + key]))
        .Pad(index.rows() + 1, true);
  }
  return true;
}

void StarEncoder::EncodeDimensions(size_t join, std::span<const DimensionId> ids, std::span<Column> values,
                                   Dependencies& dependencies, ThreadPool& pool) {
  // Looking for dependencies takes time by the square of the dimensions, and only speeds the build up.
  constexpr size_t kMaxDimensionsCompared = 64;
  const size_t rows = lookups_[join].index->rows() + (schema_.star.joins[join].type == model::JoinType::kLeft ? 1 : 0);
  std::vector<std::vector<uint32_t>> codes(ids.size(), std::vector<uint32_t>(rows));
  pool.ParallelFor(ids.size(), [&](size_t column, size_t /*worker*/) {
    values[column].Pad(rows, true);
    const auto interner = cube::Interner::For(values[column].storage());
    interner->Insert(values[column], codes[column]);
    const cube::Dictionary::Sorting sorting = cube::Dictionary::Sort(interner->values());
    std::ranges::transform(codes[column], codes[column].begin(),
                           [&](uint32_t number) { return sorting.code_of_row[number]; });
    dimensions_[Position(ids[column])].code_of_row = cube::CodeVector(codes[column], interner->size());
    codes_.dictionaries[Position(ids[column])] =
        std::make_shared<cube::Dictionary>(interner->values().Take(sorting.row_of_code));
    values[column] = Column();
  });
  for (size_t from = 0; from < ids.size() && ids.size() <= kMaxDimensionsCompared; ++from) {
    for (size_t to = 0; to < ids.size(); ++to) {
      const uint32_t cardinality = codes_[ids[from]].size();
      if (from == to || cardinality < codes_[ids[to]].size()) {
        continue;
      }
      if (std::optional<CodeMap> map = FindDependency(codes[from], cardinality, codes[to])) {
        dependencies.Add(ids[from], ids[to], *std::move(map));
      }
    }
  }
}

size_t StarEncoder::bytes() const {
  size_t total = 0;
  for (const Lookup& lookup : lookups_) {
    total += (lookup.index ? lookup.index->bytes() : 0) + std::span(lookup.row_of_parent_row).size_bytes();
  }
  for (size_t dimension = 0; dimension < dimensions_.size(); ++dimension) {
    if (const auto& dictionary = codes_.dictionaries[dimension]) {
      total += dimensions_[dimension].code_of_row.bytes() + dictionary->page(0)->bytes();
    }
  }
  return total;
}

void StarEncoder::Join(std::span<const Column> columns, size_t rows, JoinedBatch& batch) const {
  batch.columns_ = columns;
  batch.rows = rows;
  batch.lookup_rows_.resize(lookups_.size());
  batch.dropped_.clear();
  if (std::ranges::count(batch.segments, cube::kAbsent) != 0) {
    batch.dropped_.resize(rows);
    std::ranges::transform(batch.segments, batch.dropped_.begin(),
                           [](uint32_t segment) { return segment == cube::kAbsent; });
  }
  std::vector<const Column*> keys;
  for (size_t join = 0; join < lookups_.size(); ++join) {
    const Lookup& lookup = lookups_[join];
    std::vector<uint32_t>& found = batch.lookup_rows_[join];
    found.resize(rows);
    if (!lookup.index) {
      for (size_t row = 0; row < rows; ++row) {
        found[row] = columns[lookup.key_columns.front()].IsNull(row) ? lookup.no_match() : 0;
      }
    } else if (lookup.parent) {
      std::ranges::transform(batch.lookup_rows_[*lookup.parent], found.begin(),
                             [&](uint32_t row) { return lookup.row_of_parent_row[row]; });
    } else {
      keys.resize(lookup.key_columns.size());
      std::ranges::transform(lookup.key_columns, keys.begin(), [&](size_t column) { return &columns[column]; });
      lookup.index->Find(keys, found);
    }
    if (std::ranges::count(found, lookup.no_match()) == 0) {
      continue;
    }
    batch.dropped_.resize(rows);
    for (size_t row = 0; row < rows; ++row) {
      if (found[row] == lookup.no_match() && batch.dropped_[row] == 0) {
        const size_t position = (batch.segments.empty() ? 0 : batch.segments[row] * lookups_.size()) + join;
        batch.unmatched_rows.resize(std::max(batch.unmatched_rows.size(), position + 1));
        ++batch.unmatched_rows[position];
        batch.dropped_[row] = schema_.star.joins[join].type == model::JoinType::kInner ? 1 : 0;
      }
    }
  }
  if (std::ranges::count(batch.dropped_, 1) == 0) {
    return;
  }
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < rows; ++row) {
    if (batch.dropped_[row] == 0) {
      kept.push_back(row);
    }
  }
  batch.kept_columns_.resize(columns.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    batch.kept_columns_[column].Gather(columns[column], kept);
  }
  const auto keep = [&kept](std::vector<uint32_t>& by_row) {
    std::ranges::transform(kept, by_row.begin(), [&by_row](uint32_t row) { return by_row[row]; });
    by_row.resize(kept.size());
  };
  std::ranges::for_each(batch.lookup_rows_, keep);
  if (!batch.segments.empty()) {
    keep(batch.segments);
  }
  batch.columns_ = batch.kept_columns_;
  batch.rows = kept.size();
}

void StarEncoder::Codes(const JoinedBatch& batch, DimensionId dimension, uint32_t* codes) const {
  const DimensionSource& source = dimensions_[Position(dimension)];
  source.code_of_row.Gather(batch.lookup_rows_[*source.join], codes);
}

const Column& StarEncoder::Values(const JoinedBatch& batch, DimensionId dimension) const {
  return batch.columns_[dimensions_[Position(dimension)].column];
}

std::vector<const Column*> StarEncoder::ArgumentsOf(const JoinedBatch& batch, std::span<const StateId> states) const {
  std::vector<const Column*> arguments;
  for (const StateId state : states) {
    for (const size_t column : argument_columns_[Position(state)]) {
      arguments.push_back(&batch.columns_[column]);
    }
  }
  return arguments;
}

}  // namespace kyanite::cubing
