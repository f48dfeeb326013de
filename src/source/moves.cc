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

void FollowPaths(catalog::ProjectModel& model, const FileLister& files) {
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
  if (moves.empty()) {
    return;
  }
  catalog::RenamePieces(model, [&moves](const std::string& table, Piece& piece) {
    const Moves& own = moves[Lower(table)];
    const auto found = own.find(piece);
    if (found != own.end()) {
      piece = *found->second;
    }
    return found != own.end();
  });
}

/// Where a model has a piece's rows.
struct Holding {
  Piece piece;
  std::set<size_t> segments;
  std::set<model::Day> periods;
};

/// By version, the pieces that are built whole into segments which can be built again. Those of other segments are
/// known again by their rows (cubing/archive.h).
std::map<uint64_t, Holding> FindHoldings(const catalog::ProjectModel& model) {
  std::map<uint64_t, Holding> holdings;
  for (const catalog::FilePeriods& file : model.ledger->files) {
    holdings[file.piece.version] = {file.piece, {}, {file.periods.begin(), file.periods.end()}};
  }
  for (size_t number = 0; number < model.segments.size(); ++number) {
    for (const Piece& piece : model.segments[number]->fact_files) {
      if (!model.definition.partition || holdings.contains(piece.version)) {
        holdings.try_emplace(piece.version, piece).first->second.segments.insert(number);
      }
    }
  }
  const bool keeps_values =
      std::ranges::count(model.definition.joins, model::OnChange::kKeep, &model::JoinDefinition::on_change) != 0;
  std::erase_if(holdings, [&](const auto& entry) {
    const Holding& own = entry.second;
    const auto is_built = [&](model::Day period) { return IsFedBy(StackAt(model.segments, period), own.piece); };
    const auto is_frozen = [&model](size_t segment) { return model.segments[segment]->frozen; };
    return keeps_values || !std::ranges::all_of(own.periods, is_built) || std::ranges::any_of(own.segments, is_frozen);
  });
  return holdings;
}

/// Has `change` edit the sorted pieces of a copy of the segment.
template <typename Change>
void EditFiles(catalog::SegmentPointer& segment, Change change) {
  auto edited = std::make_shared<catalog::Segment>(*segment);
  change(edited->fact_files);
  std::ranges::sort(edited->fact_files);
  segment = std::move(edited);
}

std::vector<Piece> FollowRewrites(catalog::ProjectModel& model, std::span<const Piece> present,
                                  std::span<const Rewrite> rewrites) {
  std::map<uint64_t, Holding> holdings = FindHoldings(model);
  std::map<uint64_t, const Piece*> by_version;
  std::ranges::for_each(present, [&by_version](const Piece& piece) { by_version[piece.version] = &piece; });
  std::set<uint64_t> known;
  std::ranges::for_each(model.ledger->files, [&known](const auto& file) { known.insert(file.piece.version); });
  for (const catalog::SegmentPointer& segment : model.segments) {
    std::ranges::for_each(segment->fact_files, [&known](const Piece& piece) { known.insert(piece.version); });
  }
  std::set<uint64_t> replaced;
  std::set<uint64_t> made;
  std::set<size_t> touched;
  for (const Rewrite& rewrite : rewrites) {
    // A table that was rolled back has the earlier pieces again.
    const auto is_lost = [&](uint64_t version) { return holdings.contains(version) && !by_version.contains(version); };
    const auto is_known = [&known](uint64_t version) { return known.contains(version); };
    if (rewrite.after.empty() || rewrite.before.empty() || !std::ranges::all_of(rewrite.before, is_lost) ||
        std::ranges::any_of(rewrite.after, is_known)) {
      continue;
    }
    Holding all{holdings.at(rewrite.before.front()).piece};
    for (const uint64_t version : rewrite.before) {
      all.segments.merge(holdings[version].segments);
      all.periods.merge(holdings[version].periods);
      holdings.erase(version);
      made.erase(version);
      replaced.insert(version);
    }
    touched.insert(all.segments.begin(), all.segments.end());
    for (const uint64_t version : rewrite.after) {
      Holding& own = holdings[version] = all;
      own.piece.version = version;  // Unless the table still has it, its segments are then stale.
      own.piece = by_version.contains(version) ? *by_version.at(version) : own.piece;
      made.insert(version);
      known.insert(version);
    }
  }
  if (replaced.empty()) {
    return {};
  }
  const auto is_replaced = [&replaced](const Piece& piece) { return replaced.contains(piece.version); };
  auto ledger = std::make_shared<catalog::Ledger>(*model.ledger);
  std::erase_if(ledger->files, [&](const catalog::FilePeriods& file) { return is_replaced(file.piece); });
  std::map<size_t, std::vector<Piece>> gains;
  std::vector<Piece> followed;
  for (const uint64_t version : made) {
    const Holding& own = holdings.at(version);
    std::ranges::for_each(own.segments, [&](size_t segment) { gains[segment].push_back(own.piece); });
    if (model.definition.partition) {
      ledger->files.push_back({own.piece, {own.periods.begin(), own.periods.end()}});
    }
    if (by_version.contains(version)) {
      followed.push_back(own.piece);
    }
  }
  for (const size_t segment : touched) {
    EditFiles(model.segments[segment], [&](std::vector<Piece>& files) {
      std::erase_if(files, is_replaced);
      std::ranges::copy(gains[segment], std::back_inserter(files));
    });
  }
  std::ranges::sort(ledger->files, {}, &catalog::FilePeriods::piece);
  model.ledger = std::move(ledger);
  std::ranges::sort(followed);
  return followed;
}

}  // namespace

std::vector<Piece> FollowMoves(catalog::ProjectModel& model, const FileLister& files,
                               std::span<const Rewrite> rewrites) {
  FollowPaths(model, files);
  return rewrites.empty() ? std::vector<Piece>() : FollowRewrites(model, files(model.definition.fact.text), rewrites);
}

void NarrowPeriods(catalog::ProjectModel& model, std::span<const catalog::FilePeriods> found) {
  const auto find = [found](const Piece& piece) {
    const auto same = std::ranges::lower_bound(found, piece, {}, &catalog::FilePeriods::piece);
    return same != found.end() && same->piece == piece ? &*same : nullptr;
  };
  for (catalog::SegmentPointer& segment : model.segments) {
    const auto is_outside = [&find, range = segment->range](const Piece& piece) {
      const catalog::FilePeriods* own = find(piece);
      return own != nullptr &&
             std::ranges::none_of(own->periods, [range](model::Day day) { return range.Contains(day); });
    };
    if (std::ranges::any_of(segment->fact_files, is_outside)) {
      EditFiles(segment, [&is_outside](std::vector<Piece>& files) { std::erase_if(files, is_outside); });
    }
  }
  auto ledger = std::make_shared<catalog::Ledger>(*model.ledger);
  for (catalog::FilePeriods& file : ledger->files) {
    if (const catalog::FilePeriods* own = find(file.piece)) {
      file.periods = own->periods;
    }
  }
  model.ledger = std::move(ledger);
}

}  // namespace kyanite::source
