#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "catalog/segment.h"

namespace kyanite::catalog {

/// The stored form of a pack's segments, in which what they have in common stands once. The schema and the lookups are
/// named by their ids.
struct PackHead {
  /// What the segments of one build mostly share.
  struct Origin {
    std::string built_at;
    bool frozen = false;
    uint64_t job = 0;
    std::string lookups;
    std::vector<uint64_t> unmatched_rows;
    std::map<model::Day, uint64_t> folded_periods;

    auto operator<=>(const Origin&) const = default;
  };

  struct Member {
    model::DayRange range;
    uint32_t level = 0;
    uint32_t part = 0;
    uint32_t origin = 0;  ///< A position in `origins`.
    uint64_t fact_rows = 0;
    std::vector<uint32_t> fact_files;  ///< Positions in `pieces`.
  };

  PackSummary summary;
  std::string schema;
  std::vector<Piece> pieces;
  std::vector<Origin> origins;
  std::vector<Member> members;

  /// The segments have one pack.
  [[nodiscard]] static PackHead Of(std::span<const SegmentPointer> segments, std::string schema,
                                   const std::function<std::string(const LookupsPointer&)>& id_of);

  [[nodiscard]] std::vector<SegmentPointer> Segments(
      const PackPointer& pack, const std::function<LookupsPointer(const std::string&)>& lookups_of) const;
};

}  // namespace kyanite::catalog
