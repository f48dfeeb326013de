#include "sql/read/describing.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "cubing/widening.h"

namespace kyanite::sql {
namespace {

class ComputedColumns {
 public:
  ComputedColumns(const Database& database, const DescriptionRequest& request, const TableProfile& stored,
                  TableProfile& profile, model::Table& table)
      : database_(database), request_(request), stored_(stored), profile_(profile), table_(table) {}

  void Add() {
    profile_.first_sql = stored_.first_sql;
    for (const model::TableColumn& column :
         request_.stored != nullptr ? request_.stored->columns : std::span<const model::TableColumn>()) {
      if (!column.sql.empty()) {
        profile_.first_sql.emplace(Lower(column.name), column.sql);
      }
    }
    if (request_.definition.computed_columns.empty()) {
      return;
    }
    const std::unique_ptr<model::SqlAnalyzer> analyzer = database_.MakeAnalyzer();
    const model::Table stored{.name = table_.name, .columns = table_.columns};
    model::Scope scope(request_.definition.computed_columns);
    scope.Add({table_.name.substr(table_.name.find('.') + 1), request_.definition.name.place}, stored);
    for (const auto& [name, sql] : request_.definition.computed_columns) {
      if (scope.FindColumn("", name, sql.place)) {
        throw model::ErrorAt(sql.place, ErrorCode::kInvalidDefinition,
                             "Computed column '{}' has the name of a column of {}. Choose another name.", name,
                             table_.name);
      }
      const Expression value = analyzer->Scalar(scope, {QuoteName(name), sql.place});
      table_.columns.push_back({name, value.type, value.zone_dependent, value.sql, RevisionOf(name, value)});
    }
  }

 private:
  [[nodiscard]] const model::TableColumn* StoredColumn(const std::string& name) const {
    return request_.stored != nullptr ? request_.stored->FindColumn(name) : nullptr;
  }

  [[nodiscard]] std::string RevisionOf(const std::string& computed, const Expression& value) {
    std::string revisions;
    std::string types;
    std::string stored_types;
    for (const StarColumn& read : value.columns) {
      const model::TableColumn& column = *table_.FindColumn(read.name);
      const model::TableColumn* stored = StoredColumn(read.name);
      revisions += column.revision;
      types += column.type.name + ";";
      stored_types += (stored != nullptr ? stored->type : column.type).name + ";";
    }
    const std::string& first = profile_.first_types[Lower(computed)] =
        stored_.first_types.contains(Lower(computed)) ? stored_.first_types.at(Lower(computed)) : stored_types;
    const auto texts = [](const std::string& list) {
      return std::ranges::distance(std::views::split(list, std::string_view("VARCHAR")));
    };
    const bool gains_text = texts(types) != texts(first);
    // A column that the files had may have had the name.
    const model::TableColumn* before = StoredColumn(computed);
    const std::string& first_sql =
        profile_.first_sql.try_emplace(Lower(computed), before != nullptr ? "" : value.sql).first->second;
    return revisions + (value.sql == first_sql ? "" : "@" + StableDigest(value.sql)) +
           (types == first ? "" : (cubing::SurvivesWidening(value.sql, gains_text) ? "~" : "@") + StableDigest(types));
  }

  const Database& database_;
  const DescriptionRequest& request_;
  const TableProfile& stored_;
  TableProfile& profile_;
  model::Table& table_;
};

}  // namespace

TableProfile ProfileOf(const model::Table* table) {
  return table != nullptr && !table->profile.empty() ? ParseProfile(table->profile) : TableProfile();
}

KnownProfiles::KnownProfiles(const model::Table* table) : table_(table), profile_(ProfileOf(table)) {
  for (size_t file = 0; file < profile_.profile_of_file.size(); ++file) {
    by_version_.emplace(std::pair(table->files[file].size, table->files[file].version), file);
  }
}

const FileProfile* KnownProfiles::Find(const Piece& file) const {
  const auto found = by_version_.find({file.size, file.version});
  std::optional<size_t> position = found == by_version_.end() ? std::nullopt : std::optional(found->second);
  // It may have been described before its version was taken from its bytes.
  if (const Piece* own = position || by_version_.empty() ? nullptr : FindPath(table_->files, file.path);
      own != nullptr && own->LooksLike(file) && own->identity == file.identity) {
    position = own - table_->files.data();
  }
  const uint32_t number = position ? profile_.profile_of_file[*position] : TableProfile::kNoRows;
  return number == TableProfile::kNoRows ? nullptr : &profile_.profiles[number];
}

ValueType TypeNamed(const model::NamedSql& column, dd::ClientContext& context) {
  try {
    ValueType type;
    context.RunFunctionInTransaction(
        [&] { type = TypeOf(dd::TransformStringToLogicalType(column.sql.text, context)); });
    return type;
  } catch (const dd::Exception& error) {
    throw model::ErrorAt(column.sql.place, ErrorCode::kInvalidDefinition, "Column '{}' has the unknown type '{}': {}",
                         column.name, column.sql.text, dd::ErrorData(error).RawMessage());
  }
}

void AddComputedColumns(const Database& database, const DescriptionRequest& request, const TableProfile& stored,
                        TableProfile& profile, model::Table& table) {
  ComputedColumns(database, request, stored, profile, table).Add();
}

}  // namespace kyanite::sql
