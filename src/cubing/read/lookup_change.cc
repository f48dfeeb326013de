#include "cubing/read/lookup_change.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/names.h"
#include "base/text.h"
#include "cubing/read/lookup_keys.h"
#include "cubing/read/period_sorter.h"
#include "cubing/widening.h"

namespace kyanite::cubing {
namespace {

/// The columns of the star's table `number` on which any cell depends; without `with_validity`, other than by choosing
/// the version.
std::set<std::string> UsedColumns(const model::CubeSchema& schema, uint32_t number, bool with_validity) {
  std::set<std::string> names;
  const auto add = [&](const Expression& expression) {
    for (const StarColumn& column : expression.columns) {
      if (column.table == number) {
        names.insert(column.name);
      }
    }
  };
  add(schema.star.filter.value_or(Expression()));
  for (const model::Join& join : schema.star.joins) {
    for (const model::JoinKey& key :
         with_validity || &join != &schema.star.joins[number - 1] ? join.AllKeys() : join.keys) {
      add(key.foreign);
      add(key.primary);
    }
  }
  std::ranges::for_each(schema.dimensions, add, &model::Dimension::value);
  for (const measure::State& state : schema.states) {
    add(state.argument);
    add(state.filter.value_or(Expression()));
    std::ranges::for_each(state.partners, add);
  }
  return names;
}

/// Whether the snapshot has the column, in its type or a narrower one.
bool HasValuesOf(const catalog::StoredSnapshot& snapshot, const model::TableColumn& column) {
  const auto own = std::ranges::find(snapshot.columns, column.name, &model::TableColumn::name);
  return own != snapshot.columns.end() && Widens(own->type, column.type);
}

class LookupComparison {
 public:
  LookupComparison(const model::CubeSchema& schema, uint32_t number, const StarSource& source, SourceReader& reader,
                   bool every_column)
      : schema_(schema), number_(number), source_(source), reader_(reader), every_column_(every_column) {}

  /// Clears the flags of the segments that the change touches.
  void Judge(std::span<const catalog::SegmentPointer> segments, const catalog::StoredSnapshot& snapshot,
             const std::filesystem::path& root, std::vector<bool>& survives) {
    if (!Prepare(snapshot, root)) {
      survives.assign(segments.size(), false);
      return;
    }
    const std::vector<Column> counts =
        reader_.Fetch(fmt::format("SELECT (SELECT count(*) FROM ({})), (SELECT count(*) FROM ({}))", lost_, gained_));
    const bool lost_any = counts[0].values<int64_t>().front() != 0;
    if (!lost_any && counts[1].values<int64_t>().front() == 0) {
      return;
    }
    RefuseAmbiguousKeys(source_, number_ - 1, reader_);

    // Where every row found its match, none refers to a new key. Rows that the filter dropped were not counted.
    const std::optional<Expression>& filter = schema_.star.filter;
    const bool counts_tell = !lost_any && (!filter || filter->tables.empty() || filter->tables.back() == 0);
    const std::vector<Piece>& present = source_.tables.front()->files;
    std::set<Piece> files;
    for (size_t position = 0; position < segments.size(); ++position) {
      const catalog::Segment& segment = *segments[position];
      if (survives[position] && (!counts_tell || segment.unmatched_rows[number_ - 1] != 0)) {
        survives[position] =
            std::ranges::all_of(segment.fact_files, [&present](const Piece& file) { return Contains(present, file); });
        files.insert(segment.fact_files.begin(),
                     survives[position] ? segment.fact_files.end() : segment.fact_files.begin());
      }
    }
    for (const model::Day day :
         files.empty() ? std::vector<model::Day>() : DaysThatRefer({files.begin(), files.end()})) {
      for (size_t position = 0; position < segments.size(); ++position) {
        const catalog::Segment& segment = *segments[position];
        const bool is_safe = counts_tell && segment.unmatched_rows[number_ - 1] == 0;
        survives[position] = survives[position] && (is_safe || !segment.range.Contains(day));
      }
    }
  }

  /// Whether the lookup still has each of the snapshot's rows, and unless `may_gain`, no other.
  bool KeepsRows(const catalog::StoredSnapshot& snapshot, const std::filesystem::path& root, bool may_gain) {
    const auto is_empty = [this](const std::string& rows) {
      return reader_.Fetch(fmt::format("SELECT 1 FROM ({}) LIMIT 1", rows)).front().empty();
    };
    return Prepare(snapshot, root) && is_empty(lost_) && (may_gain || is_empty(gained_));
  }

