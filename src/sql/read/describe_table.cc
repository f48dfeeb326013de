#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/names.h"
#include "base/text.h"
#include "source/files/file_listing.h"
#include "source/files/table_formats.h"
#include "sql/database.h"
#include "sql/duckdb/internal.h"
#include "sql/read/describing.h"
#include "sql/read/set_reading.h"
#include "sql/read/table_notes.h"

namespace kyanite::sql {
namespace {

std::vector<std::string> FindMaybeRenamed(std::span<const ColumnDraft> columns, size_t sets) {
  std::map<std::string, std::set<const FileSet*>> partial;
  for (const ColumnDraft& column : columns) {
    for (const ColumnPart& part : column.parts.size() < sets ? column.parts : std::span<const ColumnPart>()) {
      partial[column.name].insert(part.set);
    }
  }
  std::vector<std::string> names;
  for (const auto& [name, own] : partial) {
    if (std::ranges::any_of(partial | std::views::values, [&own](const auto& other) {
          return !std::ranges::includes(own, other) && !std::ranges::includes(other, own);
        })) {
      names.push_back(name);
    }
  }
  return names;
}

class Describer {
 public:
  Describer(const Database& database, DescriptionRequest request)
      : request_(std::move(request)),
        definition_(request_.definition),
        stored_files_(request_.stored),
        latest_files_(request_.latest == request_.stored ? stored_files_ : KnownProfiles(request_.latest)),
        format_(request_.files.empty() ? stored_.format : source::FormatOf(definition_, request_.files)),
        named_(NamedColumns(definition_, request_.models)),
        sql_(database.MakeSourceReader("UTC")),
        profiler_{database, *sql_, definition_, format_, options(), spellings_, named_, request_.is_guessing},
        table_{.name = definition_.name.text, .files = request_.files, .time_zone = request_.time_zone} {}

  Description Describe() && {
    CheckOptions();
    Description description{.options = definition_.csv};
    ReadFiles([&] {
      ProfileFiles();
      NoteHeaders();
      sets_ =
          MakeFileSets(profiler_, table_.files, profile_,
                       request_.stored != nullptr ? request_.stored->columns : std::span<const model::TableColumn>());
      DraftColumns();
    });
    Declare();
    ReadFiles([&] {
      TypeColumns(profiler_, columns_);
      AddStoredColumns();
      AddGroups();
    });
    table_.maybe_renamed = FindMaybeRenamed(columns_, sets_.size());
    AddComputedColumns(profiler_.database, request_, stored_, profile_, table_);
    table_.select = table_.SelectFrom(table_.files, false);
    table_.profile = ProfileText(profile_);
    NoteSpellings(
        profiler_, sets_, columns_, [this](const ColumnDraft& column) { return IsReadAnew(column); }, description);
    description.table = std::move(table_);
    return description;
  }

 private:
  [[nodiscard]] const model::CsvOptions& options() const {
    return format_ == model::SourceFormat::kJson ? definition_.json : definition_.csv;
  }

  void CheckOptions() const {
    const char* stray = format_ != model::SourceFormat::kCsv && definition_.csv != model::CsvOptions()     ? "csv"
                        : format_ != model::SourceFormat::kJson && definition_.json != model::CsvOptions() ? "json"
                                                                                                           : nullptr;
    if (stray != nullptr && !table_.files.empty()) {
      throw model::ErrorAt(definition_.name.place, ErrorCode::kInvalidDefinition,
                           "Table '{}' has `{}` options, but its files are not {}.", table_.name, stray, Upper(stray));
    }
  }

  /// Gives the faults of files the table's place.
  void ReadFiles(const std::function<void()>& read) const {
    const auto placed = [this](const UserError& error) {
      const ErrorCode code = error.code() == ErrorCode::kConflict ? ErrorCode::kBadSource : error.code();
      return model::ErrorAt(definition_.name.place, code, "Cannot read table '{}': {}", table_.name, error.what());
    };
    try {
      read();
    } catch (const UnclearColumn& error) {
      throw UnclearColumn(placed(error), error.column());
    } catch (const UserError& error) {
      throw placed(error);
    }
  }

