// Describes a table whose files a log or a catalog lists.

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "sql/read/describing.h"
#include "sql/read/field_reading.h"
#include "sql/read/file_functions.h"
#include "sql/read/listed_profile.h"
#include "sql/read/profiling.h"

namespace kyanite::sql {
namespace {

using source::Field;
using source::ListedFile;
using Files = std::vector<const ListedFile*>;

/// Another when the same name stands for another column of the files.
std::string IdentityOf(const Field& field) {
  std::string text = fmt::format("{} {}", field.id ? fmt::to_string(*field.id) : fmt::format("{}", field.stored_names),
                                 field.initial.value_or(""));
  std::ranges::for_each(field.children, [&text](const Field& child) { text += "(" + IdentityOf(child) + ")"; });
  return text;
}

template <typename TextOf>
std::string TextSql(ListedFiles files, TextOf text_of) {
  std::vector<std::optional<std::string>> texts(files.size());
  std::ranges::transform(files, texts.begin(), [&text_of](const ListedFile* file) { return text_of(*file); });
  return FileTextSql(files, texts);
}

class ListedDescriber {
 public:
  ListedDescriber(const Database& database, const DescriptionRequest& request)
      : database_(database),
        request_(request),
        layout_(*request.layout),
        connection_(database.Connect("UTC")),
        reader_(*connection_->context, request.time_zone),
        table_{.name = request.definition.name.text, .time_zone = request.time_zone, .rewrites = layout_.rewrites} {}

  model::Table Describe() && {
    try {
      SortFiles();
      AddColumns();
      AddGroups(ProfileFiles());
    } catch (const UserError& error) {
      throw error.code() == ErrorCode::kInvalidDefinition
          ? error
          : model::ErrorAt(request_.definition.name.place, error.code(), "Cannot read table '{}': {}", table_.name,
                           error.what());
    }
    if (table_.files.empty()) {  // A lookup without pieces would stand for one that was joined in several versions.
      table_.files.push_back({.path = "the empty table " + table_.name, .is_listed = true});
    }
    AddComputedColumns(database_, request_, ProfileOf(request_.stored), profile_, table_);
    table_.select = table_.SelectFrom(table_.files, false);
    table_.profile = ProfileText(profile_);
    return std::move(table_);
  }

 private:
  void SortFiles() {
    std::ranges::transform(layout_.files, std::back_inserter(files_), [](const ListedFile& file) { return &file; });
    std::ranges::sort(files_, {}, &ListedFile::piece);
    for (const ListedFile* file : files_) {
      if (!table_.files.empty() && table_.files.back().path == file->piece.path) {
        throw UserError(ErrorCode::kBadSource, "it lists {} twice.", file->piece.path);
      }
      table_.files.push_back(file->piece);
    }
  }

  void AddColumns() {
    const model::TableDefinition& definition = request_.definition;
    std::vector<std::string> names;
    for (const Field& field : layout_.fields) {
      const auto rule = std::ranges::find_if(
          definition.renamed, [&field](const model::NamedSql& one) { return SameName(one.name, field.name); });
      const std::string& name = names.emplace_back(rule == definition.renamed.end() ? field.name : rule->sql.text);
      if (table_.FindColumn(name) != nullptr) {
        throw UserError(ErrorCode::kBadSource, "it has two columns that are named '{}' but for letter case.", name);
      }
      table_.columns.push_back(
          {.name = name, .type = reader_.TypeOfField(field), .revision = "@" + StableDigest(IdentityOf(field))});
    }
    if (names.empty()) {
      throw UserError(ErrorCode::kBadSource, "it has no columns.");
    }
    for (const model::NamedSql& declared : definition.columns) {
      const model::TableColumn* column = table_.FindColumn(declared.name);
      if (column == nullptr) {
        throw model::ErrorAt(declared.sql.place, ErrorCode::kInvalidDefinition, "Unknown column '{}' in table '{}'.{}",
                             declared.name, table_.name, Suggest(declared.name, names));
      }
      table_.columns[column - table_.columns.data()].type = TypeNamed(declared, *connection_->context);
    }
  }

