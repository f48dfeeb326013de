#include "source/source.h"

#include <algorithm>

#include "base/error.h"
#include "source/files/file_source.h"
#include "source/files/file_version.h"
#include "storage/files.h"

namespace kyanite::source {

std::unique_ptr<Source> OpenSource(const model::TableDefinition& table, std::vector<std::string> archived) {
  return std::make_unique<FileSource>(table, std::move(archived));
}

std::vector<Piece> ListPieces(const model::TableDefinition& table) {
  const std::unique_ptr<Source> source = OpenSource(table);
  ThreadPool alone(1);
  return source->Identify(source->Look(), {}, alone).pieces;
}

Fate FateOf(const Piece& piece) {
  const std::optional<FileStamp> now = storage::StampOf(std::string(FileOf(piece.path)));
  ThreadPool alone(1);
  return !now ? Fate::kGone : WasSeenAs(piece, *now) || Holds(*now, piece, alone) ? Fate::kSame : Fate::kChanged;
}

void RefuseChanges(std::span<const Piece> pieces, std::string_view reader) {
  for (const Piece& piece : pieces) {
    const std::string file(FileOf(piece.path));
    const std::optional<FileStamp> now = storage::StampOf(file);
    // Rows that are appended meanwhile lie beyond a range.
    const bool is_same = now && (WasSeenAs(piece, *now) || (RangeOf(piece.path) && FateOf(piece) == Fate::kSame));
    if (!is_same) {
      throw UserError(ErrorCode::kConflict, "The source changed during the {}: {} {}. {} again.", reader, file,
                      now ? "has changed" : "is gone", reader == "build" ? "Build" : "Ask");
    }
  }
}

void RefuseChanges(std::span<const Piece> pieces, std::span<const Piece> present) {
  for (const Piece& piece : pieces) {
    const auto same = std::ranges::lower_bound(present, piece);
    RefuseChanges({same != present.end() && *same == piece ? &*same : &piece, 1});
  }
}

}  // namespace kyanite::source
