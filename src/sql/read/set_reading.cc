#include "sql/read/set_reading.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace kyanite::sql {
namespace {

ValueType Text() {
  return ValueType::Named("VARCHAR");
}

std::string NullOf(const ValueType& type) {
  return fmt::format("CAST(NULL AS {})", type.name);
}

std::string NullIf(const std::string& value, const std::optional<std::string>& text) {
  return text ? fmt::format("nullif({}, {})", value, QuoteText(*text)) : value;
}

/// Whether the profile shows that every value fits the type.
bool IsProven(const ValueType& type, const Spelling& spelling, const TextProfile& text) {
  switch (spelling.kind) {
    case SpellingKind::kNumber:
      return Holds(type, spelling.decimal == '.' ? text.with_point : text.with_comma);
    case SpellingKind::kDate:
      return type.scale == 6 || (type.kind == TypeKind::kDate && !text.has_times_of_day());
    default:
      return true;
  }
}

/// A spreadsheet counts days from 1900, which it takes for a leap year, so those before March are refused.
Source SerialDate(const std::string& number) {
  return {fmt::format("CASE WHEN TRY_CAST({0} AS DOUBLE) BETWEEN 61 AND 2958466 THEN TIMESTAMP '1899-12-30' + "
                      "to_seconds(round(TRY_CAST({0} AS DOUBLE) * 86400)) END",
                      number),
          ValueType::Named("TIMESTAMP")};
}

Conversion ConvertSerial(const std::string& number, const ValueType& type, const std::string& zone) {
  const Source date = SerialDate(number);
  Conversion conversion = Convert(date, type, zone);
  conversion.misfit = fmt::format("({} IS NOT NULL AND {} IS NULL){}{}", number, date.sql,
                                  conversion.misfit.empty() ? "" : " OR ", conversion.misfit);
  return conversion;
}

}  // namespace

SetReading::SetReading(const Profiler& profiler, const FileSet& set, std::span<const ColumnDraft> columns,
                       const std::string& zone)
    : profiler_(profiler),
      set_(set),
      zone_(zone),
      reader_knows_null_(profiler.format == model::SourceFormat::kCsv && profiler.options.null_text &&
                         !set.profile->has_empty_fields && !set.profile->has_blank_rows && !set.profile->is_spaced) {
  for (const FileColumn& column : set.profile->columns) {
    reader_types_.push_back(column.is_text ? "VARCHAR" : column.type);
  }
  for (const ColumnDraft& column : columns) {
    const auto part = std::ranges::find(column.parts, &set, &ColumnPart::set);
    Reading& reading =
        readings_.emplace_back(&column, part == column.parts.end() ? nullptr : &*part, Conversion{NullOf(column.type)});
    if (reading.part == nullptr) {
      continue;
    }
    if (part->position) {
      reading.raw = ReaderName(profiler.format, *set.profile, *part->position);
      reading.conversion =
          part->file_column().is_text ? ReadText(column, *part, reading.raw) : ReadTyped(column, *part, reading.raw);
    } else if (const auto& values = set.keys.at(part->key); !values.empty()) {
      reading.conversion =
          ReadKey(column, *part, set.spells_keys ? QuoteText(values.begin()->first) : QuoteName(part->key));
    }
  }
}

Conversion SetReading::ReadTyped(const ColumnDraft& column, const ColumnPart& part, const std::string& raw) {
  const FileColumn& own = part.file_column();
  const ValueType& type = column.type;
  if (own.is_empty && own.type != type.name) {
    return {NullOf(type)};
  }
  const ValueType from = ValueType::Named(own.type);
  if (IsNumber(from.kind) && IsMoment(type.kind) && profiler_.options.date_format == model::kSerialDates) {
    return ConvertSerial(raw, type, zone_);
  }
  Conversion conversion =
      Convert({raw, from, own.is_instant || (from.kind == TypeKind::kText && IsMoment(type.kind)), !own.is_instant},
              type, zone_);
  if (profiler_.format == model::SourceFormat::kJson &&
      (type.kind == TypeKind::kDecimal || type.kind >= TypeKind::kText)) {
    reader_types_[*part.position] = type.name;
    return {raw, type.kind == TypeKind::kDecimal || type.name.ends_with("[]") ? conversion.misfit : ""};
  }
  return conversion;
}