  [[nodiscard]] const FileProfile* KnownProfile(const Piece& file) const {
    return latest_.format == format_ ? latest_files_.Find(file) : nullptr;
  }

  void ProfileFiles() {
    std::vector<Piece> fresh;
    std::ranges::copy_if(table_.files, std::back_inserter(fresh),
                         [this](const Piece& file) { return file.size != 0 && KnownProfile(file) == nullptr; });
    if (format_ == model::SourceFormat::kParquet || format_ == model::SourceFormat::kOrc) {
      source::RefuseFormatsAbove(fresh);
    }
    const auto profile = format_ == model::SourceFormat::kCsv    ? ProfileCsv
                         : format_ == model::SourceFormat::kJson ? ProfileJson
                                                                 : ProfileTyped;
    const Profiles found = fresh.empty() ? Profiles() : profile(profiler_, fresh);
    std::map<std::string, uint32_t> numbers;
    std::map<const FileProfile*, uint32_t> known_numbers;
    const auto number_of = [&](FileProfile own) {
      own.readings.clear();
      const auto [entry, is_new] = numbers.emplace(ProfileText(own), profile_.profiles.size());
      if (is_new) {
        profile_.profiles.push_back(std::move(own));
      }
      return entry->second;
    };
    profile_.format = format_;
    auto next = found.begin();
    for (const Piece& file : table_.files) {
      uint32_t& number = profile_.profile_of_file.emplace_back(TableProfile::kNoRows);
      if (const FileProfile* known = KnownProfile(file)) {
        number = known_numbers.contains(known) ? known_numbers.at(known) : known_numbers[known] = number_of(*known);
      } else if (file.size != 0 && *next++) {
        number = number_of(**std::prev(next));
      }
    }
  }

  /// Says of each file how lines that are appended to it are to be read, and checks that such lines were.
  void NoteHeaders() {
    const FileProfile* start = nullptr;  // Of the file's first piece.
    for (size_t number = 0; number < table_.files.size(); ++number) {
      Piece& file = table_.files[number];
      const uint32_t own = profile_.profile_of_file[number];
      const FileProfile* profile = own == TableProfile::kNoRows ? nullptr : &profile_.profiles[own];
      if (RangeOf(file.path).value_or(ByteRange()).start == 0) {
        start = profile;
      } else if (profile != nullptr && (start == nullptr || !IsReadAlike(*start, *profile))) {
        throw UserError(ErrorCode::kBadSource, "The last lines of {} are unlike the first.", FileOf(file.path));
      }
      file.header_lines = start != nullptr && MayGrow(file, *start)
                              ? static_cast<int32_t>(start->skip + (start->has_header ? 1 : 0))
                              : Piece::kClosed;
    }
  }

  [[nodiscard]] bool IsReadAlike(const FileProfile& first, const FileProfile& later) const {
    const auto is_spelled_alike = [&first](const FileColumn& column) {
      const auto same = std::ranges::find(first.columns, column.name, &FileColumn::name);
      return same == first.columns.end() || same->text.spellings == 0 || column.text.spellings == 0 ||
             (same->text.spellings & column.text.spellings) != 0;
    };
    if (!std::ranges::all_of(later.columns, is_spelled_alike)) {
      return false;
    }
    return format_ != model::SourceFormat::kCsv ||
           (first.arguments == later.arguments && first.is_spaced == later.is_spaced && first.totals_line == 0 &&
            std::ranges::equal(first.columns, later.columns, {}, &FileColumn::name, &FileColumn::name));
  }

