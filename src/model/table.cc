#include "model/table.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"

namespace kyanite::model {
namespace {

/// Quotes within quotes would double with each view over a view.
std::string DollarQuoted(const std::string& text) {
  return fmt::format("$k{0}${1}$k{0}$", StableDigest(text), text);
}

/// Of a view's input: those that give `some` of the view's.
std::vector<Piece> PiecesFor(const ViewInput& input, std::span<const Piece> some) {
  std::vector<Piece> pieces;
  std::ranges::copy_if(input.table->files, std::back_inserter(pieces),
                       [&](const Piece& piece) { return !input.is_split || FindPath(some, piece.path) != nullptr; });
  return pieces;
}

std::string ViewSelect(const Table& view, std::span<const Piece> some, bool names_files) {
  std::string arguments = DollarQuoted(view.sql);
  for (const ViewInput& input : view.inputs) {
    arguments += fmt::format(", {}, {}", QuoteText(input.table->name),
                             DollarQuoted(input.is_split ? input.table->SelectFrom(PiecesFor(input, some), names_files)
                                                         : input.table->select));
  }
  const bool adds_path = names_files && std::ranges::none_of(view.inputs, &ViewInput::is_split);
  return fmt::format("SELECT *{} FROM {}({})",
                     adds_path ? fmt::format(", {} AS {}", QuoteText(some.front().path), kFileColumn) : "",
                     kViewFunction, arguments);
}

}  // namespace

std::string FileGroup::Select(bool names_files) const {
  const bool needs_path =
      names_files || columns.find(kFileColumn) != std::string::npos || filter.find(kFileColumn) != std::string::npos;
  return fmt::format("SELECT {}{} FROM {}({}, {}{}){}", columns, names_files ? fmt::format(", {}", kFileColumn) : "",
                     reader, FileListSql(paths), arguments, needs_path ? ", filename = " + QuoteText(kFileColumn) : "",
                     filter.empty() ? "" : " WHERE " + filter);
}

std::string Table::SelectFrom(std::span<const Piece> some, bool names_files) const {
  std::vector<std::string> parts;
  if (!sql.empty() && !some.empty()) {
    parts.push_back(ViewSelect(*this, some, names_files));
  }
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

std::vector<Piece> Table::FilesBehind(std::span<const Piece> some) const {
  std::vector<Piece> pieces;
  for (const Piece& piece : sql.empty() ? some : std::span<const Piece>()) {
    const auto same = std::ranges::lower_bound(files, piece);  // It has the newest stamp.
    pieces.push_back(same != files.end() && *same == piece ? *same : piece);
  }
  for (const ViewInput& input : inputs) {
    std::ranges::move(input.table->FilesBehind(PiecesFor(input, some)), std::back_inserter(pieces));
  }
  return pieces;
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
