#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/piece.h"
#include "base/thread_pool.h"
#include "catalog/project.h"

namespace kyanite::source {

struct Layout;

/// How much is doubted of what has changed. Each step is for when the pieces of the one before cannot be read.
enum class Doubt : uint8_t {
  kNone,
  kUnfinished,  ///< What is new, recent and cut short is still being written.
  kAppended,    ///< The same, and what has grown is read whole.
};

struct Inquiry {
  std::span<const Piece> stored;  ///< As the catalog has them.
  std::span<const Piece> latest;  ///< As they were last found, if that was later.
  /// Whether versions have to follow the content, as those of pieces that are built must. Otherwise content is read
  /// only where it may be that of a stored piece.
  bool is_thorough = false;
  Doubt doubt = Doubt::kNone;
  std::set<std::string> readable;  ///< Files that look cut short, and are whole enough to be read.
};

/// A table at one moment.
struct Contents {
  std::vector<Piece> pieces;
  std::vector<std::string> unfinished;  ///< What is still being written, and so is not yet part of the table.
};

/// What a source has at one moment: either files, or a list that a log or a catalog keeps.
struct Sight {
  std::vector<FileStamp> files;
  std::string state;  ///< Names the list, and starts with the kind of source. Empty for files.
  /// Reads the list. `known` is an earlier description of the table, or null.
  std::function<Layout(const model::Table* known)> read;

  bool operator==(const Sight& other) const { return files == other.files && state == other.state; }
};

/// Where a table's rows lie. Each kind gives them as pieces that DuckDB can read by their paths, so that builds, mixed
/// answers and freshness know nothing of the kind. Threads may share it.
class Source {
 public:
  virtual ~Source() = default;

  /// What is there now. It reads no rows, and gives the same for as long as no piece changes. Throws UserError: with
  /// kNotFound if there is nothing, and with kBusy if a catalog does not answer.
  [[nodiscard]] virtual Sight Look() const = 0;
  /// The pieces of the files that Look has given.
  [[nodiscard]] virtual Contents Identify(std::span<const FileStamp> /*seen*/, const Inquiry& /*inquiry*/,
                                          ThreadPool& /*pool*/) const {
    return {};
  }
};

enum class SourceKind : uint8_t { kFiles, kLake, kHive, kDatabase, kTopic, kView };
inline constexpr std::array<std::string_view, 6> kSourceKindWords = {"files",    "lake",  "hive",
                                                                     "database", "topic", "view"};

/// Goes by its definition and its description.
[[nodiscard]] SourceKind KindOf(const catalog::ProjectTable& table);

struct SourceOptions {
  std::filesystem::path data_root;    ///< Where copies lie.
  std::vector<std::string> archived;  ///< Those of the table's paths that may name nothing.
  bool is_applied = false;            ///< Its folder is looked at for a lake table, whatever it was before.
};

/// Of any table but a view.
[[nodiscard]] std::unique_ptr<Source> OpenSource(const catalog::ProjectTable& table, SourceOptions options);

/// Of plain files that nothing is known of, without reading it.
[[nodiscard]] std::vector<Piece> ListPieces(const model::TableDefinition& table);

enum class Fate : uint8_t { kSame, kChanged, kGone };
/// Of the piece at its path. It reads the piece if its stamp has changed.
[[nodiscard]] Fate FateOf(const Piece& piece);

/// Throws UserError, with kConflict, if any of the pieces may have changed since it was last seen. `reader` names the
/// work that has read them.
void RefuseChanges(std::span<const Piece> pieces, std::string_view reader = "build");

}  // namespace kyanite::source
