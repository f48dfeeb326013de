#include "sql/read/file_profile.h"

#include <nlohmann/json.hpp>

// The names of the members below, and the order of Spellings, are part of the stored format.

// NOLINTBEGIN: the library finds these functions by their names, in the types' namespace.
namespace kyanite::model {

NLOHMANN_JSON_SERIALIZE_ENUM(SourceFormat, {{SourceFormat::kCsv, "csv"},
                                            {SourceFormat::kParquet, "parquet"},
                                            {SourceFormat::kJson, "json"},
                                            {SourceFormat::kOrc, "orc"}})

}  // namespace kyanite::model

namespace kyanite::sql {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NumberRange, digits, scale, has_decimal_mark, has_groups, is_float,
                                                exceeds_bigint, exceeds_double)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TextProfile, spellings, null_marks, has_values, has_blanks, has_digits,
                                                has_only_dates, has_codes, has_spaced_groups, with_point, with_comma,
                                                times, has_offsets, has_local_times, has_nanoseconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FileColumn, name, type, is_text, is_empty, is_instant, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FileProfile, arguments, columns, has_header, skip, skips_title,
                                                has_semicolons, is_spaced, has_blank_rows, has_empty_fields,
                                                totals_line, readings, names_by_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableProfile, format, profiles, profile_of_file, applied_columns,
                                                untyped_columns, proven_meanings, first_types, first_sql)
// NOLINTEND

namespace {

/// Leaves out the members that have their defaults, which most have.
void Prune(nlohmann::json& document, const nlohmann::json& defaults) {
  for (const auto& [key, value] : defaults.items()) {
    if (document[key] == value) {
      document.erase(key);
    } else if (value.is_object()) {
      Prune(document[key], value);
    }
  }
}

nlohmann::json JsonOf(const FileProfile& profile) {
  static const nlohmann::json kDefaults = FileColumn();
  nlohmann::json document = profile;
  for (nlohmann::json& column : document["columns"]) {
    Prune(column, kDefaults);
  }
  return document;
}

std::string Dump(const nlohmann::json& document) {
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string ProfileText(const TableProfile& profile) {
  nlohmann::json document = profile;
  for (size_t number = 0; number < profile.profiles.size(); ++number) {
    document["profiles"][number] = JsonOf(profile.profiles[number]);
  }
  return Dump(document);
}

std::string ProfileText(const FileProfile& profile) {
  return Dump(JsonOf(profile));
}

TableProfile ParseProfile(const std::string& text) {
  return nlohmann::json::parse(text).get<TableProfile>();
}

}  // namespace kyanite::sql