Conversion SetReading::ReadText(const ColumnDraft& column, const ColumnPart& part, std::string text) {
  const FileProfile& file = *set_.profile;
  const TextProfile& values = part.file_column().text;
  const ValueType& type = column.type;
  const bool is_csv = profiler_.format == model::SourceFormat::kCsv;
  const std::optional<std::string>& null_text = profiler_.options.null_text;
  if (!is_csv && (type.name == "JSON" || type.kind == TypeKind::kNested)) {
    reader_types_[*part.position] = type.name;
    return {text};
  }
  if (type.kind == TypeKind::kText) {
    if (file.is_spaced && *part.position != 0) {
      text = fmt::format("nullif(ltrim({}, ' '), '')", text);
    }
    // Beside a `null_text`, an empty field is empty text.
    return {reader_knows_null_ ? text
                               : NullIf(is_csv && null_text ? fmt::format("coalesce({}, '')", text) : text, null_text)};
  }
  const std::string raw = text;
  text = NullIf(NullIf(values.has_blanks || !is_csv || values.spellings == 0
                           ? fmt::format("nullif(trim({}), '')", NullIf(text, null_text))
                           : text,
                       null_text),
                column.null_mark);
  Conversion conversion = Parse(column, part, text);
  // The reader's own parsers are the quickest.
  if (is_csv && part.spelling != nullptr && part.spelling->name.empty() && conversion.misfit.empty() &&
      !conversion.uses_zone && !values.has_offsets && !values.has_blanks && !column.null_mark && !file.has_blank_rows &&
      (!null_text || reader_knows_null_)) {
    reader_types_[*part.position] = type.name;
    conversion.sql = raw;
  }
  return conversion;
}

Conversion SetReading::Parse(const ColumnDraft& column, const ColumnPart& part, const std::string& text) const {
  const TextProfile& values = part.file_column().text;
  const Spelling* spelling = part.spelling;
  if (spelling == nullptr) {
    Conversion conversion = Convert({text, Text(), IsMoment(column.type.kind)}, column.type, zone_);
    const bool has_nothing = !values.has_values && (values.null_marks.empty() || column.null_mark);
    return has_nothing ? Conversion{NullOf(column.type)} : conversion;
  }
  const std::string value = profiler_.spellings.Respell(text, *spelling, values);
  if (spelling->kind == SpellingKind::kNumber && IsMoment(column.type.kind)) {
    return ConvertSerial(value, column.type, zone_);
  }
  const bool is_parsed = spelling->kind == SpellingKind::kDate && !spelling->name.empty();
  const ValueType from =
      !is_parsed ? Text() : ValueType::Named(values.has_offsets ? "TIMESTAMP WITH TIME ZONE" : "TIMESTAMP");
  const bool has_marks = !values.null_marks.empty() && !column.null_mark;
  Conversion conversion =
      Convert({value, from, !is_parsed && values.has_offsets, values.has_local_times || !values.has_offsets},
              column.type, zone_);
  if (has_marks) {
    conversion.misfit =
        fmt::format("{} IN ({})", text, fmt::join(values.null_marks | std::views::transform(QuoteText), ", "));
  } else if (const NumberRange& range = spelling->decimal == '.' ? values.with_point : values.with_comma;
             column.type.name == "DOUBLE" && !column.declared && range.exceeds_double) {
    conversion.misfit = fmt::format(
        R"(regexp_matches({0}, '^-?\d+$') AND TRY_CAST({0} AS HUGEINT) <> TRY_CAST(TRY_CAST({0} AS DOUBLE) AS HUGEINT))",
        value);
  } else if (values.has_nanoseconds && column.declared && column.type.scale == 6 && IsMoment(column.type.kind)) {
    conversion.misfit = fmt::format(R"(regexp_matches({}, ':\d\d\.\d{{6}}0*[1-9]'))", text);
  } else if (IsProven(column.type, *spelling, values)) {
    conversion.misfit.clear();
  }
  return conversion;
}

Conversion SetReading::ReadKey(const ColumnDraft& column, const ColumnPart& part, const std::string& key) const {
  if (column.type.kind == TypeKind::kText) {
    return {key};
  }
  const auto has_offset = [this](const auto& entry) { return profiler_.spellings.ProfileOf(entry.first).has_offsets; };
  const auto& values = set_.keys.at(part.key);
  return Convert({values.contains("") ? NullIf(key, "") : key, Text(), std::ranges::any_of(values, has_offset)},
                 column.type, zone_);
}

