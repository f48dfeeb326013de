#include "source/files/file_source.h"

#include <algorithm>
#include <unordered_map>

#include "base/names.h"
#include "source/files/file_ends.h"
#include "source/files/file_listing.h"
#include "source/files/file_version.h"

namespace kyanite::source {
namespace {

/// Beyond these a file is one piece again, and is built again.
constexpr size_t kMaxPiecesOfFile = 10'000;

/// Those of one file, in the order of its bytes.
using Pieces = std::vector<Piece>;
using KnownPieces = std::span<const Piece>;

uint64_t EndOf(const Piece& piece) {
  return RangeOf(piece.path).value_or(ByteRange{.end = piece.size}).end;
}

std::unordered_map<std::string_view, KnownPieces> ByFile(std::span<const Piece> pieces) {
  std::unordered_map<std::string_view, KnownPieces> files;
  files.reserve(pieces.size());
  for (auto first = pieces.begin(); first != pieces.end();) {
    const std::string_view file = FileOf(first->path);
    const auto end =
        std::find_if(first + 1, pieces.end(), [file](const Piece& one) { return FileOf(one.path) != file; });
    files[file] = {first, end};
    first = end;
  }
  return files;
}

/// The same pieces, as found in this file now.
Pieces SeenIn(const FileStamp& file, KnownPieces known) {
  Pieces pieces(known.begin(), known.end());
  for (Piece& piece : pieces) {
    const bool is_whole = pieces.size() == 1 && piece.size == file.size;
    piece.path =
        is_whole ? file.path : RangePath(file.path, RangeOf(piece.path).value_or(ByteRange{.end = piece.size}));
    piece.modified_ns = file.modified_ns;
    piece.identity = file.identity;
  }
  return pieces;
}

bool IsAsSeen(KnownPieces known, const FileStamp& file) {
  return !known.empty() && WasSeenAs(known.back(), file) && EndOf(known.back()) == file.size;
}

class Identifier {
 public:
  Identifier(const model::TableDefinition& table, const Inquiry& inquiry, ThreadPool& pool)
      : table_(table),
        inquiry_(inquiry),
        pool_(pool),
        stored_(ByFile(inquiry.stored)),
        latest_(ByFile(inquiry.latest)) {}

  Contents Identify(std::span<const FileStamp> seen) && {
    Contents contents;
    contents.pieces.reserve(seen.size());
    std::vector<const FileStamp*> changed;
    for (const FileStamp& file : seen) {
      if (const KnownPieces known = FindAsSeen(file); known.empty()) {
        changed.push_back(&file);
      } else {
        std::ranges::move(SeenIn(file, known), std::back_inserter(contents.pieces));
      }
    }
    for (const auto& [path, known] : changed.empty() ? decltype(stored_)() : stored_) {
      by_size_.emplace(EndOf(known.back()), known);
      by_identity_.emplace(known.back().identity, known);
    }
    std::vector<Pieces> found(changed.size());
    pool_.ParallelFor(changed.size(), [&](size_t file, size_t /*worker*/) { found[file] = Examine(*changed[file]); });
    for (size_t file = 0; file < changed.size(); ++file) {
      if (found[file].empty() || EndOf(found[file].back()) != changed[file]->size) {
        contents.unfinished.push_back(changed[file]->path);
      }
      std::ranges::move(found[file], std::back_inserter(contents.pieces));
    }
    if (!std::ranges::is_sorted(contents.pieces)) {
      std::ranges::sort(contents.pieces);
    }
    return contents;
  }

 private:
  [[nodiscard]] KnownPieces Stored(const FileStamp& file) const {
    const auto found = stored_.find(file.path);
    return found == stored_.end() ? KnownPieces() : found->second;
  }

  /// Whether the pieces will do for the file, whose stamp is theirs.
  [[nodiscard]] bool Serve(KnownPieces known, const FileStamp& file) const {
    return IsAsSeen(known, file) && (!inquiry_.is_thorough || known.front().version != StampVersion(file)) &&
           (inquiry_.doubt != Doubt::kAppended || known.size() <= 1 || IsAsSeen(Stored(file), file));
  }

  [[nodiscard]] KnownPieces FindAsSeen(const FileStamp& file) const {
    if (const KnownPieces stored = Stored(file); Serve(stored, file)) {
      return stored;
    }
    const auto latest = latest_.find(file.path);
    return latest != latest_.end() && Serve(latest->second, file) ? latest->second : KnownPieces();
  }

