#include "cubing/write/snapshot.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "storage/index_writer.h"

namespace kyanite::cubing {

bool HasSnapshot(const model::Table& table) {
  return std::ranges::any_of(table.columns,
                             [](const model::TableColumn& column) { return column.type.kind != TypeKind::kNested; });
}

bool HasColumnsOf(const catalog::StoredSnapshot& snapshot, const model::Table& table) {
  return std::ranges::all_of(table.columns, [&snapshot](const model::TableColumn& column) {
    return column.type.kind == TypeKind::kNested || snapshot.Find(column);
  });
}

std::optional<catalog::StoredSnapshot> WriteSnapshot(const std::optional<std::filesystem::path>& path,
                                                     const model::Table& table, SourceReader& reader) {
  catalog::StoredSnapshot snapshot{{}, table.name};
  std::vector<storage::ParquetColumn> layout;
  std::vector<std::string> names;
  std::vector<Column> row_group;
  for (const model::TableColumn& column : table.columns) {
    if (column.type.kind != TypeKind::kNested) {
      snapshot.columns.push_back(column);
      layout.push_back({.name = column.name, .type = column.type, .nullable = true});
      names.push_back(QuoteName(column.name));
      row_group.emplace_back(column.type.storage());
    }
  }
  if (!HasSnapshot(table)) {
    return std::nullopt;
  }

  storage::ParquetWriter parquet(path, layout);
  const auto flush = [&] {
    parquet.BeginRowGroup();
    for (Column& column : row_group) {
      parquet.Write(column);
      column = Column(column.storage());
    }
  };
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
    for (size_t first = 0; first < rows;) {
      const size_t count = std::min(rows - first, storage::kRowGroupRows - row_group.front().size());
      for (size_t column = 0; column < columns.size(); ++column) {
        row_group[column].Append(columns[column], first, count);
      }
      first += count;
      if (row_group.front().size() == storage::kRowGroupRows) {
        flush();
      }
    }
    snapshot.rows += rows;
  };
  reader.StreamInOrder(fmt::format("SELECT {} FROM ({})", fmt::join(names, ", "), table.select), consume);
  if (!row_group.front().empty()) {
    flush();
  }
  static_cast<catalog::DataFile&>(snapshot) = parquet.Finish();
  return snapshot;
}

}  // namespace kyanite::cubing