 private:
  /// False if the snapshot or the lookup lacks a column that matters.
  bool Prepare(const catalog::StoredSnapshot& snapshot, const std::filesystem::path& root) {
    const model::Table& lookup = *source_.tables[number_];
    std::vector<std::string> columns;
    std::set<std::string> names = UsedColumns(schema_, number_, true);
    std::set<std::string> only_choosing = names;
    std::erase_if(only_choosing, [given = UsedColumns(schema_, number_, false)](const std::string& name) {
      return given.contains(name);
    });
    for (const model::TableColumn& column : lookup.columns) {
      if (every_column_ &&
          std::ranges::find(snapshot.columns, column.name, &model::TableColumn::name) != snapshot.columns.end()) {
        names.insert(column.name);
      }
    }
    for (const std::string& name : names) {
      const auto found = std::ranges::find(lookup.columns, name, &model::TableColumn::name);
      if (found == lookup.columns.end() || !HasValuesOf(snapshot, *found)) {
        return false;
      }
      const model::TableColumn& column = *found;
      const std::string typed = fmt::format("CAST({} AS {})", QuoteName(name), column.type.name);
      columns.push_back(typed + " AS " + QuoteName(name));
      std::string compared = QuoteName(name);
      if (!column.type.ComparesAsHeld()) {  // Equal values may still print differently.
        compared = QuoteName(fmt::format("kyanite text {}", columns.size()));
        columns.push_back(fmt::format("CAST({} AS VARCHAR) AS {}", typed, compared));
      }
      if (!only_choosing.contains(name)) {
        given_.push_back(std::move(compared));
      }
    }
    const std::string path = AbsolutePath(root / snapshot.path);
    const std::string before = fmt::format("SELECT {} FROM read_parquet({}, hive_partitioning = false)",
                                           fmt::join(columns, ", "), model::FileListSql({&path, 1}));
    const std::string now = fmt::format("SELECT {} FROM ({})", fmt::join(columns, ", "), lookup.select);
    lost_ = before + " EXCEPT ALL " + now;
    gained_ = now + " EXCEPT ALL " + before;
    return true;
  }

  /// A day of each period in which a row of these fact files gets other values from the lookup than it did.
  std::vector<model::Day> DaysThatRefer(std::vector<Piece> files) {
    const FactInput fact_input{std::move(files), [](const Piece&, model::Day) { return std::nullopt; }};
    const model::Table facts{.select = source_.tables.front()->SelectFrom(
                                 fact_input.files, PeriodSorter::NamesFiles(schema_.star, fact_input))};
    model::Star star = schema_.star;
    const std::string alias = QuoteName(star.table(number_).alias);
    star.filter = {.sql = alias + ".kyanite_changed", .tables = {number_}};
    model::Table changed;
    StarSource source{star, source_.tables};
    source.tables.front() = &facts;
    source.tables[number_] = &changed;

    FactSelect select(source);
    PeriodSorter sorter(star, fact_input, select, 1);
    for (const model::JoinKey& key : star.joins[number_ - 1].AllKeys()) {
      select.Add(key.foreign);
    }
    for (const std::string& column : given_) {
      select.Add(fmt::format("{}.{}", alias, column), {});
    }
    const auto matches_in = [&](const std::string& rows) {
      changed.select = fmt::format("SELECT *, true AS kyanite_changed FROM ({})", rows);
      return select.Sql();
    };
    const std::string before = matches_in(lost_);
    std::vector<uint32_t> ignored;
    reader_.StreamInOrder(
        fmt::format("WITH was AS ({}), now AS ({}) (FROM was EXCEPT FROM now) UNION ALL (FROM now EXCEPT FROM was)",
                    before, matches_in(gained_)),
        [&](std::span<const Column> columns, size_t rows, size_t worker) {
          sorter.Sort(columns, rows, worker, ignored);
        });
    const PeriodMap period_map = std::move(sorter).Finish();
    std::vector<model::Day> days;
    std::ranges::copy(std::views::keys(period_map.bounds), std::back_inserter(days));
    return !star.partition && period_map.segments.front().rows != 0 ? std::vector<model::Day>{0} : days;
  }

  const model::CubeSchema& schema_;
  uint32_t number_;
  const StarSource& source_;
  SourceReader& reader_;
  bool every_column_;
  std::vector<std::string> given_;  // The columns of lost_ and gained_ that a fact row takes from its match.
  std::string lost_;
  std::string gained_;
};

}  // namespace

std::vector<bool> SurviveLookupChange(std::span<const catalog::SegmentPointer> segments,
                                      const catalog::StoredSnapshot& snapshot, const StarSource& source,
                                      SourceReader& reader, const std::filesystem::path& data_root, bool every_column) {
  const model::CubeSchema& schema = segments.front()->schema();
  std::vector<bool> survives(segments.size(), true);
  for (uint32_t number = 1; number < schema.star.table_count(); ++number) {
    if (SameName(schema.star.table(number).name, snapshot.table)) {
      LookupComparison(schema, number, source, reader, every_column).Judge(segments, snapshot, data_root, survives);
    }
  }
  return survives;
}

LookupDrift FindLookupDrift(const catalog::Segment& segment, size_t join, const StarSource& source,
                            SourceReader& reader, const std::filesystem::path& data_root, bool may_gain) {
  const model::Table& lookup = *source.tables[join + 1];
  const std::vector<Piece>& before = segment.lookups->VersionOf(lookup.name).files;
  const catalog::StoredSnapshot* snapshot = segment.lookups->FindSnapshot(lookup.name);
  if (before.empty() || snapshot == nullptr) {
    return LookupDrift::kOtherCells;
  }
  const auto keeps_rows = [&](bool every_column) {
    return LookupComparison(segment.schema(), join + 1, source, reader, every_column)
        .KeepsRows(*snapshot, data_root, may_gain);
  };
  try {
    const LookupDrift drift = (may_gain && std::ranges::includes(lookup.files, before)) || keeps_rows(true)
                                  ? LookupDrift::kNothing
                              : keeps_rows(false) ? LookupDrift::kOtherColumns
                                                  : LookupDrift::kOtherCells;
    if (drift != LookupDrift::kOtherCells) {
      RefuseAmbiguousKeys(source, join, reader);
    }
    return drift;
  } catch (const UserError&) {
    return LookupDrift::kOtherCells;  // The source then answers, or says what is wrong.
  }
}

}  // namespace kyanite::cubing