  [[nodiscard]] bool MayGrow(const Piece& file, const FileProfile& profile) const {
    const auto spans_lines = [](const FileColumn& column) { return column.name.find('\n') != std::string::npos; };
    return (format_ == model::SourceFormat::kCsv || format_ == model::SourceFormat::kJson) &&
           !IsCompressed(file.path) && !Lower(options().encoding.value_or("")).starts_with("utf-16") &&
           std::ranges::none_of(profile.columns, spans_lines);
  }

  ColumnDraft& DraftOf(const std::string& name) {
    const auto [entry, is_new] = positions_.emplace(Lower(name), columns_.size());
    if (is_new) {
      ColumnDraft& column = columns_.emplace_back(name);
      if (const auto proven = stored_.proven_meanings.find(entry->first); proven != stored_.proven_meanings.end()) {
        column.proven_meanings = proven->second;
      }
      if (const model::TableColumn* stored = StoredColumn(name);
          stored != nullptr && !stored_.untyped_columns.contains(entry->first)) {
        column.before = stored->type;
      }
      for (const NamedColumn& use : named_) {
        column.use.as_number |= use.as_number && SameName(use.name, name);
        column.use.as_moment |= use.as_moment && SameName(use.name, name);
        column.use.as_text |= use.as_text && SameName(use.name, name);
      }
    }
    return columns_[entry->second];
  }

  void DraftColumns() {
    for (const FileSet& set : sets_) {
      if (set.profile->has_header != sets_.front().profile->has_header) {
        throw UserError(ErrorCode::kBadSource,
                        "Only one of {} and {} seems to have a header. Set the csv option `header`.",
                        sets_.front().paths.front(), set.paths.front());
      }
      for (size_t position = 0; position < set.names.size(); ++position) {
        ColumnDraft& column = DraftOf(set.names[position]);
        if (std::ranges::none_of(set.keys, [&column](const auto& key) { return SameName(key.first, column.name); })) {
          column.parts.push_back({&set, position});
        }
      }
    }
    for (const FileSet& set : sets_) {
      for (const auto& [key, values] : set.keys) {
        ColumnDraft& column = DraftOf(key);
        column.parts.push_back({.set = &set, .key = key});
        if (std::ranges::find(table_.folder_keys, column.name) == table_.folder_keys.end()) {
          table_.folder_keys.push_back(column.name);
        }
      }
    }
    if (request_.stored != nullptr) {
      FollowStored();
    }
    for (const model::NamedSql& column :
         columns_.empty() && options().header == false ? definition_.columns : std::span<const model::NamedSql>()) {
      DraftOf(column.name);
    }
    if (columns_.empty()) {
      throw UserError(ErrorCode::kBadSource, "{} is empty, so it has no columns.", table_.files.front().path);
    }
    if (request_.stored == nullptr || request_.is_applied) {
      std::ranges::copy(std::views::keys(positions_),
                        std::inserter(profile_.applied_columns, profile_.applied_columns.end()));
    }
  }

  void FollowStored() {
    const bool keeps_columns = request_.keeps_types || columns_.empty();
    for (const model::TableColumn& column : request_.stored->columns) {
      const std::string key = Lower(column.name);
      if (column.sql.empty() && !request_.is_applied &&
          (request_.stored->profile.empty() || stored_.applied_columns.contains(key))) {
        profile_.applied_columns.insert(key);
      }
      const bool is_renamed = std::ranges::any_of(
          definition_.renamed, [&key](const model::NamedSql& rule) { return SameName(rule.name, key); });
      if (column.sql.empty() && keeps_columns && !is_renamed && !stored_.untyped_columns.contains(key)) {
        DraftOf(column.name).least = column.type;
      }
    }
    if (!request_.is_applied) {
      RefuseRenaming(profiler_, sets_, profile_.applied_columns);
    }
  }

