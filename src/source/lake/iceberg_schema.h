#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/lake/metadata_files.h"

namespace kyanite::source {

/// The columns of an Iceberg table, from its metadata. Throws nlohmann's exceptions, and UserError for an unknown type.
class IcebergSchema {
 public:
  IcebergSchema(std::string name, const Json& metadata);

  [[nodiscard]] const std::vector<Field>& fields() const { return fields_; }
  /// In the present schema, or else in the last one that had it. Nothing if it is nested.
  [[nodiscard]] std::optional<Field> FindColumn(int32_t id) const;

 private:
  [[nodiscard]] Field FieldOf(std::string name, const Json& type) const;
  [[nodiscard]] Field MemberOf(const Json& field) const;
  void MapNames(const Json& mapping);

  std::string name_;
  std::vector<const Json*> schemas_;  // The present one first.
  std::map<int32_t, std::vector<std::string>> mapped_names_;
  std::vector<Field> fields_;
};

/// A partition's value in a manifest, as text that casts to the field's type.
[[nodiscard]] std::optional<std::string> PartitionText(const Json& value, const Field& field);

}  // namespace kyanite::source
