#include "source/moves.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "base/text.h"

namespace kyanite::source {
namespace {

using Moves = std::map<Piece, const Piece*>;

/// `known` are all that the model has of one table. A piece that it knows under both names is a copy, and no move.
Moves MatchMoves(const std::vector<const Piece*>& known, std::span<const Piece> present) {
  std::set<Piece> lost;
  std::vector<bool> is_known(present.size());
  const Piece* last = nullptr;
  for (const Piece* piece : known) {
    if (last != nullptr && *last == *piece) {
      continue;
    }
    last = piece;
    if (const auto found = std::ranges::lower_bound(present, *piece); found != present.end() && *found == *piece) {
      is_known[found - present.begin()] = true;
    } else {
      lost.insert(*piece);
    }
  }
  std::multimap<std::pair<uint64_t, uint64_t>, const Piece*> newcomers;
  for (size_t number = 0; !lost.empty() && number < present.size(); ++number) {
    if (!is_known[number]) {
      newcomers.emplace(std::pair(present[number].size, present[number].version), &present[number]);
    }
  }
  Moves moves;
  for (const Piece& piece : lost) {
    if (const auto [same, end] = newcomers.equal_range({piece.size, piece.version}); same != end) {
      moves.emplace(piece, same->second);
      newcomers.erase(same);
    }
  }
  return moves;
}

}  // namespace

bool FollowMoves(catalog::ProjectModel& model, const FileLister& files) {
  std::map<std::string, std::vector<const Piece*>> known;  // By table.
  const auto add = [](std::span<const Piece> pieces, std::vector<const Piece*>& all) {
    std::ranges::transform(pieces, std::back_inserter(all), [](const Piece& piece) { return &piece; });
  };
  std::vector<const Piece*>& facts = known[Lower(model.definition.fact.text)];
  std::unordered_set<const catalog::Lookups*> seen;
  for (const catalog::SegmentPointer& segment : model.segments) {
    add(segment->fact_files, facts);
    if (seen.insert(segment->lookups.get()).second) {
      for (const catalog::LookupVersion& lookup : segment->lookups->versions) {
        add(lookup.files, known[Lower(lookup.table)]);
      }
    }
  }
  std::ranges::transform(model.ledger->files, std::back_inserter(facts),
                         [](const catalog::FilePeriods& file) { return &file.piece; });
  std::map<std::string, Moves> moves;
  for (const auto& [table, pieces] : known) {
    if (Moves own = MatchMoves(pieces, files(table)); !own.empty()) {
      moves[table] = std::move(own);
    }
  }
  return !moves.empty() && catalog::RenamePieces(model, [&moves](const std::string& table, Piece& piece) {
    const Moves& own = moves[Lower(table)];
    const auto found = own.find(piece);
    if (found != own.end()) {
      piece = *found->second;
    }
    return found != own.end();
  });
}

}  // namespace kyanite::source