  void Declare() {
    const auto connection = profiler_.database.Connect("UTC");
    for (const model::NamedSql& column : definition_.columns) {
      ValueType type = TypeNamed(column, *connection->context);
      if (!positions_.contains(Lower(column.name))) {
        std::vector<std::string> names(columns_.size());
        std::ranges::transform(columns_, names.begin(), &ColumnDraft::name);
        throw model::ErrorAt(column.sql.place, ErrorCode::kInvalidDefinition, "Unknown column '{}' in table '{}'.{}",
                             column.name, table_.name, Suggest(column.name, names));
      }
      DraftOf(column.name).declared = std::move(type);
    }
    for (const FileSet& set : sets_) {
      if (const uint64_t line = set.profile->totals_line; line != 0 && !DraftOf(set.names.front()).declared) {
        throw model::ErrorAt(
            definition_.name.place, ErrorCode::kBadSource,
            "In {}, line {} looks like totals. Remove it, or keep it by giving '{}' the type varchar in `columns`.",
            set.paths.front(), line, set.names.front());
      }
    }
  }

  [[nodiscard]] const model::TableColumn* StoredColumn(const std::string& name) const {
    return request_.stored != nullptr ? request_.stored->FindColumn(name) : nullptr;
  }

  /// Until some file gives a column a value, it has the type that it had, that a file says, or that its use asks for.
  [[nodiscard]] ValueType StandInType(const ColumnDraft& column) const {
    const model::TableColumn* stored = StoredColumn(column.name);
    const auto typed = std::ranges::find_if(
        column.parts, [](const ColumnPart& part) { return part.position && !part.file_column().is_text; });
    ValueType type =
        stored != nullptr ? stored->type
        : typed != column.parts.end()
            ? ValueType::Named(typed->file_column().type == "\"NULL\"" ? "INTEGER" : typed->file_column().type)
            : ValueType::Named("VARCHAR");
    return column.use.as_number && type.kind == TypeKind::kText ? ValueType::Named("DOUBLE") : type;
  }

  void AddStoredColumns() {
    for (ColumnDraft& column : columns_) {
      if (column.type.name.empty()) {
        column.type = StandInType(column);
        profile_.untyped_columns.insert(Lower(column.name));
      }
      if (!column.proven_meanings.empty()) {
        profile_.proven_meanings[Lower(column.name)] = column.proven_meanings;
      }
      const model::TableColumn* stored = StoredColumn(column.name);
      const bool was_computed =
          stored != nullptr ? !stored->sql.empty() : stored_.first_sql.contains(Lower(column.name));
      table_.columns.push_back({.name = column.name,
                                .type = column.type,
                                .revision = was_computed        ? "@" + StableDigest("stored")
                                            : stored != nullptr ? stored->revision
                                                                : ""});
    }
  }

  void AddGroups() {
    std::map<std::string, size_t> numbers;
    for (const FileSet& set : sets_) {
      const SetReading reading(profiler_, set, columns_, table_.time_zone);
      set.profile->readings = reading.Signatures();
      Check(set, reading);
      model::FileGroup group = reading.Group();
      const auto [entry, is_new] =
          numbers.emplace(fmt::format("{}\n{}\n{}\n{}", group.arguments, group.columns, group.filter, KindOf(set)),
                          table_.groups.size());
      if (is_new) {
        table_.groups.push_back(std::move(group));
      } else {
        std::vector<std::string>& paths = table_.groups[entry->second].paths;
        paths.insert(paths.end(), group.paths.begin(), group.paths.end());
        std::ranges::sort(paths);
      }
    }
  }

  /// One call of a reader takes only files with the same folders, and for Parquet and ORC with the same columns.
  [[nodiscard]] std::string KindOf(const FileSet& set) const {
    std::string kind = set.keys.empty() ? "" : fmt::to_string(std::ranges::count(set.paths.front(), '='));
    for (const FileColumn& column :
         format_ == model::SourceFormat::kCsv ? std::span<const FileColumn>() : set.profile->columns) {
      kind += QuoteName(column.name) + column.type;
    }
    return kind;
  }