model::FileGroup SetReading::Group() const {
  const FileProfile& file = *set_.profile;
  model::FileGroup group = ReaderOf(profiler_.format, file, reader_types_);
  group.arguments += set_.keys.empty() || set_.spells_keys ? ", hive_partitioning = false"
                                                           : ", hive_partitioning = true, hive_types_autocast = false";
  group.arguments += reader_knows_null_ ? ", nullstr = " + QuoteText(*profiler_.options.null_text) : "";
  for (const Reading& reading : readings_) {
    group.columns += fmt::format("{}{} AS {}", group.columns.empty() ? "" : ", ", reading.conversion.sql,
                                 QuoteName(reading.column->name));
  }
  if (file.has_blank_rows && file.columns.size() > 1) {
    for (size_t position = 0; position < file.columns.size(); ++position) {
      group.filter += fmt::format("{}trim({}, e' \\t') <> ''", position == 0 ? "" : " OR ",
                                  ReaderName(profiler_.format, file, position));
    }
  }
  group.paths = set_.paths;
  return group;
}

std::map<std::string, std::string> SetReading::Signatures() const {
  std::map<std::string, std::string> signatures;
  for (const auto& [column, part, conversion, raw] : readings_) {
    if (part != nullptr && part->position && !part->file_column().is_empty) {
      signatures[Lower(column->name)] =
          fmt::format("{} {} {}", *part->position, part->spelling != nullptr ? part->spelling->name : "",
                      conversion.uses_zone ? "in " + zone_ : "");
    }
  }
  return signatures;
}

void SetReading::RefuseMisfits(std::span<const std::string> paths,
                               const std::function<bool(const ColumnDraft&)>& is_new) const {
  const FileProfile& file = *set_.profile;
  std::vector<const Reading*> doubtful;
  std::vector<std::string> tests;
  for (const Reading& reading : readings_) {
    if (reading.conversion.misfit.empty() || !is_new(*reading.column)) {
      continue;
    }
    if (reading.part->position) {
      doubtful.push_back(&reading);
      tests.push_back("(" + reading.conversion.misfit + ")");
      continue;
    }
    const auto& values = set_.keys.at(reading.part->key);
    const std::vector<Column> found =
        profiler_.sql.Fetch(fmt::format("SELECT key FROM unnest([{}]) AS folders(key) WHERE {}",
                                        fmt::join(std::views::keys(values) | std::views::transform(QuoteText), ", "),
                                        ReadKey(*reading.column, *reading.part, "key").misfit));
    if (!found.front().empty()) {
      const std::string value(found.front().values<std::string_view>().front());
      Refuse(reading,
             fmt::format("In the path {}, column '{}' has the value '{}'", values.at(value), reading.part->key, value));
    }
  }
  if (doubtful.empty()) {
    return;
  }
  model::FileGroup reader = TextReaderOf(profiler_.format, file);
  reader.filter = fmt::to_string(fmt::join(tests, " OR "));
  const std::vector<Column> found = profiler_.sql.Fetch(SelectSql(std::move(reader), "''", paths, true) + " LIMIT 1");
  for (const std::string_view path : found.back().values<std::string_view>()) {
    for (const Reading* reading : doubtful) {
      const std::string misfits = fmt::format("CASE WHEN {} THEN {} END", reading->conversion.misfit, reading->raw);
      if (const auto where = FindValue(profiler_, std::string(path), file, *reading->part->position, misfits,
                                       [](std::string_view) { return true; })) {
        Refuse(*reading, *where);
      }
    }
  }
}

void SetReading::Refuse(const Reading& reading, const std::string& where) const {
  const ColumnDraft& column = *reading.column;
  const bool is_text = reading.part->position && reading.part->file_column().is_text;
  throw UnclearColumn(
      {ErrorCode::kBadSource,
       "{}, which {} {} would round, cut or refuse. Mend the value{}, or give the column another type in `columns`.",
       where, column.declared ? "its type" : "the type of the other files,", column.type.name,
       is_text ? ", set the option `null_text`, `decimal_separator`, `thousands_separator`, `date_format` or "
                 "`timestamp_format`"
               : ""},
      column.name);
}

}  // namespace kyanite::sql
