#include "sql/read/file_sets.h"

#include <duckdb/common/hive_partitioning.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "source/files/file_listing.h"

namespace kyanite::sql {
namespace {

using Keys = std::map<std::string, std::string>;

bool HasName(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names, [name](const std::string& own) { return SameName(own, name); });
}

/// Hive's name for a column of an old ORC file.
bool IsPositional(std::string_view name) {
  return name.starts_with("_col") && name.size() > 4 &&
         name.find_first_not_of("0123456789", 4) == std::string_view::npos;
}

class Namer {
 public:
  Namer(const Profiler& profiler, std::span<const model::TableColumn> known) : profiler_(profiler) {
    for (const NamedColumn& column : profiler.named) {
      wanted_.emplace(Lower(column.name));
      by_fold_.emplace(FoldName(column.name), column.name);
    }
    std::ranges::for_each(known, [this](const model::TableColumn& column) { Learn(column.name); });
  }

  std::vector<std::string> NamesOf(const FileProfile& profile) {
    std::vector<std::string> names;
    for (const FileColumn& column : profile.columns) {
      const auto& renamed = profiler_.definition.renamed;
      const auto rule = std::ranges::find_if(
          renamed, [&column](const model::NamedSql& one) { return SameName(one.name, column.name); });
      names.push_back(rule == renamed.end() ? column.name : rule->sql.text);
    }
    const std::vector<model::NamedSql>& declared = profiler_.definition.columns;
    if (std::ranges::all_of(names, IsPositional) && declared.size() >= names.size() &&
        std::ranges::none_of(declared, IsPositional, &model::NamedSql::name)) {
      std::ranges::transform(std::span(declared).first(names.size()), names.begin(), &model::NamedSql::name);
    }
    for (size_t position = 0; position < names.size(); ++position) {
      std::string& name = names[position];
      const auto is_same = [&name](const std::string& other) { return SameName(other, name); };
      if (std::ranges::count_if(names, is_same) > 1) {  // A file that has both names keeps both.
        name = profile.columns[position].name;
      }
      // "Shop ID" becomes shop_id, if only that one is expected and the file has no column of it.
      if (const auto like = by_fold_.find(FoldName(name)); profiler_.format == model::SourceFormat::kCsv &&
                                                           like != by_fold_.end() && !wanted_.contains(Lower(name)) &&
                                                           !HasName(names, like->second)) {
        name = like->second;
      }
      name = Learn(name);
    }
    return names;
  }

 private:
  /// Returns the name in the letter case in which it first came.
  const std::string& Learn(const std::string& name) {
    by_fold_.emplace(FoldName(name), name);
    return by_lower_.emplace(Lower(name), name).first->second;
  }

  const Profiler& profiler_;
  std::set<std::string> wanted_;
  std::map<std::string, std::string> by_fold_;
  std::map<std::string, std::string> by_lower_;
};

/// Of the folders that a table's `path` spells out, only the innermost ones can be partitions, as in
/// `sales/year=2024/*`. They count if no file has such a column, and the definition uses it or its values differ.
class KeyFinder {
 public:
  KeyFinder(const Profiler& profiler, std::span<const Piece> files, const std::set<std::string>& columns)
      : definition_(profiler.definition) {
    std::map<std::string, std::set<std::string>> values;
    for (const Piece& file : files) {
      for (const auto& [key, value] : Spelled(file.path)) {
        values[key].insert(value);
      }
    }
    for (const auto& [key, own] : values) {
      const bool is_used = std::ranges::any_of(
          profiler.named, [&name = key](const NamedColumn& use) { return SameName(use.name, name); });
      if (!columns.contains(Lower(key)) && (is_used || own.size() > 1)) {
        counted_.insert(key);
      }
    }
  }

  [[nodiscard]] Keys Of(const std::string& path) const {
    Keys keys = duckdb::HivePartitioning::Parse(path.substr(source::FixedLength(definition_, path)));
    for (const auto& entry : Spelled(path)) {
      if (counted_.contains(entry.first)) {
        keys.insert(entry);
      }
    }
    return keys;
  }