  /// Checks the values of what is new, and notes the columns that old files now give other values.
  void Check(const FileSet& set, const SetReading& reading) {
    std::vector<std::string> fresh;
    std::vector<std::string> known;
    std::set<const FileProfile*> compared;
    for (const std::string& path : set.paths) {
      const Piece& file = *FindPath(table_.files, path);
      (KnownProfile(file) == nullptr ? fresh : known).push_back(path);
      if (const FileProfile* before = stored_files_.Find(file); before != nullptr && compared.insert(before).second) {
        Revise(before->readings, set.profile->readings);
      } else if (request_.stored != nullptr && request_.stored->profile.empty() &&
                 Contains(request_.stored->files, file)) {
        ReviseFirstRelease(set, path);
      }
    }
    if (!fresh.empty()) {
      reading.RefuseMisfits(fresh, [](const ColumnDraft& /*column*/) { return true; });
    }
    if (!known.empty()) {
      reading.RefuseMisfits(known, [this](const ColumnDraft& column) {
        const model::TableColumn* before = request_.latest->FindColumn(column.name);
        return request_.is_applied || before == nullptr || before->type != column.type;
      });
    }
  }

  void Revise(const std::map<std::string, std::string>& before, const std::map<std::string, std::string>& now) {
    const auto reading_in = [](const std::map<std::string, std::string>& readings, const model::TableColumn& column) {
      const auto found = readings.find(Lower(column.name));
      return found == readings.end() ? "" : found->second;
    };
    for (model::TableColumn& column : table_.columns) {
      const model::TableColumn* stored = StoredColumn(column.name);
      const std::string old = reading_in(before, column);
      const std::string own = reading_in(now, column);
      // A wider type brings its own way to read, and tells built values apart by itself.
      if (stored != nullptr && old != own && (stored->type == column.type || old.empty() || own.empty())) {
        column.revision = "@" + StableDigest(stored->revision + "revised");
      }
    }
  }

  /// That release left instants in UTC, and let a folder above the table take the place of a column.
  void ReviseFirstRelease(const FileSet& set, const std::string& path) {
    for (size_t position = 0; position < set.names.size(); ++position) {
      const FileColumn& own = set.profile->columns[position];
      model::TableColumn& column = table_.columns[positions_.at(Lower(set.names[position]))];
      const bool was_in_utc = (own.is_instant || own.text.has_offsets) && table_.time_zone != "UTC" &&
                              (own.is_instant || column.type.kind != TypeKind::kInstant);
      const bool was_hidden = !set.keys.contains(own.name) && path.find("/" + own.name + "=") != std::string::npos;
      if ((was_in_utc && IsMoment(column.type.kind)) || was_hidden) {
        column.revision = "@" + StableDigest("revised");
      }
    }
  }

  [[nodiscard]] bool IsReadAnew(const ColumnDraft& column) const {
    const auto before = stored_.proven_meanings.find(Lower(column.name));
    return request_.is_applied || before == stored_.proven_meanings.end() || before->second != column.proven_meanings ||
           column.null_mark;
  }

  DescriptionRequest request_;
  const model::TableDefinition& definition_;
  KnownProfiles stored_files_;
  KnownProfiles latest_files_;
  TableProfile& stored_ = stored_files_.profile();
  TableProfile& latest_ = latest_files_.profile();
  model::SourceFormat format_;
  std::vector<NamedColumn> named_;
  std::unique_ptr<cubing::SourceReader> sql_;
  Spellings spellings_{options()};
  Profiler profiler_;
  model::Table table_;
  TableProfile profile_;
  std::vector<FileSet> sets_;
  std::vector<ColumnDraft> columns_;
  std::map<std::string, size_t> positions_;  // In `columns_`, by the name in lower case.
};

}  // namespace

Description Database::Describe(DescriptionRequest request) const {
  if (request.definition.sql) {
    return {DescribeView(*this, request)};
  }
  return request.layout != nullptr ? Description{DescribeListed(*this, request)}
                                   : Describer(*this, std::move(request)).Describe();
}

}  // namespace kyanite::sql
