#include "scan/scan_plan.h"

#include <algorithm>
#include <cmath>

#include "cube/shard.h"

namespace kyanite::scan {
namespace {

cube::CodeRange CodesWithinBounds(std::span<const ScanPart> parts, DimensionId id) {
  cube::CodeRange used{UINT32_MAX, 0};
  for (const ScanPart& part : parts) {
    const catalog::StoredCopy& copy = part.index->copies.front();
    const size_t column = std::ranges::find(copy.order, id) - copy.order.begin();
    for (const catalog::StoredFile& file : copy.files) {
      used = {std::min(used.first, file.bounds[column].min), std::max(used.end, file.bounds[column].max + 1)};
    }
  }
  return used;
}

}  // namespace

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

void Condition::Narrow(DimensionId id, const cube::CodeSet& codes) {
  if (const auto earlier = std::ranges::find(filters, id, &route::DimensionFilter::dimension);
      earlier != filters.end()) {
    earlier->codes = earlier->codes.Intersection(codes);
  } else {
    filters.push_back({id, codes});
  }
}

void Condition::Narrow(Condition other) {
  std::ranges::for_each(other.filters, [this](const auto& filter) { Narrow(filter.dimension, filter.codes); });
  std::ranges::move(other.choices, std::back_inserter(choices));
}

Condition Condition::AnyOf(std::vector<Condition> alternatives) {
  Condition any;
  for (const route::DimensionFilter& first : alternatives.front().filters) {
    std::optional<cube::CodeSet> codes = first.codes;
    for (size_t number = 1; number < alternatives.size() && codes; ++number) {
      const route::DimensionFilter* own = route::FindFilter(alternatives[number].filters, first.dimension);
      codes = own != nullptr ? std::optional(codes->Union(own->codes)) : std::nullopt;
    }
    if (codes) {
      any.filters.push_back({first.dimension, *std::move(codes)});
    }
  }
  const auto is_one_filter = [](const Condition& one) { return one.filters.size() == 1 && one.choices.empty(); };
  if (any.filters.empty() || !std::ranges::all_of(alternatives, is_one_filter)) {
    any.choices.push_back(std::move(alternatives));
  }
  return any;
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

Condition ScanGroup::Having(DimensionId id, const cube::CodeSet& codes) const {
  const DerivedDimension* own = FindDerived(id);
  return {
      {own != nullptr ? route::DimensionFilter{own->host, own->HostCodes(codes)} : route::DimensionFilter{id, codes}}};
}

std::pair<double, double> ScanGroup::CountCodes(DimensionId id) const {
  const cube::CodeRange used = CodesWithinBounds(parts, id);
  const route::DimensionFilter* filter = route::FindFilter(condition.filters, id);
  const double all = used.empty() ? 0 : used.end - used.first;
  return {filter != nullptr ? filter->codes.CountIn(used) : all, std::max(all, 1.0)};
}

double ScanGroup::PassingShare() const {
  double share = 1;
  double trust = 1;  // Filters often go together, so each further one counts for less.
  for (const route::DimensionFilter& filter : condition.filters) {
    const auto [passing, all] = CountCodes(filter.dimension);
    share *= std::pow(passing / all, std::exchange(trust, trust * 0.75));
  }
  return share * std::pow(0.5, condition.choices.size());
}

void ScanGroup::ChooseFiles() {
  // This many values for each shard leave next to no shard unread.
  constexpr uint32_t kMaxValuesPerShard = 16;
  const std::vector<route::DimensionFilter>& filters = condition.filters;
  for (ScanPart& part : parts) {
    const catalog::StoredCopy& copy = part.index->copies.front();
    const route::DimensionFilter* filter =
        copy.shard_by && copy.shards > 1 ? route::FindFilter(filters, *copy.shard_by) : nullptr;
    std::optional<std::vector<uint64_t>> hashes;
    if (filter != nullptr && filter->codes.size() / copy.shards <= kMaxValuesPerShard) {
      hashes = cube::ShardHashes(dictionary(filter->dimension).Decode(filter->codes.Codes()));
    }
    part.files = route::ChooseFiles(*part.index, filters, hashes);
    if (const catalog::Manifest& manifest = part.reader->segment().manifest(); manifest.parts > 1) {
      route::ChooseParts(manifest, *part.index, filters, part.segments);
      part.files.files.resize(part.segments.empty() ? 0 : part.files.files.size());
    }
  }
}

cube::StateList ScanPlan::ListStates() const {
  cube::StateList list(states.size());
  std::ranges::transform(states, list.begin(), [this, stored = schema().states.size()](StateId id) {
    return Position(id) < stored ? &schema()[id]
                                 : &summed[(Position(id) - stored) / 2]->states.at((Position(id) - stored) % 2);
  });
  return list;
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

bool ScanPlan::Determines(DimensionId from, DimensionId to) const {
  if (HostOf(from) == from || HostOf(to) == to) {
    return HostOf(to) == from;
  }
  const size_t stored = schema().dimensions.size();
  return derived[Position(from) - stored].lookup == derived[Position(to) - stored].lookup &&
         std::ranges::all_of(groups, [from](const ScanGroup& group) { return group.FindDerived(from)->is_unique(); });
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