 private:
  [[nodiscard]] Keys Spelled(const std::string& path) const {
    if (path.find('=') == std::string::npos) {
      return {};
    }
    const size_t end = source::FixedLength(definition_, path);
    size_t start = end;
    while (start != 0 && path.find('=', path.rfind('/', start - 1)) < start) {
      start = path.rfind('/', start - 1);
    }
    return duckdb::HivePartitioning::Parse(path.substr(start, end - start + 1));
  }

  const model::TableDefinition& definition_;
  std::set<std::string> counted_;
};

void RefuseMixedNames(std::span<const FileSet> sets) {
  const auto is_positional = [](const FileSet& set) { return std::ranges::all_of(set.names, IsPositional); };
  const auto old = std::ranges::find_if(sets, is_positional);
  if (const auto named = std::ranges::find_if_not(sets, is_positional); old != sets.end() && named != sets.end()) {
    throw UserError(ErrorCode::kBadSource,
                    "{} names its columns by position, and {} does not. Say which is which with the table's key "
                    "`renamed`, as in {{{}: {}}}.",
                    old->paths.front(), named->paths.front(), old->names.front(), named->names.front());
  }
}

}  // namespace

std::vector<FileSet> MakeFileSets(const Profiler& profiler, std::span<const Piece> files, TableProfile& profile,
                                  std::span<const model::TableColumn> known) {
  Namer namer(profiler, known);
  std::vector<std::vector<std::string>> names;
  std::set<std::string> columns;
  for (const FileProfile& own : profile.profiles) {
    std::ranges::transform(names.emplace_back(namer.NamesOf(own)), std::inserter(columns, columns.end()), Lower);
  }
  const KeyFinder finder(profiler, files, columns);
  std::vector<FileSet> sets;
  std::map<std::string, size_t> numbers;
  for (size_t file = 0; file < files.size(); ++file) {
    const uint32_t number = profile.profile_of_file[file];
    if (number == TableProfile::kNoRows) {
      continue;
    }
    const std::string& path = files[file].path;
    const Keys all = duckdb::HivePartitioning::Parse(path);
    const Keys own = all.empty() ? all : finder.Of(path);
    const bool spells_keys = !own.empty() && std::ranges::any_of(all, [&](const auto& entry) {
      const auto is_it = [&entry](const FileColumn& column) { return SameName(column.name, entry.first); };
      return own.contains(entry.first) ? own.at(entry.first) != entry.second
                                       : std::ranges::any_of(profile.profiles[number].columns, is_it);
    });
    const std::string identity =
        spells_keys ? fmt::format("{} {}", number, own)
                    : fmt::format("{} {} {}", number, std::views::keys(own), std::views::keys(own.empty() ? own : all));
    const auto [entry, is_new] = numbers.emplace(identity, sets.size());
    if (is_new) {
      sets.push_back({.profile = &profile.profiles[number], .names = names[number], .spells_keys = spells_keys});
    }
    FileSet& set = sets[entry->second];
    set.paths.push_back(path);
    for (const auto& [key, value] : own) {
      auto& values = set.keys[key];
      if (value != "__HIVE_DEFAULT_PARTITION__" && !SameName(value, "null")) {
        values.emplace(duckdb::HivePartitioning::Unescape(value), path);
      }
    }
  }
  RefuseMixedNames(sets);
  return sets;
}

void RefuseRenaming(const Profiler& profiler, std::span<const FileSet> sets, const std::set<std::string>& applied) {
  for (const FileSet& set : sets) {
    std::vector<std::string> names = set.names;
    std::ranges::copy(std::views::keys(set.keys), std::back_inserter(names));
    const auto unknown =
        std::ranges::find_if(names, [&applied](const std::string& name) { return !applied.contains(Lower(name)); });
    for (const NamedColumn& use : unknown == names.end() ? std::span<const NamedColumn>() : profiler.named) {
      if (use.by_model && applied.contains(Lower(use.name)) && !HasName(names, use.name)) {
        throw UserError(ErrorCode::kBadSource,
                        "{0} lacks the column '{1}', which a model reads, and has the new column '{2}'. If that is its "
                        "new name, give the table `renamed: {{{2}: {1}}}`. If it was dropped, run `kyanite apply` "
                        "again, and it is NULL in such files.",
                        set.paths.front(), use.name, *unknown);
      }
    }
  }
}

}  // namespace kyanite::sql
