#pragma once

#include <map>
#include <optional>
#include <string>

#include "source/layout.h"
#include "sql/duckdb/internal.h"
#include "sql/read/file_profile.h"

namespace kyanite::sql {

/// Writes the SQL that takes the columns of a listed file to its table's fields: renamed, widened, at any depth.
class FieldReader {
 public:
  FieldReader(dd::ClientContext& context, std::string time_zone)
      : context_(context), time_zone_(std::move(time_zone)) {}

  [[nodiscard]] ValueType TypeOfField(const source::Field& field);

  /// Nothing if the file lacks it. `position` is the field's among those that files store. Throws UserError, with
  /// `path`, if the file's columns cannot be matched.
  [[nodiscard]] std::optional<std::string> Read(const source::Field& field, size_t position, const std::string& path,
                                                model::SourceFormat format, const FileProfile& file);

  /// A value that `type` would change fails the read, with its file and column.
  [[nodiscard]] std::string Checked(const std::string& value, const ValueType& from, bool is_instant,
                                    const ValueType& type, const std::string& column);

  /// Whether any SQL since the last call depends on the time zone.
  [[nodiscard]] bool TakeUsesZone() { return std::exchange(uses_zone_, false); }

 private:
  struct Value;

  [[nodiscard]] const dd::LogicalType& Parsed(const std::string& type);
  [[nodiscard]] std::string Map(const source::Field& field, const Value& value);
  [[nodiscard]] std::string MapStruct(const source::Field& field, const Value& value);

  dd::ClientContext& context_;
  std::string time_zone_;
  std::map<std::string, dd::LogicalType> types_;
  bool uses_zone_ = false;
};

}  // namespace kyanite::sql