  /// Returns the files that one call of a reader takes, by the number of their profile and what is deleted from them.
  std::map<std::tuple<uint32_t, bool, bool>, Files> ProfileFiles() {
    const KnownProfiles known(request_.latest != nullptr && !request_.latest->state.empty() ? request_.latest
                                                                                            : nullptr);
    const size_t stored_fields = std::ranges::count(layout_.fields, false, &Field::is_partition);
    const auto find = [&](const ListedFile& file) {
      const FileProfile* own = known.Find(file.piece);
      // How text is read is the catalog's to say, and to change.
      const bool is_outdated = own != nullptr && own->columns.front().is_text &&
                               (own->columns.size() != stored_fields || !Contains(request_.latest->files, file.piece));
      return is_outdated ? nullptr : own;
    };
    Files fresh;
    std::ranges::copy_if(files_, std::back_inserter(fresh),
                         [&find](const ListedFile* file) { return find(*file) == nullptr; });
    const std::vector<FileProfile> found = ProfileListed(database_, fresh, stored_fields);
    std::map<std::string, uint32_t> by_text;
    std::map<const FileProfile*, uint32_t> numbers;
    std::map<std::tuple<uint32_t, bool, bool>, Files> groups;
    auto next = found.begin();
    for (const ListedFile* file : files_) {
      const FileProfile* own = find(*file) != nullptr ? find(*file) : &*next++;
      if (!numbers.contains(own)) {
        const auto [entry, is_new] = by_text.emplace(ProfileText(*own), profile_.profiles.size());
        profile_.profiles.insert(profile_.profiles.end(), is_new ? 1 : 0, *own);
        numbers[own] = entry->second;
      }
      groups[{profile_.profile_of_file.emplace_back(numbers[own]), !file->deletions.empty(),
              file->has_equality_deletes}]
          .push_back(file);
    }
    return groups;
  }

  /// In the field's own type.
  std::string ValueSql(const Field& field, size_t position, ListedFiles files, const FileProfile& profile) {
    const ListedFile& first = *files.front();
    const auto has_names = [](const Field& one) { return !one.id || !one.stored_names.empty(); };
    if (profile.names_by_id.empty() && std::ranges::none_of(layout_.fields, has_names)) {
      throw UserError(ErrorCode::kBadSource, "{} has no ids for its columns, and the table no mapping of their names.",
                      first.piece.path);
    }
    if (std::optional<std::string> stored =
            field.is_partition ? std::nullopt
                               : reader_.Read(field, position, first.piece.path, first.format, profile)) {
      return *std::move(stored);
    }
    const std::string text = TextSql(files, [&field](const ListedFile& file) {
      const auto constant = file.constants.find(field.name);
      return constant == file.constants.end() ? field.initial : constant->second;
    });
    return fmt::format("CAST({} AS {})", text, reader_.TypeOfField(field).name);
  }

  /// The rows of files that delete by the same columns, with the columns "#0" and so on, "#sequence" and "#partition".
  std::string DeletesSql(std::span<const source::EqualityDeletes* const> all) {
    std::vector<ListedFile> listed;
    for (const source::EqualityDeletes* deletes : all) {
      listed.push_back(
          {.piece = {deletes->path}, .constants = {{"", deletes->partition}}, .sequence = deletes->sequence});
    }
    Files files(listed.size());
    std::ranges::transform(listed, files.begin(), [](const ListedFile& file) { return &file; });
    const std::vector<FileProfile> profiles = ProfileListed(database_, files, 0);
    std::map<std::string, Files> alike;
    std::ranges::for_each(
        files, [&](const ListedFile* file) { alike[ProfileText(profiles[file - listed.data()])].push_back(file); });
    std::vector<std::string> selects;
    for (const Files& own : alike | std::views::values) {
      const FileProfile& profile = profiles[own.front() - listed.data()];
      std::string columns =
          fmt::format(R"(CAST({} AS BIGINT) AS "#sequence", {} AS "#partition")",
                      TextSql(own, [](const ListedFile& file) { return std::to_string(file.sequence); }),
                      TextSql(own, [](const ListedFile& file) { return file.constants.at(""); }));
      for (size_t key = 0; key < all.front()->keys.size(); ++key) {
        const std::optional<std::string> value =
            reader_.Read(all.front()->keys[key], key, own.front()->piece.path, model::SourceFormat::kParquet, profile);
        columns += fmt::format(R"(, {} AS "#{}")",
                               value ? *value
                                     : throw UserError(ErrorCode::kBadSource, "{} lacks a column that it deletes by.",
                                                       own.front()->piece.path),
                               key);
      }
      std::vector<std::string> paths(own.size());
      std::ranges::transform(own, paths.begin(), [](const ListedFile* file) { return file->piece.path; });
      selects.push_back(SelectSql(ReaderOf(model::SourceFormat::kParquet, profile, {}), columns, paths));
    }
    return fmt::to_string(fmt::join(selects, " UNION ALL "));
  }

