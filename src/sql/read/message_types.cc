#include "sql/read/message_types.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "sql/read/conversion.h"
#include "sql/read/describing.h"

namespace kyanite::sql {

std::vector<model::TableColumn> MessageColumns(const Database& database, const model::TableDefinition& table) {
  for (const model::CsvOptions* options : {&table.csv, &table.json}) {
    const bool is_own = (options == &table.csv) == (table.format == model::SourceFormat::kCsv);
    if ((!is_own && *options != model::CsvOptions()) || options->header.value_or(false) || options->skip ||
        options->encoding || options->decimal_separator || options->thousands_separator) {
      throw model::ErrorAt(
          table.topic->place, ErrorCode::kInvalidDefinition,
          "A topic takes only its own format's options delimiter, quote, null_text, date_format and timestamp_format.");
    }
  }
  const auto connection = database.Connect("UTC");
  std::vector<model::TableColumn> columns;
  for (const model::NamedSql& column : table.columns) {
    if (columns.emplace_back(column.name, TypeNamed(column, *connection->context)).type.kind == TypeKind::kNested) {
      throw model::ErrorAt(
          column.sql.place, ErrorCode::kNotSupported,
          "Column '{}' of a topic cannot be nested. Declare it as json, and take it apart in `computed_columns`.",
          column.name);
    }
  }
  return columns;
}

MessageSql TypeMessages(const model::TableDefinition& table, std::span<const model::TableColumn> columns,
                        const std::string& time_zone, std::span<const std::string> paths) {
  const model::CsvOptions& options = table.format == model::SourceFormat::kCsv ? table.csv : table.json;
  std::vector<std::string> values;
  std::string fault = "CASE WHEN false THEN ''";
  for (const model::TableColumn& column : columns) {
    const std::string text = QuoteName(std::to_string(values.size()));
    const std::optional<std::string>& format =
        column.type.kind == TypeKind::kDate ? options.date_format : options.timestamp_format;
    Conversion conversion =
        Convert({text, ValueType::Named("VARCHAR"), IsMoment(column.type.kind)}, column.type, time_zone);
    if (format && IsMoment(column.type.kind)) {
      const std::string parsed = fmt::format("try_strptime({}, {})", text, QuoteText(*format));
      const bool has_offset = Lower(*format).find("%z") != std::string::npos;
      conversion = Convert({parsed, ValueType::Named(has_offset ? "TIMESTAMP WITH TIME ZONE" : "TIMESTAMP")},
                           column.type, time_zone);
      conversion.misfit = fmt::format("({} IS NOT NULL AND {} IS NULL) OR ({})", text, parsed,
                                      conversion.misfit.empty() ? "false" : conversion.misfit);
    }
    if (!conversion.misfit.empty()) {
      fault += fmt::format(" WHEN {} THEN {}", conversion.misfit,
                           QuoteText(fmt::format("its '{}' is no {}", column.name, column.type.name)));
    }
    values.push_back(conversion.sql);
  }
  const std::string files = fmt::format("read_parquet({}, hive_partitioning = false)", model::FileListSql(paths));
  return {fmt::format("SELECT {} FROM {} WHERE {} END IS NULL", fmt::join(values, ", "), files, fault),
          fmt::format(R"(SELECT "{}", {} END AS fault FROM {} WHERE fault IS NOT NULL)", columns.size(), fault, files)};
}

}  // namespace kyanite::sql
