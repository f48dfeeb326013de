#include "route/file_choice.h"

#include <algorithm>

#include "cube/dictionary.h"

namespace kyanite::route {
namespace {

bool MayPass(const DimensionFilter& filter, catalog::CodeBounds bounds) {
  return !filter.codes.FirstIn({bounds.min, bounds.max + 1}).empty();
}

bool MayHoldRows(const catalog::StoredFile& file, const catalog::StoredCopy& copy,
                 std::span<const DimensionFilter> filters) {
  return std::ranges::all_of(filters, [&](const DimensionFilter& filter) {
    return MayPass(filter, file.bounds[std::ranges::find(copy.order, filter.dimension) - copy.order.begin()]);
  });
}

/// A filter saves reading where its column is sorted for a whole row group, or lies in long runs.
double RowsToRead(const catalog::StoredFile& file, const catalog::StoredCopy& copy,
                  std::span<const DimensionFilter> filters) {
  constexpr double kRowGroup = cube::Dictionary::kMaxSmallSize;
  constexpr double kLongRun = 16;
  auto rows = static_cast<double>(file.rows);
  double stretch = rows;  // In which the columns so far are constant.
  bool sorted = true;
  for (size_t column = 0; column < copy.order.size(); ++column) {
    const auto [min, max] = file.bounds[column];
    const double codes = max - min + 1;
    const DimensionFilter* filter = FindFilter(filters, copy.order[column]);
    const double passing = filter == nullptr ? codes : filter->codes.CountIn({min, max + 1});
    stretch /= codes;
    rows *= sorted || stretch >= kLongRun ? passing / codes : 1;
    sorted = sorted && (passing <= 1 || stretch >= kRowGroup);
  }
  return rows;
}

}  // namespace

const DimensionFilter* FindFilter(std::span<const DimensionFilter> filters, DimensionId dimension) {
  const auto found = std::ranges::find(filters, dimension, &DimensionFilter::dimension);
  return found == filters.end() ? nullptr : &*found;
}

void ChooseParts(const catalog::Manifest& manifest, const catalog::StoredIndex& index,
                 std::span<const DimensionFilter> filters, std::vector<uint32_t>& parts) {
  std::erase_if(parts, [&](uint32_t part) {
    return index.RowsOf(part) == 0 || !std::ranges::all_of(filters, [&](const DimensionFilter& filter) {
             return MayPass(filter, manifest.part_bounds[Position(filter.dimension)][part]);
           });
  });
}

FileChoice ChooseFiles(const catalog::StoredIndex& index, std::span<const DimensionFilter> filters,
                       const std::optional<std::vector<uint64_t>>& shard_hashes) {
  FileChoice best;
  double best_rows = 0;
  for (const catalog::StoredCopy& copy : index.copies) {
    std::vector<bool> wanted_shards(copy.shards, !copy.shard_by || !shard_hashes);
    for (size_t value = 0; shard_hashes && value < shard_hashes->size(); ++value) {
      wanted_shards[(*shard_hashes)[value] % copy.shards] = true;
    }
    FileChoice choice{.copy = &copy};
    double rows = 0;
    for (const catalog::StoredFile& file : copy.files) {
      if (wanted_shards[file.shard] && MayHoldRows(file, copy, filters)) {
        choice.files.push_back(&file);
        rows += index.copies.size() > 1 ? RowsToRead(file, copy, filters) : 0;
      }
    }
    if (best.copy == nullptr || rows < best_rows) {
      best = std::move(choice);
      best_rows = rows;
    }
  }
  return best;
}

}  // namespace kyanite::route
