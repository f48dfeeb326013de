#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/piece.h"
#include "base/thread_pool.h"
#include "model/definition.h"

namespace kyanite::source {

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

/// Where a table's rows lie. Each kind gives them as pieces that DuckDB can read by their paths, so that builds, mixed
/// answers and freshness know nothing of the kind. Threads may share it.
class Source {
 public:
  virtual ~Source() = default;

  /// What is there now. It reads no content, and gives the same for as long as no piece changes. Throws UserError,
  /// with kNotFound if there is nothing.
  [[nodiscard]] virtual std::vector<FileStamp> Look() const = 0;
  /// The pieces of what Look has given.
  [[nodiscard]] virtual Contents Identify(std::span<const FileStamp> seen, const Inquiry& inquiry,
                                          ThreadPool& pool) const = 0;
};

/// `archived` are those of the table's paths that may name nothing.
[[nodiscard]] std::unique_ptr<Source> OpenSource(const model::TableDefinition& table,
                                                 std::vector<std::string> archived = {});

/// Of a table that nothing is known of, without reading it.
[[nodiscard]] std::vector<Piece> ListPieces(const model::TableDefinition& table);

enum class Fate : uint8_t { kSame, kChanged, kGone };
/// Of the piece at its path. It reads the piece if its stamp has changed.
[[nodiscard]] Fate FateOf(const Piece& piece);

/// Throws UserError, with kConflict, if any of the pieces may have changed since it was last seen. `reader` names the
/// work that has read them.
void RefuseChanges(std::span<const Piece> pieces, std::string_view reader = "build");
/// The same for pieces that a segment remembers, and so with the stamps that they have among a table's `present` ones.
void RefuseChanges(std::span<const Piece> pieces, std::span<const Piece> present);

}  // namespace kyanite::source
