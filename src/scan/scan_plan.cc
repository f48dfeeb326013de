#include "scan/scan_plan.h"

#include <algorithm>

#include "cube/shard.h"

namespace kyanite::scan {

uint64_t ScanPart::RowsToRead() const {
  uint64_t total = 0;
  for (const catalog::StoredFile* file : files.files) {
    for (const uint32_t part : segments) {
      const auto [first, end] = file->RowsOf(part);
      total += end - first;
    }
  }
  return total;
}

const DerivedDimension* ScanGroup::FindDerived(DimensionId id) const {
  const size_t stored = parts.front().reader->segment().schema().dimensions.size();
  return Position(id) < stored ? nullptr : &derived[Position(id) - stored];
}

const cube::Dictionary& ScanGroup::dictionary(DimensionId id) const {
  const DerivedDimension* own = FindDerived(id);
  return own != nullptr ? own->dictionary : parts.front().reader->dictionary(id);
}

bool ScanGroup::IsDistinct(DimensionId id) const {
  return FindDerived(id) == nullptr || FindDerived(id)->is_distinct;
}

void ScanGroup::Narrow(DimensionId id, const cube::CodeSet& codes) {
  if (const DerivedDimension* own = FindDerived(id)) {
    Narrow(own->host, own->HostCodes(codes));
  } else if (const auto earlier = std::ranges::find(filters, id, &route::DimensionFilter::dimension);
             earlier != filters.end()) {
    earlier->codes = cube::CodeFilter(earlier->codes.set().Intersection(codes));
  } else {
    filters.push_back({id, cube::CodeFilter(codes)});
  }
}

std::pair<double, double> ScanGroup::CountCodes(DimensionId id) const {
  cube::CodeRange used{UINT32_MAX, 0};
  for (const ScanPart& part : parts) {
    const catalog::StoredCopy& copy = part.index->copies.front();
    const size_t column = std::ranges::find(copy.order, id) - copy.order.begin();
    for (const catalog::StoredFile& file : copy.files) {
      used = {std::min(used.first, file.bounds[column].min), std::max(used.end, file.bounds[column].max + 1)};
    }
  }
  const route::DimensionFilter* filter = route::FindFilter(filters, id);
  const double all = used.end - std::min(used.first, used.end);
  double passing = filter == nullptr ? all : 0;
  for (const auto [first, end] :
       filter == nullptr ? std::span<const cube::CodeRange>() : filter->codes.set().ranges()) {
    passing += std::max(0.0, 1.0 * std::min(end, used.end) - std::max(first, used.first));
  }
  return {passing, std::max(all, 1.0)};
}

void ScanGroup::ChooseFiles() {
  // This many values for each shard leave next to no shard unread.
  constexpr uint32_t kMaxValuesPerShard = 16;
  for (ScanPart& part : parts) {
    const catalog::StoredCopy& copy = part.index->copies.front();
    const route::DimensionFilter* filter =
        copy.shard_by && copy.shards > 1 ? route::FindFilter(filters, *copy.shard_by) : nullptr;
    std::optional<std::vector<uint64_t>> hashes;
    if (filter != nullptr && filter->codes.set().size() / copy.shards <= kMaxValuesPerShard) {
      std::vector<uint32_t> codes;
      for (auto [code, end] : filter->codes.set().ranges()) {
        for (; code < end; ++code) {
          codes.push_back(code);
        }
      }
      hashes = cube::ShardHashes(dictionary(filter->dimension).Decode(codes));
    }
    part.files = route::ChooseFiles(*part.index, filters, hashes);
    if (const catalog::Manifest& manifest = part.reader->segment().manifest(); manifest.parts > 1) {
      route::ChooseParts(manifest, *part.index, filters, part.segments);
      part.files.files.resize(part.segments.empty() ? 0 : part.files.files.size());
    }
  }
}

uint64_t ScanPlan::rows() const {
  uint64_t total = 0;
  for (const ScanPart& part : parts()) {
    total += part.rows;
  }
  return total;
}

const ValueType& ScanPlan::TypeOf(DimensionId id) const {
  const size_t stored = schema().dimensions.size();
  return Position(id) < stored ? schema()[id].value.type : derived[Position(id) - stored].type;
}

DimensionId ScanPlan::HostOf(DimensionId id) const {
  const size_t stored = schema().dimensions.size();
  return Position(id) < stored ? id : derived[Position(id) - stored].host;
}

std::optional<size_t> ScanPlan::HostField(size_t field) const {
  const size_t host = std::ranges::find(dimensions, HostOf(dimensions[field])) - dimensions.begin();
  return host == field || host == dimensions.size() ? std::nullopt : std::optional(host);
}

std::vector<Column> ScanPlan::Decode(const ScanGroup& group,
                                     const std::function<std::vector<uint32_t>(size_t field)>& codes) const {
  std::vector<Column> columns(dimensions.size());
  for (size_t field = 0; field < columns.size(); ++field) {
    const std::optional<size_t> host = HostField(field);
    std::vector<uint32_t> own = codes(host.value_or(field));
    if (host) {
      const std::vector<uint32_t>& map = *group.FindDerived(dimensions[field])->code_of_host;
      std::ranges::for_each(own, [&map](uint32_t& code) { code = map[code]; });
    }
    columns[field] = group.dictionary(dimensions[field]).Decode(own);
  }
  return columns;
}

void ScanPlan::Add(ScanPart part, std::span<const DimensionId> used,
                   const std::function<bool(const ScanPart&)>& may_share) {
  const auto has_same_codes = [&](const ScanGroup& group) {
    return may_share(group.parts.front()) && std::ranges::all_of(used, [&](DimensionId id) {
             // Separate builds that met the same values wrote the same bytes.
             const catalog::StoredDictionary& theirs =
                 group.parts.front().reader->segment().manifest().dictionaries[Position(id)];
             const catalog::StoredDictionary& own = part.reader->segment().manifest().dictionaries[Position(id)];
             return std::tie(own.checksum, own.bytes, own.size) == std::tie(theirs.checksum, theirs.bytes, theirs.size);
           });
  };
  const auto group = std::ranges::find_if(groups, has_same_codes);
  (group == groups.end() ? groups.emplace_back() : *group).parts.push_back(std::move(part));
}

}  // namespace kyanite::scan
