#include "sql/read/profiling.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <mutex>

#include "base/ids.h"
#include "base/text.h"
#include "model/definition_words.h"
#include "sql/read/csv_layout.h"
#include "sql/read/text_limits.h"

namespace kyanite::sql {
namespace {

std::string ReaderFunction(model::SourceFormat format) {
  return fmt::format("read_{}", model::kSourceFormatWords.at(Position(format)));
}

void ObserveColumn(const Spellings& spellings, const Column& values, size_t first, size_t end, TextProfile& profile) {
  const std::vector<std::string_view>& texts = values.values<std::string_view>();
  std::optional<std::string_view> last;
  for (size_t row = first; row < end && (profile.spellings != 0 || profile.has_only_dates || !profile.has_digits);
       ++row) {
    if (!values.IsNull(row) && texts[row] != last) {
      spellings.Observe(*(last = texts[row]), profile);
    }
  }
}

/// How many lines of its file lie between a range's header and its start.
size_t LinesLeftOut(const std::string& path) {
  const ByteRange range = RangeOf(path).value_or(ByteRange());
  std::ifstream file(std::string(FileOf(path)), std::ios::binary);
  file.seekg(static_cast<std::streamoff>(range.header));
  size_t lines = 0;
  for (uint64_t position = range.header; position < range.start; ++position) {
    lines += file.get() == '\n' ? 1 : 0;
  }
  return lines;
}

/// "line 7", or "row 6" where a file has no line for each row. `row` counts from 0.
std::string PlaceOf(const Profiler& profiler, const std::string& path, const FileProfile& profile, size_t row,
                    const std::string& column, std::string_view value) {
  std::optional<size_t> line;
  if (profiler.format == model::SourceFormat::kCsv) {
    line = FindLine(path, profiler.options, profile.skip + (profile.has_header ? 1 : 0) + row, value, profiler.sql);
  } else if (profiler.format == model::SourceFormat::kJson && FindLine(path, {}, 0, "}", profiler.sql) == 1) {
    line = FindLine(path, {}, row, column, profiler.sql);
  }
  const size_t earlier = LinesLeftOut(path);
  return line ? fmt::format("line {}", earlier + *line) : fmt::format("row {}", earlier + row + 1);
}

}  // namespace

std::string SelectSql(model::FileGroup reader, std::string columns, std::span<const std::string> paths,
                      bool names_files) {
  reader.columns = std::move(columns);
  reader.arguments += ", hive_partitioning = false";
  reader.paths.assign(paths.begin(), paths.end());
  return reader.Select(names_files);
}

std::vector<FileColumn> ColumnsIn(const Profiler& profiler, const std::string& path, const std::string& arguments) {
  const std::vector<Column> found =
      profiler.sql.Fetch(fmt::format("SELECT column_name, column_type FROM (DESCRIBE {})",
                                     SelectSql({ReaderFunction(profiler.format), arguments}, "*", {&path, 1}, false)));
  RefuseManyColumns(path, found.front().size());
  std::vector<FileColumn> columns;
  columns.reserve(found.front().size());
  for (size_t row = 0; row < found.front().size(); ++row) {
    columns.push_back(
        {std::string(found[0].values<std::string_view>()[row]), std::string(found[1].values<std::string_view>()[row])});
  }
  return columns;
}

std::string ReaderName(model::SourceFormat format, const FileProfile& profile, size_t position) {
  // A name of CSV's own could be that of a folder's key, or of kFileColumn.
  return format == model::SourceFormat::kCsv ? fmt::format("\"#{}\"", position + 1)
                                             : QuoteName(profile.columns[position].name);
}

model::FileGroup ReaderOf(model::SourceFormat format, const FileProfile& profile, std::span<const std::string> types) {
  model::FileGroup group{ReaderFunction(format), profile.arguments};
  if (format == model::SourceFormat::kCsv || format == model::SourceFormat::kJson) {
    std::vector<std::string> columns;
    columns.reserve(types.size());
    for (size_t position = 0; position < types.size(); ++position) {
      columns.push_back(fmt::format("{}: {}", ReaderName(format, profile, position), QuoteText(types[position])));
    }
    group.arguments += fmt::format(", columns = {{{}}}", fmt::join(columns, ", "));
  }
  return group;
}

model::FileGroup TextReaderOf(model::SourceFormat format, const FileProfile& profile) {
  std::vector<std::string> types;
  types.reserve(profile.columns.size());
  for (const FileColumn& column : profile.columns) {
    types.push_back(column.is_text ? "VARCHAR" : column.type);
  }
  return ReaderOf(format, profile, types);
}

void ProfileValues(const Profiler& profiler, std::span<const std::string> paths, std::span<FileProfile* const> profiles,
                   const RowsObserver& observe) {
  const FileProfile& shared = *profiles.front();
  std::vector<size_t> positions;
  std::vector<std::string> names;
  for (size_t position = 0; position < shared.columns.size(); ++position) {
    if (shared.columns[position].is_text) {
      positions.push_back(position);
      names.push_back(ReaderName(profiler.format, shared, position));
    }
  }
  if (positions.empty()) {
    return;
  }
  std::mutex mutex;
  const auto add = [&](std::span<const Column> columns, size_t first, size_t end, size_t file) {
    std::vector<TextProfile> own(positions.size());
    const auto for_each = [&](auto use) {
      const std::scoped_lock lock(mutex);
      for (size_t column = 0; column < own.size(); ++column) {
        use(own[column], profiles[file]->columns[positions[column]].text);
      }
    };
    for_each([](TextProfile& part, const TextProfile& whole) { part = whole; });
    for (size_t column = 0; column < own.size(); ++column) {
      ObserveColumn(profiler.spellings, columns[column], first, end, own[column]);
    }
    for_each([](const TextProfile& part, TextProfile& whole) { whole.Add(part); });
    if (profiler.options.null_text && std::ranges::any_of(columns, [](const Column& values) {
          return std::ranges::find(values.nulls(), 1) != values.nulls().end();
        })) {
      const std::scoped_lock lock(mutex);
      profiles[file]->has_empty_fields = true;
    }
    if (observe) {
      observe(columns.first(own.size()), first, end, file);
    }
  };
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
    const std::vector<std::string_view>& files = columns.back().values<std::string_view>();
    for (size_t first = 0, end = 0; first < rows; first = end) {
      while (end < rows && (files[end].data() == files[first].data() || files[end] == files[first])) {
        ++end;
      }
      add(columns, first, end, std::ranges::lower_bound(paths, files[first]) - paths.begin());
    }
  };
  profiler.sql.Stream(
      SelectSql(TextReaderOf(profiler.format, shared), fmt::to_string(fmt::join(names, ", ")), paths, true), consume,
      {});
  for (FileProfile* profile : profiles) {
    for (const size_t position : positions) {
      FileColumn& column = profile->columns[position];
      column.is_empty = !column.text.has_values && column.text.null_marks.empty();
      if (column.text.spellings == 0) {  // What was found before the first value that fits nothing depends on chance.
        column.text = {.spellings = 0,
                       .has_values = true,
                       .has_digits = column.text.has_digits,
                       .has_only_dates = column.text.has_only_dates};
      }
    }
  }
}

