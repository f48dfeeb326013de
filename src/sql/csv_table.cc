#include "sql/csv_table.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "model/table.h"
#include "sql/csv_file.h"
#include "sql/csv_lines.h"
#include "sql/csv_values.h"

namespace kyanite {
namespace {

/// Every file's lines are surveyed, but only the first files of each layout are sampled. The names in each file are
/// expected of those after it.
std::vector<CsvFile> SniffFiles(std::span<const FileStamp> stamps, const CsvOptions& options, ExpectedColumns& expected,
                                SourceReader& sql, duckdb::FileSystem& file_system) {
  constexpr uint64_t kSampledBytes = 16 << 20;
  constexpr uint64_t kMinFileCost = 128 << 10;
  constexpr uint64_t kMaxFileCost = 2 << 20;
  struct Sampled {
    size_t last_file = 0;
    uint64_t bytes = 0;
  };
  std::map<std::tuple<std::string, size_t, size_t, std::string>, Sampled> layouts;
  std::vector<CsvFile> files;
  for (const FileStamp& stamp : stamps) {
    CsvLayout layout =
        FindCsvLayout(stamp, options, expected.named, sql, files.empty() ? nullptr : &files.back().layout);
    if (layout.first_row.empty() && (!files.empty() || &stamp != &stamps.back())) {
      continue;
    }
    if (layout.first_row.empty() && (options.header != false || expected.declared.empty())) {
      throw UserError(ErrorCode::kBadSource, "{} is empty, so it has no columns.", stamp.path);
    }
    SurveyLines(stamp, options, file_system, layout);
    Sampled& sampled =
        layouts[{layout.delimiter, layout.skip, layout.width, options.header == false ? "" : layout.first_row}];
    if (sampled.bytes < kSampledBytes) {
      files.push_back(SniffCsvFile(stamp, layout, options, expected, sql));
      for (size_t at = 0; sampled.bytes == 0 && files.back().header && at < files.back().columns.size(); ++at) {
        expected.named.push_back({files.back().columns[at].name});
      }
      sampled = {files.size() - 1, sampled.bytes + std::clamp(stamp.size, kMinFileCost, kMaxFileCost)};
    } else {
      files.push_back(files[sampled.last_file]);
      files.back().stamp = stamp;
      files.back().layout = layout;
      files.back().has_unseen_rows = true;
    }
    if (files.back().header != files.front().header) {
      throw UserError(ErrorCode::kBadSource,
                      "Only one of {} and {} seems to have a header. Set the csv option `header`.",
                      files.front().stamp.path, stamp.path);
    }
  }
  return files;
}

/// A file whose dates read two ways follows a file that leaves no doubt.
void SettleFormats(std::span<CsvFile> files, CsvTimeFormat CsvFile::* member, std::string_view option,
                   const CsvOptions& options, SourceReader& sql) {
  const auto settled = std::ranges::find_if(files, [&](const CsvFile& file) {
    const CsvTimeFormat& time = file.*member;
    return !time.doubt && !time.format.empty() && !time.format.starts_with("%Y");
  });
  for (CsvFile& file : files) {
    CsvTimeFormat& time = file.*member;
    if (!time.doubt) {
      continue;
    }
    if (settled == files.end()) {
      throw UserError(ErrorCode::kBadSource,
                      "{}, which does not tell the day, month and year apart. Set the csv option `{}`, as in \"{}\".",
                      DescribeCsvValue(file, *time.doubt, options, sql), option, time.format);
    }
    time = (*settled).*member;
  }
}

std::string CommonType(const std::string& left, const std::string& right) {
  const std::array<std::vector<std::string>, 2> widenings = {
      {{"BIGINT", "DOUBLE"}, {"DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"}}};
  for (const auto& types : widenings) {
    if (const auto wider = std::max(std::ranges::find(types, left), std::ranges::find(types, right));
        wider != types.end()) {
      return *wider;
    }
  }
  return left == right ? left : "VARCHAR";
}

/// Gives a column one type, and one letter case, in all files.
void UnifyTypes(std::span<CsvFile> files, std::span<const TableColumn> known) {
  std::map<std::string, CsvColumn> unified;
  for (const TableColumn& column : known) {
    unified[Lower(column.name)] = {.name = column.name, .type = column.type.name};
  }
  for (const CsvFile& file : files) {
    for (const CsvColumn& column : file.columns) {
      CsvColumn& common = unified.try_emplace(Lower(column.name), column).first->second;
      if (common.empty) {
        common = {common.name, column.type, column.declared, column.empty, column.long_values};
      } else if (!column.empty) {
        const std::string type = CommonType(common.type, column.type);
        if (type == "VARCHAR" && common.type != type && column.type != type) {
          throw UserError(ErrorCode::kBadSource,
                          "In {}, column '{}' is {}, but in the files before it {}. Mend the file, set the csv option "
                          "`date_format`, or give the column its type in `columns`.",
                          file.stamp.path, column.name, column.type, common.type);
        }
        common.type = type;
        common.long_values |= column.long_values;
      }
    }
  }
  for (CsvFile& file : files) {
    for (CsvColumn& column : file.columns) {
      const CsvColumn& common = unified.at(Lower(column.name));
      column.name = common.name;
      column.type = common.type;
      column.long_values = common.long_values;
    }
  }
}

/// DuckDB rounds 1.5 into an integer column, so where a sample chose that type, the column is read as DOUBLE and
/// checked. Returns the replacements. Reading it as text would be slower, and lose the line of a value that is no
/// number.
std::string GuardIntegers(CsvFile& file) {
  std::string guards;
  for (CsvColumn& column : file.columns) {
    const bool from_folder = file.stamp.path.find("/" + column.name + "=") != std::string::npos;
    if (column.type != "BIGINT" || column.declared || column.long_values || from_folder) {
      continue;
    }
    column.type = "DOUBLE";
    guards += fmt::format(
        "{0}CASE WHEN {1} <> trunc({1}) OR abs({1}) >= 9007199254740992 THEN error(concat('In ', kyanite_file, {2}, "
        "{1}, "
        "', unlike the integers of its first rows. Give its type in `columns`.')) ELSE {1}::BIGINT END AS {1}",
        guards.empty() ? "" : ", ", QuoteName(column.name),
        QuoteText(fmt::format(", column '{}' has the value ", column.name)));
  }
  return guards;
}

std::vector<FileGroup> GroupFiles(std::span<CsvFile> files, const CsvOptions& options, SourceReader& sql) {
  const bool guard = std::ranges::any_of(files, &CsvFile::has_unseen_rows);
  std::vector<FileGroup> groups;
  for (CsvFile& file : files) {
    const std::string guards = guard ? GuardIntegers(file) : "";
    RefuseSkippedRows(file, options, sql);
    FileGroup own = CsvReading(file, options);
    own.replacements += (own.replacements.empty() || guards.empty() ? "" : ", ") + guards;
    AddGroup(groups, std::move(own));
  }
  return groups;
}

}  // namespace

std::vector<FileGroup> GroupCsvFiles(const CsvOptions& options, ExpectedColumns expected,
                                     std::span<const FileStamp> files, SourceReader& sql,
                                     duckdb::FileSystem& file_system) {
  std::vector<CsvFile> sniffed = SniffFiles(files, options, expected, sql, file_system);
  SettleFormats(sniffed, &CsvFile::dates, "date_format", options, sql);
  SettleFormats(sniffed, &CsvFile::timestamps, "timestamp_format", options, sql);
  UnifyTypes(sniffed, expected.known);
  std::vector<FileGroup> groups = GroupFiles(sniffed, options, sql);
  for (const FileGroup& group : groups) {
    // Converts the first rows, so that a value that does not fit its type is reported now.
    std::ignore =
        sql.Fetch(fmt::format("SELECT count(COLUMNS(*)) FROM ({} LIMIT {})", group.Select("", false), kCsvSampleRows));
  }
  return groups;
}

}  // namespace kyanite
