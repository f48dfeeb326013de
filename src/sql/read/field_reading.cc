#include "sql/read/field_reading.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "sql/read/conversion.h"
#include "sql/read/profiling.h"

namespace kyanite::sql {
namespace {

using source::Field;

std::string Spelled(const Field& field) {
  std::vector<std::string> parts;
  parts.reserve(field.children.size());
  for (const Field& child : field.children) {
    parts.push_back((field.type == Field::kStruct ? QuoteName(child.name) + " " : "") + Spelled(child));
  }
  return field.type == Field::kList ? parts.front() + "[]"
         : parts.empty()            ? field.type
                                    : fmt::format("{}({})", field.type, fmt::join(parts, ", "));
}

/// Of the field among some of a file's columns.
std::optional<size_t> FindStored(const Field& field, const FileProfile& file, std::span<const std::string> names) {
  const bool goes_by_id = field.id && !file.names_by_id.empty();
  const auto named = goes_by_id ? file.names_by_id.find(*field.id) : file.names_by_id.end();
  const std::span<const std::string> wanted = named != file.names_by_id.end() ? std::span(&named->second, 1)
                                              : goes_by_id                    ? std::span<const std::string>()
                                                                              : field.stored_names;
  auto found = std::ranges::find_first_of(names, wanted);
  found = found != names.end() ? found : std::ranges::find_first_of(names, wanted, SameName);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

}  // namespace

struct FieldReader::Value {
  std::string sql;
  dd::LogicalType type;
  const FileProfile& file;
  const FileColumn& column;  // That it lies in.
  const std::string& path;
  int depth = 0;

