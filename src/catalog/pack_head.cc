#include "catalog/pack_head.h"

#include <algorithm>

namespace kyanite::catalog {
namespace {

template <typename T>
uint32_t NumberOf(const T& value, std::map<T, uint32_t>& numbers, std::vector<T>& all) {
  const auto [entry, is_new] = numbers.try_emplace(value, all.size());
  if (is_new) {
    all.push_back(value);
  }
  return entry->second;
}

}  // namespace

PackHead PackHead::Of(std::span<const SegmentPointer> segments, std::string schema,
                      const std::function<std::string(const LookupsPointer&)>& id_of) {
  PackHead head{segments.front()->pack->summary(), std::move(schema)};
  std::map<Piece, uint32_t> pieces;
  std::map<Origin, uint32_t> origins;
  for (const SegmentPointer& segment : segments) {
    const Origin origin{segment->built_at,       segment->frozen,         segment->job,
                        id_of(segment->lookups), segment->unmatched_rows, segment->folded_periods};
    Member& member = head.members.emplace_back(segment->range, segment->level, segment->part,
                                               NumberOf(origin, origins, head.origins), segment->fact_rows);
    for (const Piece& piece : segment->fact_files) {
      member.fact_files.push_back(NumberOf(piece, pieces, head.pieces));
    }
  }
  return head;
}

std::vector<SegmentPointer> PackHead::Segments(
    const PackPointer& pack, const std::function<LookupsPointer(const std::string&)>& lookups_of) const {
  std::vector<LookupsPointer> lookups(origins.size());
  std::ranges::transform(origins, lookups.begin(), lookups_of, &Origin::lookups);
  std::vector<SegmentPointer> segments;
  segments.reserve(members.size());
  for (const Member& member : members) {
    const Origin& origin = origins.at(member.origin);
    SegmentRows rows{member.range, {}, member.fact_rows, origin.unmatched_rows, origin.folded_periods};
    for (const uint32_t piece : member.fact_files) {
      rows.fact_files.push_back(pieces.at(piece));
    }
    segments.push_back(std::make_shared<Segment>(std::move(rows), origin.built_at, origin.frozen, origin.job,
                                                 member.level, lookups[member.origin], pack, member.part));
  }
  return segments;
}

}  // namespace kyanite::catalog