std::optional<std::string> FindValue(const Profiler& profiler, const std::string& path, const FileProfile& profile,
                                     size_t column, const std::string& text,
                                     const std::function<bool(std::string_view)>& test) {
  constexpr size_t kMostShown = 200;
  std::optional<std::string> value;
  size_t row = 0;
  const auto look = [&](std::span<const Column> columns, size_t rows, size_t /*worker*/) {
    for (size_t own = 0; own < rows && !value; ++own) {
      if (const std::string_view found = columns[0].values<std::string_view>()[own];
          !columns[0].IsNull(own) && test(found)) {
        value = found;
      } else {
        ++row;
      }
    }
  };
  profiler.sql.StreamInOrder(
      SelectSql(TextReaderOf(profiler.format, profile), fmt::format("CAST({} AS VARCHAR)", text), {&path, 1}, false),
      look);
  if (!value) {
    return std::nullopt;
  }
  const std::string& name = profile.columns[column].name;
  return fmt::format("In {}, {}, column '{}' has the value '{:.{}}'", FileOf(path),
                     PlaceOf(profiler, path, profile, row, name, *value), name, *value, kMostShown);
}

std::string TypedArguments(model::SourceFormat format) {
  // Some writers leave NaN out of their statistics, by which DuckDB skips row groups.
  return format == model::SourceFormat::kParquet ? "can_have_nan = true, binary_as_string = false"
                                                 : "union_by_name = false";
}

Profiles ProfileTyped(const Profiler& profiler, std::span<const Piece> files) {
  const bool is_parquet = profiler.format == model::SourceFormat::kParquet;
  const std::string arguments = TypedArguments(profiler.format);
  Profiles profiles;
  std::vector<std::string> paths;
  for (const Piece& file : files) {
    profiles.emplace_back(FileProfile{arguments, ColumnsIn(profiler, file.path, arguments)});
    paths.push_back(file.path);
  }
  if (!is_parquet) {
    return profiles;
  }
  const std::vector<Column> found = profiler.sql.Fetch(fmt::format(
      "SELECT file_name, path_in_schema, bool_and(coalesce(stats_null_count = row_group_num_rows, false)) AS is_empty, "
      "bool_or(type = 'INT96') AS is_instant FROM parquet_metadata({}) GROUP BY ALL HAVING is_empty OR is_instant",
      model::FileListSql(paths)));
  for (size_t row = 0; row < found.front().size(); ++row) {
    const size_t file = std::ranges::lower_bound(paths, found[0].values<std::string_view>()[row]) - paths.begin();
    std::vector<FileColumn>& columns = profiles.at(file)->columns;
    if (const auto column = std::ranges::find(columns, found[1].values<std::string_view>()[row], &FileColumn::name);
        column != columns.end()) {
      column->is_empty = found[2].values<int64_t>()[row] != 0;
      column->is_instant = found[3].values<int64_t>()[row] != 0;
    }
  }
  return profiles;
}

}  // namespace kyanite::sql
