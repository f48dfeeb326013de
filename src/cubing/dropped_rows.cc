#include "cubing/dropped_rows.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/names.h"
#include "base/text.h"
#include "cubing/write/snapshot.h"
#include "source/source.h"
#include "storage/integrity.h"

namespace kyanite::cubing {
namespace {

constexpr uint64_t kMostRows = 100'000;  // Each process cubes them anew.
constexpr size_t kMostFiles = 8;

uint64_t CountDropped(const catalog::Segment& segment) {
  const std::vector<model::Join>& joins = segment.schema().star.joins;
  uint64_t rows = 0;
  for (size_t join = 0; join < joins.size(); ++join) {
    rows += joins[join].type == model::JoinType::kInner ? segment.unmatched_rows[join] : 0;
  }
  return rows;
}

uint64_t CountDropped(std::span<const catalog::SegmentPointer> segments) {
  uint64_t rows = 0;
  std::ranges::for_each(segments, [&rows](const catalog::SegmentPointer& segment) { rows += CountDropped(*segment); });
  return rows;
}

/// Those of the fact table that the schema reads.
std::vector<model::TableColumn> ColumnsRead(const model::CubeSchema& schema, const model::Table& facts) {
  std::set<std::string> names;
  model::ForEachExpression(schema, [&names](const Expression& expression) {
    for (const StarColumn& column : expression.columns) {
      if (column.table == 0) {
        names.insert(column.name);
      }
    }
  });
  std::vector<model::TableColumn> columns;
  std::ranges::copy_if(facts.columns, std::back_inserter(columns), [&names](const model::TableColumn& column) {
    return names.contains(column.name) && column.type.kind != TypeKind::kNested;
  });
  return columns;
}

/// Nothing if a segment was joined to other versions of the lookups than the present ones.
std::optional<std::string> BasisOf(std::span<const catalog::SegmentPointer> segments, const StarSource& source) {
  std::set<const catalog::Lookups*> all;
  std::ranges::for_each(segments, [&all](const catalog::SegmentPointer& one) { all.insert(one->lookups.get()); });
  std::string text = model::Identity(segments.back()->schema().star);
  for (const model::Table* table : std::span(source.tables).subspan(1)) {
    for (const catalog::Lookups* lookups : all) {
      if (lookups->VersionOf(table->name).files != table->files) {
        return std::nullopt;
      }
    }
    for (const Piece& file : table->files) {
      text += fmt::format("\n{} {}", file.size, file.version);
    }
  }
  for (const model::TableColumn& column : ColumnsRead(segments.back()->schema(), *source.tables.front())) {
    text += fmt::format("\n{} {} {}", QuoteName(column.name), column.Signature(), column.sql);
  }
  return StableDigest(text);
}

bool StillHold(const catalog::DroppedRows& rows, const std::string& basis, const model::Table& facts) {
  return rows.basis == basis &&
         std::ranges::all_of(rows.files, [&facts](const Piece& file) { return Contains(facts.files, file); });
}

model::Table DroppedFrom(std::span<const Piece> files, const model::CubeSchema& schema, StarSource source) {
  model::Table dropped{.name = source.tables.front()->name, .columns = ColumnsRead(schema, *source.tables.front())};
  const model::Table part{.select = source.tables.front()->SelectFrom(files, false)};
  source.tables.front() = &part;
  FactSelect select(source);
  std::vector<std::string> columns(dropped.columns.size());
  std::ranges::transform(dropped.columns, columns.begin(), [&](const model::TableColumn& column) {
    const std::string name = QuoteName(column.name);
    return fmt::format("c{} AS {}", select.Add(QuoteName(source.star.fact.alias) + "." + name, {}), name);
  });
  std::vector<std::string> tests;
  for (uint32_t join = 0; join < source.star.joins.size(); ++join) {
    if (source.star.joins[join].type == model::JoinType::kInner) {
      tests.push_back(fmt::format("joined.c{} IS NULL", select.AddMatch(join + 1)));
    }
  }
  dropped.select = fmt::format("SELECT joined.{} FROM ({}) AS joined WHERE {}", fmt::join(columns, ", joined."),
                               select.Sql(), fmt::join(tests, " OR "));
  return dropped;
}

}  // namespace

bool HasDroppedRows(const catalog::Ledger& ledger, std::span<const catalog::SegmentPointer> segments,
                    const StarSource& source) {
  const std::optional<std::string> basis = ledger.dropped.empty() ? std::nullopt : BasisOf(segments, source);
  uint64_t rows = 0;
  for (const catalog::DroppedRows& own : ledger.dropped) {
    if (!basis || !StillHold(own, *basis, *source.tables.front())) {
      return false;
    }
    rows += own.rows;
  }
  return rows != 0 && rows == CountDropped(segments);
}

model::Table TableOf(std::span<const catalog::DroppedRows> all, const std::filesystem::path& data_root) {
  std::vector<std::string> paths;
  for (const catalog::DroppedRows& rows : all) {
    storage::CheckBeforeReading(data_root, rows);
    paths.push_back(AbsolutePath(data_root / rows.path));
  }
  std::vector<std::string> columns;
  for (const model::TableColumn& column : all.front().columns) {
    columns.push_back(fmt::format("CAST({0} AS {1}) AS {0}", QuoteName(column.name), column.type.name));
  }
  return {.name = all.front().table,
          .columns = all.front().columns,
          .select = fmt::format("SELECT {} FROM read_parquet({}, hive_partitioning = false)", fmt::join(columns, ", "),
                                model::FileListSql(paths))};
}

std::optional<std::vector<catalog::DroppedRows>> DroppedRowsKeeper::Update(
    const catalog::Ledger& ledger, std::span<const catalog::SegmentPointer> segments) const {
  const model::Table& facts = *source.tables.front();
  const uint64_t count = CountDropped(segments);
  const std::optional<std::string> basis = count != 0 && count <= kMostRows ? BasisOf(segments, source) : std::nullopt;
  std::vector<catalog::DroppedRows> kept;
  storage::DamageCheck damage(data_root);
  std::ranges::copy_if(ledger.dropped, std::back_inserter(kept), [&](const catalog::DroppedRows& rows) {
    return basis && StillHold(rows, *basis, facts) && !damage.Find(rows);
  });
  std::set<Piece> unread;
  for (const catalog::SegmentPointer& segment : segments) {
    if (basis && CountDropped(*segment) != 0) {
      std::ranges::copy_if(segment->fact_files, std::inserter(unread, unread.end()),
                           [&facts](const Piece& file) { return Contains(facts.files, file); });
    }
  }
  for (const catalog::DroppedRows& rows : kept) {
    std::ranges::for_each(rows.files, [&unread](const Piece& file) { unread.erase(file); });
  }
  if (unread.empty() || ColumnsRead(segments.back()->schema(), facts).empty()) {
    return kept.size() == ledger.dropped.size() ? std::nullopt : std::optional(std::move(kept));
  }

  std::vector<Piece> files(unread.size());
  std::ranges::transform(unread, files.begin(),
                         [&facts](const Piece& file) { return *FindPath(facts.files, file.path); });
  const auto write = [&](const model::Table& table, std::vector<Piece> from) {
    const std::string path = writer().SharedPath("dropped");
    catalog::DroppedRows rows{*WriteSnapshot(data_root / path, table, reader), std::move(from), *basis};
    writer().SyncShared(rows.path = path);
    return rows;
  };
  kept.push_back(write(DroppedFrom(files, segments.back()->schema(), source), files));
  source::RefuseChanges(facts.FilesBehind(files));
  if (kept.size() > kMostFiles) {
    files.clear();
    std::ranges::for_each(kept,
                          [&files](const auto& rows) { std::ranges::copy(rows.files, std::back_inserter(files)); });
    kept = {write(TableOf(kept, data_root), std::move(files))};
  }
  return kept;
}

}  // namespace kyanite::cubing
