#include "catalog/relocation.h"

#include <algorithm>
#include <utility>

#include "base/names.h"
#include "base/text.h"

namespace kyanite::catalog {
namespace {

namespace fs = std::filesystem;

/// Without links, dots or a slash at the end.
fs::path Plain(const fs::path& folder) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(AbsolutePath(folder), error);
  return ((error ? fs::path(AbsolutePath(folder)) : real) / "").parent_path();
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// The file, or the innermost folder, that a path spells out.
std::string FixedPart(const std::string& folder, const std::string& relative) {
  const size_t glob = relative.find_first_of("*?[");
  const std::string fixed =
      PathFrom(folder, relative.substr(0, glob == std::string::npos ? glob : relative.rfind('/', glob) + 1));
  return fixed.substr(0, fixed.find_last_not_of('/') + 1);
}

bool LiesIn(std::string_view path, const std::string& fixed) {
  return path.starts_with(fixed) && (path.size() == fixed.size() || path[fixed.size()] == '/');
}

/// Pairs of a former place and the present one.
using Moves = std::vector<std::pair<std::string, std::string>>;

Moves MovesOf(const ProjectTable& table) {
  Moves moves;
  const Anchor anchor = table.anchor.value_or(Anchor());
  for (size_t path = 0; !anchor.former_folders.empty() && path < anchor.paths.size(); ++path) {
    const std::string now =
        FixedPart(anchor.folder, anchor.paths[path].empty() ? table.definition.paths[path].text : anchor.paths[path]);
    moves.emplace(moves.begin(), now, now);  // What lies in a present place stays.
    for (const std::string& former :
         anchor.paths[path].empty() ? std::span<const std::string>() : anchor.former_folders) {
      moves.emplace_back(FixedPart(former, anchor.paths[path]), now);
    }
  }
  return moves;
}

bool Follow(const Moves& moves, Piece& piece) {
  for (const auto& [from, to] : moves) {
    if (LiesIn(FileOf(piece.path), from)) {
      piece.path.replace(0, from.size(), to);
      return from != to;
    }
  }
  return false;
}

}  // namespace

std::optional<Anchor> AnchorOf(const model::TableDefinition& table, const fs::path& folder, const std::string& file,
                               const fs::path& home, const ProjectTable* before) {
  const std::optional<Anchor> old = before != nullptr ? before->anchor : std::nullopt;
  if (std::ranges::all_of(table.relative_paths, &std::string::empty)) {
    // An edit of the stored text, which has absolute paths, leaves them as they were meant.
    return old && std::ranges::equal(table.paths, before->definition.paths, {}, &model::Located::text,
                                     &model::Located::text)
               ? old
               : std::nullopt;
  }
  Anchor anchor{Plain(home), (fs::path(PathFrom(folder, ".")) / "").parent_path(), fs::path(file).filename(),
                table.relative_paths};
  if (old && Plain(old->folder) == Plain(folder)) {
    anchor.former_folders = old->former_folders;
  }
  return anchor;
}

void FollowHome(ProjectTable& table, const fs::path& home) {
  if (!table.anchor || home.empty()) {
    return;
  }
  Anchor& anchor = *table.anchor;
  const fs::path now = Plain(home);
  if (now == anchor.home || now.filename() != fs::path(anchor.home).filename()) {
    return;
  }
  const fs::path folder = Plain(now / Plain(anchor.folder).lexically_relative(anchor.home));
  const auto is_there = [&folder](const std::string& path) { return !path.empty() && Exists(FixedPart(folder, path)); };
  const bool is_project =
      Exists(Exists(anchor.folder) ? folder / anchor.file : folder) || std::ranges::any_of(anchor.paths, is_there);
  if (folder == Plain(anchor.folder) || !is_project) {
    return;
  }
  std::erase(anchor.former_folders, folder.native());
  anchor.former_folders.push_back(std::exchange(anchor.folder, folder));
  anchor.home = now;
  for (size_t path = 0; path < anchor.paths.size(); ++path) {
    if (!anchor.paths[path].empty()) {
      table.definition.paths[path].text = PathFrom(folder, anchor.paths[path]);
    }
  }
}

std::vector<Piece> FollowedPieces(const ProjectTable& table) {
  const Moves moves = MovesOf(table);
  std::vector<Piece> pieces = table.table && !moves.empty() ? table.table->files : std::vector<Piece>();
  std::ranges::for_each(pieces, [&moves](Piece& piece) { Follow(moves, piece); });
  std::ranges::sort(pieces);
  return pieces;
}

bool FollowTables(ProjectModel& model, const Snapshot& project) {
  std::map<std::string, Moves> moves;
  for (const std::string& key : TableKeys(model.definition)) {
    if (const auto table = project.tables.find(key); table != project.tables.end()) {
      if (Moves own = MovesOf(*table->second); !own.empty()) {
        moves[key] = std::move(own);
      }
    }
  }
  return !moves.empty() && RenamePieces(model, [&moves](const std::string& table, Piece& piece) {
    return Follow(moves[Lower(table)], piece);
  });
}

}  // namespace kyanite::catalog
