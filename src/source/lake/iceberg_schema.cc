#include "source/lake/iceberg_schema.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <regex>

#include "base/value_type.h"

namespace kyanite::source {
namespace {

template <typename Unit>
std::string MomentText(int64_t count) {
  const std::chrono::sys_time<Unit> moment{Unit(count)};
  const auto day = std::chrono::floor<std::chrono::days>(moment);
  return fmt::format("{} {:%T}", model::FormatDay(day.time_since_epoch().count()), moment - day);
}

}  // namespace

IcebergSchema::IcebergSchema(std::string name, const Json& metadata) : name_(std::move(name)) {
  if (metadata.contains("schemas") && metadata.contains("current-schema-id")) {
    for (const Json& schema : metadata["schemas"]) {
      schemas_.insert(schemas_.begin(), &schema);
    }
    std::ranges::stable_partition(
        schemas_, [&metadata](const Json* schema) { return schema->at("schema-id") == metadata["current-schema-id"]; });
  }
  if (schemas_.empty()) {
    schemas_.push_back(&metadata.at("schema"));
  }
  if (const Json properties = metadata.value("properties", Json::object());
      properties.contains("schema.name-mapping.default")) {
    MapNames(ParseJson(properties["schema.name-mapping.default"].get<std::string>()));
  }
  fields_ = FieldOf("", *schemas_.front()).children;
}

void IcebergSchema::MapNames(const Json& mapping) {
  for (const Json& field : mapping) {
    if (field.contains("field-id")) {
      field.at("names").get_to(mapped_names_[field["field-id"].get<int32_t>()]);
    }
    MapNames(field.value("fields", Json::array()));
  }
}

Field IcebergSchema::MemberOf(const Json& field) const {
  Field own = FieldOf(field.at("name"), field.at("type"));
  own.id = field.at("id").get<int32_t>();
  if (const auto names = mapped_names_.find(*own.id); names != mapped_names_.end()) {
    own.stored_names = names->second;
  }
  if (const Json initial = field.value("initial-default", Json()); !initial.is_null()) {
    if (initial.is_structured() || own.type == "BLOB") {
      throw Unsupported(name_, fmt::format("a default value for the {} column '{}'", own.type, own.name));
    }
    own.initial = initial.is_string() ? initial.get<std::string>() : initial.dump();
  }
  return own;
}

Field IcebergSchema::FieldOf(std::string name, const Json& type) const {
  static const std::map<std::string, std::string> kTypes{{"boolean", "BOOLEAN"},
                                                         {"int", "INTEGER"},
                                                         {"long", "BIGINT"},
                                                         {"float", "FLOAT"},
                                                         {"double", "DOUBLE"},
                                                         {"date", "DATE"},
                                                         {"time", "TIME"},
                                                         {"timestamp", "TIMESTAMP"},
                                                         {"timestamptz", "TIMESTAMP WITH TIME ZONE"},
                                                         {"timestamp_ns", "TIMESTAMP_NS"},
                                                         {"string", "VARCHAR"},
                                                         {"uuid", "UUID"},
                                                         {"binary", "BLOB"},
                                                         {"unknown", "INTEGER"}};
  static const std::regex kDecimal(R"(decimal\( ?(\d\d?) ?, ?(\d\d?) ?\))");
  const auto kind = (type.is_object() ? type.at("type") : type).get<std::string>();
  Field field{std::move(name)};
  if (std::smatch digits; kind == "struct") {
    field.type = Field::kStruct;
    std::ranges::transform(type.at("fields"), std::back_inserter(field.children),
                           [this](const Json& one) { return MemberOf(one); });
  } else if (kind == "list") {
    field = {field.name, Field::kList, {FieldOf(field.name, type.at("element"))}};
  } else if (kind == "map") {
    field = {field.name, Field::kMap, {FieldOf(field.name, type.at("key")), FieldOf(field.name, type.at("value"))}};
  } else if (kTypes.contains(kind) || kind.starts_with("fixed[")) {
    field.type = kTypes.contains(kind) ? kTypes.at(kind) : "BLOB";
  } else if (std::regex_match(kind, digits, kDecimal)) {
    field.type = digits.format("DECIMAL($1,$2)");
  } else {
    throw Unsupported(name_, fmt::format("the column '{}' of type {}", field.name, kind));
  }
  return field;
}

std::optional<Field> IcebergSchema::FindColumn(int32_t id) const {
  for (const Json* schema : schemas_) {
    for (const Json& field : schema->at("fields")) {
      if (field.at("id") == id) {
        return MemberOf(field);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> PartitionText(const Json& value, const Field& field) {
  if (value.is_null() || value.is_string()) {
    return value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
  }
  const ValueType type = ValueType::Named(field.type);
  if (value.is_binary()) {
    const std::vector<uint8_t>& bytes = value.get_binary();
    if (type.kind != TypeKind::kDecimal) {
      return fmt::format(fmt::runtime(type.name == "UUID" || bytes.empty() ? "{:02x}" : "\\x{:02x}"),
                         fmt::join(bytes, type.name == "UUID" ? "" : "\\x"));
    }
    Int128 unscaled = !bytes.empty() && bytes.front() >= 0x80 ? -1 : 0;
    std::ranges::for_each(bytes, [&unscaled](uint8_t byte) { unscaled = (unscaled << 8) | byte; });
    return fmt::format("{}e-{}", unscaled, type.scale);
  }
  switch (type.kind) {
    case TypeKind::kDate:
      return model::FormatDay(value.get<model::Day>());
    case TypeKind::kTime:
      return fmt::format("{:%T}", std::chrono::microseconds(value.get<int64_t>()));
    case TypeKind::kTimestamp:
      return type.scale == 9 ? MomentText<std::chrono::nanoseconds>(value)
                             : MomentText<std::chrono::microseconds>(value);
    case TypeKind::kInstant:
      return MomentText<std::chrono::microseconds>(value) + "Z";
    default:
      return value.is_number_float() ? fmt::to_string(value.get<double>()) : value.dump();
  }
}

}  // namespace kyanite::source