  [[nodiscard]] Value Within(std::string own, const dd::LogicalType& own_type) const {
    return {std::move(own), own_type, file, column, path, depth + 1};
  }
};

const dd::LogicalType& FieldReader::Parsed(const std::string& type) {
  if (!types_.contains(type)) {
    try {
      context_.RunFunctionInTransaction(
          [&] { types_.emplace(type, dd::TransformStringToLogicalType(type, context_)); });
    } catch (const dd::Exception& error) {
      throw UserError(ErrorCode::kNotSupported, "Kyanite does not read the type {}: {}", type,
                      dd::ErrorData(error).RawMessage());
    }
  }
  return types_.at(type);
}

ValueType FieldReader::TypeOfField(const Field& field) {
  return TypeOf(Parsed(Spelled(field)));
}

std::string FieldReader::Checked(const std::string& value, const ValueType& from, bool is_instant,
                                 const ValueType& type, const std::string& column) {
  const bool is_text = from.kind == TypeKind::kText;
  if (from.kind == TypeKind::kBlob && type.kind == TypeKind::kText) {  // Older writers do not mark their text.
    return fmt::format("decode({})", value);
  }
  if (is_text && type.kind == TypeKind::kPrinted) {
    return fmt::format("CAST({} AS {})", value, type.name);
  }
  const Conversion conversion =
      Convert({value, from, is_instant || (is_text && IsMoment(type.kind)), !is_instant}, type, time_zone_);
  uses_zone_ = uses_zone_ || (conversion.uses_zone && time_zone_ != "UTC");
  return conversion.misfit.empty()
             ? conversion.sql
             : fmt::format("CASE WHEN {} THEN error(concat('In ', {}, {}, CAST({} AS VARCHAR), {})) ELSE {} END",
                           conversion.misfit, model::kFileColumn,
                           QuoteText(fmt::format(", column '{}' has the value '", column)), value,
                           QuoteText(fmt::format("', which its type {} would round, cut or refuse.", type.name)),
                           conversion.sql);
}

std::string FieldReader::MapStruct(const Field& field, const Value& value) {
  const dd::child_list_t<dd::LogicalType>& stored = dd::StructType::GetChildTypes(value.type);
  std::vector<std::string> names(stored.size());
  std::ranges::transform(stored, names.begin(), [](const auto& child) { return child.first; });
  std::vector<std::string> members;
  bool is_same = TypeOf(value.type) == TypeOfField(field);
  for (const Field& child : field.children) {
    const std::optional<size_t> position = FindStored(child, value.file, names);
    const std::string own =
        position ? fmt::format("struct_extract({}, {})", value.sql, QuoteText(names[*position])) : "";
    const std::string mapped = position
                                   ? Map(child, value.Within(own, stored[*position].second))
                                   : fmt::format("CAST({} AS {})", child.initial ? QuoteText(*child.initial) : "NULL",
                                                 TypeOfField(child).name);
    is_same = is_same && position == members.size() && mapped == own;
    members.push_back(fmt::format("{} := {}", QuoteName(child.name), mapped));
  }
  return is_same
             ? value.sql
             : fmt::format("CASE WHEN {} IS NOT NULL THEN struct_pack({}) END", value.sql, fmt::join(members, ", "));
}

std::string FieldReader::Map(const Field& field, const Value& value) {
  using Id = dd::LogicalTypeId;
  const ValueType type = TypeOfField(field);
  const std::string item = fmt::format("item{}", value.depth);
  if (value.type.id() == Id::SQLNULL) {
    return fmt::format("CAST(NULL AS {})", type.name);
  }
  if (field.type == Field::kStruct && value.type.id() == Id::STRUCT) {
    return MapStruct(field, value);
  }
  if (field.type == Field::kList && value.type.id() == Id::LIST) {
    const std::string mapped = Map(field.children[0], value.Within(item, dd::ListType::GetChildType(value.type)));
    return mapped == item ? value.sql : fmt::format("list_transform({}, lambda {}: {})", value.sql, item, mapped);
  }
  if (field.type == Field::kMap && value.type.id() == Id::MAP) {
    const Value keys = value.Within(fmt::format("struct_extract({}, 'key')", item), dd::MapType::KeyType(value.type));
    const Value values =
        value.Within(fmt::format("struct_extract({}, 'value')", item), dd::MapType::ValueType(value.type));
    const std::string key = Map(field.children[0], keys);
    const std::string mapped = Map(field.children[1], values);
    return key == keys.sql && mapped == values.sql ? value.sql
                                                   : fmt::format(
                                                         "map_from_entries(list_transform(map_entries({}), lambda {}: "
                                                         "struct_pack(key := {}, value := {})))",
                                                         value.sql, item, key, mapped);
  }
  const ValueType from = TypeOf(value.type);
  if (type.kind == TypeKind::kNested || from.kind == TypeKind::kNested ||
      (value.column.is_text && type.kind == TypeKind::kBlob)) {
    throw UserError(ErrorCode::kNotSupported, "{} holds '{}' as {}, which Kyanite does not read as {}.", value.path,
                    field.name, value.column.is_text ? "text" : from.name, type.name);
  }
  const bool is_instant =
      from.kind == TypeKind::kTimestamp && (value.column.is_instant || type.kind == TypeKind::kInstant);
  return Checked(
      value.column.is_text && type.kind != TypeKind::kText ? fmt::format("nullif({}, '')", value.sql) : value.sql, from,
      is_instant, type, field.name);
}

std::optional<std::string> FieldReader::Read(const Field& field, size_t position, const std::string& path,
                                             model::SourceFormat format, const FileProfile& file) {
  std::vector<std::string> names(file.columns.size());
  std::ranges::transform(file.columns, names.begin(), &FileColumn::name);
  // Hive's text, and its older ORC files, go by position.
  const bool is_positional =
      format == model::SourceFormat::kCsv ||
      (format == model::SourceFormat::kOrc &&
       std::ranges::all_of(names, [](const std::string& name) { return name.starts_with("_col"); }));
  const std::optional<size_t> stored = !is_positional            ? FindStored(field, file, names)
                                       : position < names.size() ? std::optional(position)
                                                                 : std::nullopt;
  if (!stored) {
    return std::nullopt;
  }
  return Map(field, {ReaderName(format, file, *stored), Parsed(file.columns[*stored].type), file, file.columns[*stored],
                     path});
}

}  // namespace kyanite::sql