  /// The conditions that the rows pass which no equality deletes.
  std::vector<std::string> EqualityTests(ListedFiles files, const FileProfile& profile) {
    std::map<std::string, std::vector<const source::EqualityDeletes*>> by_keys;
    for (const source::EqualityDeletes& deletes : layout_.equality_deletes) {
      by_keys[fmt::to_string(fmt::join(deletes.keys | std::views::transform(IdentityOf), ","))].push_back(&deletes);
    }
    std::vector<std::string> tests;
    for (const auto& [identity, all] : by_keys) {
      std::string& select = deletes_sql_[identity];
      select = select.empty() ? DeletesSql(all) : select;
      std::string test = fmt::format(
          R"(NOT EXISTS (FROM ({}) WHERE "#sequence" > CAST({} AS BIGINT) AND coalesce("#partition" = {}, true))",
          select, TextSql(files, [](const ListedFile& file) { return std::to_string(file.sequence); }),
          TextSql(files, [](const ListedFile& file) { return file.partition; }));
      for (size_t key = 0; key < all.front()->keys.size(); ++key) {
        test += fmt::format(R"( AND "#{}" IS NOT DISTINCT FROM {})", key,
                            ValueSql(all.front()->keys[key], key, files, profile));
      }
      tests.push_back(test + ")");
    }
    return tests;
  }

  void AddGroups(const std::map<std::tuple<uint32_t, bool, bool>, Files>& groups) {
    std::set<size_t> in_zone;
    for (const auto& [key, files] : groups) {
      const auto [number, has_deletions, has_equality_deletes] = key;
      const FileProfile& profile = profile_.profiles[number];
      model::FileGroup& group = table_.groups.emplace_back(TextReaderOf(files.front()->format, profile));
      group.arguments += ", hive_partitioning = false";
      std::ranges::transform(files, std::back_inserter(group.paths),
                             [](const ListedFile* file) { return file->piece.path; });
      std::vector<std::string> values;
      for (size_t position = 0; position < layout_.fields.size(); ++position) {
        const Field& field = layout_.fields[position];
        const model::TableColumn& column = table_.columns[position];
        std::string value = ValueSql(field, position, files, profile);
        if (const ValueType own = reader_.TypeOfField(field); own != column.type) {
          value = reader_.Checked(value, own, false, column.type, column.name);
        }
        values.push_back(fmt::format("{} AS {}", value, QuoteName(column.name)));
        if (reader_.TakeUsesZone()) {
          in_zone.insert(position);
        }
      }
      group.columns = fmt::to_string(fmt::join(values, ", "));
      std::vector<std::string> tests =
          has_equality_deletes ? EqualityTests(files, profile) : std::vector<std::string>();
      if (has_deletions) {
        if (std::ranges::count(profile.columns, "file_row_number",
                               [](const FileColumn& one) { return Lower(one.name); }) != 0) {
          throw UserError(ErrorCode::kNotSupported, "{} has both deleted rows and a column file_row_number.",
                          group.paths.front());
        }
        tests.push_back("NOT " + IsDeletedSql(files));
      }
      group.filter = fmt::to_string(fmt::join(tests, " AND "));
    }
    std::ranges::for_each(
        in_zone, [this](size_t position) { table_.columns[position].revision += StableDigest(table_.time_zone); });
  }

  const Database& database_;
  const DescriptionRequest& request_;
  const source::Layout& layout_;
  std::unique_ptr<dd::Connection> connection_;
  FieldReader reader_;
  model::Table table_;
  TableProfile profile_;
  Files files_;  // In the order of their pieces.
  std::map<std::string, std::string> deletes_sql_;
};

}  // namespace

model::Table DescribeListed(const Database& database, const DescriptionRequest& request) {
  return ListedDescriber(database, request).Describe();
}

}  // namespace kyanite::sql