  [[nodiscard]] bool IsUnfinished(const FileStamp& file) const {
    const std::optional<model::SourceFormat> format = table_.format ? table_.format : FormatByExtension(file.path);
    return inquiry_.doubt != Doubt::kNone && !inquiry_.stored.empty() && !IsRemote(file.path) && format &&
           !inquiry_.readable.contains(file.path) && IsRecent(file) && IsCutShort(file, *format);
  }

  /// None, or too few for its size, if the file is still being written.
  [[nodiscard]] Pieces Examine(const FileStamp& file) const {
    const KnownPieces stored = Stored(file);
    if (const KnownPieces moved = FindMoved(file); !moved.empty()) {
      return SeenIn(file, moved);
    }
    if ((stored.empty() || EndOf(stored.back()) == 0) && IsUnfinished(file)) {
      return {};
    }
    if (Pieces pieces = Continue(stored, file); !pieces.empty()) {
      return pieces;
    }
    const std::optional<uint64_t> version = inquiry_.is_thorough || IsRemote(file.path) || by_size_.contains(file.size)
                                                ? ContentVersion(file, std::nullopt, pool_)
                                                : std::nullopt;
    return {{file.path, file.size, version.value_or(StampVersion(file)), file.modified_ns, file.identity}};
  }

  /// The pieces that the file had under another name. A file of one piece is also known again by its version.
  [[nodiscard]] KnownPieces FindMoved(const FileStamp& file) const {
    const auto may_be = [&file](KnownPieces known) {
      return FileOf(known.front().path) != file.path && MeansTheSame(FileOf(known.front().path), file.path);
    };
    if (const auto same = by_identity_.find(file.identity);
        file.identity != 0 && same != by_identity_.end() && IsAsSeen(same->second, file) && may_be(same->second)) {
      return same->second;
    }
    for (auto [alike, end] = by_size_.equal_range(file.size); alike != end && !IsRemote(file.path); ++alike) {
      if (const KnownPieces known = alike->second;
          known.size() > 1 && may_be(known) && CountHeld(known, file) == known.size()) {
        return known;
      }
    }
    return {};
  }

  /// How many of the pieces the file starts with.
  [[nodiscard]] size_t CountHeld(KnownPieces known, const FileStamp& file) const {
    return std::ranges::find_if_not(known,
                                    [&](const Piece& piece) {
                                      return EndOf(piece) <= file.size &&
                                             ContentVersion(file,
                                                            RangeOf(piece.path).value_or(ByteRange{.end = piece.size}),
                                                            pool_) == piece.version;
                                    }) -
           known.begin();
  }

  /// The stored pieces that the file still starts with, and one for the lines after them. None if it is one new piece.
  [[nodiscard]] Pieces Continue(KnownPieces stored, const FileStamp& file) const {
    if (stored.empty() || IsRemote(file.path) || (stored.size() == 1 && stored.front().size >= file.size) ||
        (stored.size() == 1 && stored.front().header_lines == Piece::kClosed)) {
      return {};
    }
    const KnownPieces held = stored.first(CountHeld(stored, file));
    const uint64_t start = held.empty() ? 0 : EndOf(held.back());
    if (start == file.size) {
      return SeenIn(file, held);
    }
    const int32_t lines = stored.front().header_lines;
    const std::optional<uint64_t> header = lines == Piece::kClosed ? std::nullopt : BytesOfLines(file, lines);
    if (start == 0 || !header || *header > start || EndOfLastLine(file, start) != start ||
        inquiry_.doubt == Doubt::kAppended || held.size() == kMaxPiecesOfFile) {
      return {};
    }
    const ByteRange range{*header, start, IsUnfinished(file) ? EndOfLastLine(file, file.size) : file.size};
    Pieces pieces(held.begin(), held.end());
    if (range.end > start) {
      const std::optional<uint64_t> version = ContentVersion(file, range, pool_);
      if (!version) {
        return {};
      }
      pieces.push_back({RangePath(file.path, range), *header + range.end - start, *version});
    }
    return SeenIn(file, pieces);
  }

  const model::TableDefinition& table_;
  const Inquiry& inquiry_;
  ThreadPool& pool_;
  std::unordered_map<std::string_view, KnownPieces> stored_;
  std::unordered_map<std::string_view, KnownPieces> latest_;
  std::unordered_multimap<uint64_t, KnownPieces> by_size_;  // These two are of the stored files.
  std::unordered_map<uint64_t, KnownPieces> by_identity_;
};

}  // namespace

Sight FileSource::Look() const {
  return {ListFiles(table_, archived_)};
}

Contents FileSource::Identify(std::span<const FileStamp> seen, const Inquiry& inquiry, ThreadPool& pool) const {
  return Identifier(table_, inquiry, pool).Identify(seen);
}

}  // namespace kyanite::source
