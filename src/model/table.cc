#include "model/table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace kyanite::model {

std::string FileGroup::Select(bool names_files) const {
  const bool needs_path = names_files || columns.find(kFileColumn) != std::string::npos;
  return fmt::format("SELECT {}{} FROM {}({}, {}{}){}", columns, names_files ? fmt::format(", {}", kFileColumn) : "",
                     reader, FileListSql(paths), arguments, needs_path ? ", filename = " + QuoteText(kFileColumn) : "",
                     filter.empty() ? "" : " WHERE " + filter);
}

std::string Table::SelectFrom(std::span<const Piece> some, bool names_files) const {
  std::vector<std::string> parts;
  for (FileGroup group : groups) {
    std::erase_if(group.paths, [some](const std::string& path) { return FindPath(some, path) == nullptr; });
    if (!group.paths.empty()) {
      parts.push_back(group.Select(names_files));
    }
  }
  std::vector<std::string> nulls;
  std::string computed;
  for (const TableColumn& column : columns) {
    if (column.sql.empty()) {
      nulls.push_back(fmt::format("CAST(NULL AS {}) AS {}", column.type.name, QuoteName(column.name)));
    } else {
      computed += fmt::format(", {} AS {}", column.sql, QuoteName(column.name));
    }
  }
  if (parts.empty()) {
    parts.push_back(fmt::format("SELECT {}{} WHERE false", fmt::join(nulls, ", "),
                                names_files ? fmt::format(", '' AS {}", kFileColumn) : ""));
  }
  // As a balanced tree, since DuckDB limits how deep a query nests.
  while (parts.size() > 1) {
    std::vector<std::string> pairs;
    for (size_t first = 0; first < parts.size(); first += 2) {
      pairs.push_back(first + 1 < parts.size() ? fmt::format("({}) UNION ALL ({})", parts[first], parts[first + 1])
                                               : parts[first]);
    }
    parts = std::move(pairs);
  }
  return computed.empty() ? parts.front()
                          : fmt::format("SELECT *{} FROM ({}) AS {}", computed, parts.front(),
                                        QuoteName(name.substr(name.find('.') + 1)));
}

const TableColumn* Table::FindColumn(std::string_view column) const {
  const auto found = std::ranges::find_if(columns, [column](const auto& own) { return SameName(own.name, column); });
  return found == columns.end() ? nullptr : &*found;
}

std::string EscapeGlob(std::string_view path) {
  std::string escaped;
  for (const char letter : path) {
    escaped += letter == '*' || letter == '?' || letter == '[' ? fmt::format("[{}]", letter) : std::string(1, letter);
  }
  return escaped;
}

std::string FileListSql(std::span<const std::string> paths) {
  std::string list;
  for (const std::string& path : paths) {
    list += (list.empty() ? "" : ", ") + QuoteText(EscapeGlob(path));
  }
  return "[" + list + "]";
}

}  // namespace kyanite::model
