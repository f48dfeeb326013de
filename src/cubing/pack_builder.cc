#include "cubing/pack_builder.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <deque>
#include <numeric>

#include "cubing/aggregate/merge_splits.h"
#include "cubing/carry_over.h"
#include "cubing/read/global_dictionary.h"
#include "cubing/read/stored_cells.h"
#include "cubing/widening.h"
#include "measure/registry.h"

namespace kyanite::cubing {
namespace {

std::vector<uint32_t> Positions(size_t count) {
  std::vector<uint32_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0U);
  return positions;
}

Segments Copies(StoredSegments segments) {
  Segments copies;
  std::ranges::transform(segments, std::back_inserter(copies), [](const catalog::SegmentPointer& one) { return *one; });
  return copies;
}

std::vector<std::vector<RunPointer>> RunsByPart(CubedSplit& cubed, size_t parts) {
  std::vector<std::vector<RunPointer>> runs(parts);
  for (auto& [number, own] : cubed.runs) {
    runs[number] = std::move(own);
  }
  return runs;
}

}  // namespace

std::vector<uint64_t> Cardinalities(const model::CubeSchema& schema, StoredSegments segments) {
  std::vector<uint64_t> cardinalities(schema.dimensions.size());
  for (const catalog::SegmentPointer& segment : segments) {
    std::ranges::transform(
        cardinalities, segment->manifest().dictionaries, cardinalities.begin(),
        [](uint64_t most, const catalog::StoredDictionary& own) { return std::max<uint64_t>(most, own.size); });
  }
  return cardinalities;
}

uint64_t CountCells(const CubedSplit& cubed, uint32_t number) {
  uint64_t most = 0;
  const auto found = cubed.runs.find(number);
  for (const RunPointer& run : found != cubed.runs.end() ? found->second : std::span<const RunPointer>()) {
    most = std::max(most, run ? run->rows() : 0);
  }
  return most;
}

void AddTotals(catalog::Segment& segment, const catalog::Segment& other) {
  segment.AddRowsOf(other);
  const auto differs = [&other](const catalog::LookupVersion& lookup) {
    return !lookup.files.empty() && lookup.files != other.lookups->VersionOf(lookup.table).files;
  };
  if (segment.lookups != other.lookups && std::ranges::any_of(segment.lookups->versions, differs)) {
    auto mixed = std::make_shared<catalog::Lookups>(*segment.lookups);
    for (catalog::LookupVersion& lookup : mixed->versions) {
      lookup.files.resize(differs(lookup) ? 0 : lookup.files.size());
    }
    segment.lookups = std::move(mixed);
  }
}

std::function<void()> PackBuilder::Counter(std::string_view step, size_t indexes) {
  writer_.Report(step, 0);
  return [this, step, indexes, written = std::make_shared<std::atomic<size_t>>()] {
    writer_.Report(step, std::min(1.0, static_cast<double>(++*written) / indexes));
  };
}

void PackBuilder::Finish(catalog::Manifest manifest, std::span<catalog::Segment> segments) const {
  manifest.extremes.magnitudes.resize(schema_->states.size());
  manifest.extremes.time_steps.resize(schema_->dimensions.size());
  ArrangeIndexes(manifest, context_.model);
  const auto pack = std::make_shared<catalog::Pack>(schema_, std::move(manifest));
  std::ranges::for_each(segments, [&pack](catalog::Segment& segment) { segment.pack = pack; });
}

void PackBuilder::Write(const Batch& batch, CubedSplit cubed, catalog::Manifest manifest,
                        std::span<catalog::Segment> segments, const std::function<void()>& on_index) {
  writer_.WriteIndexes(batch, cubed.codes, RunsByPart(cubed, segments.size()), manifest, on_index);
  for (uint32_t part = 0; part < segments.size(); ++part) {
    segments[part].part = part;
  }
  Finish(std::move(manifest), segments);
}

CubedSplit PackBuilder::Load(StoredSegments segments, std::span<const uint32_t> numbers, const Batch& batch, bool all,
                             std::vector<CubedSplit> splits, catalog::Manifest& manifest) {
  std::map<const catalog::Pack*, std::map<uint32_t, std::vector<uint32_t>>> parts;
  for (size_t position = 0; position < segments.size(); ++position) {
    std::vector<uint32_t>& own = parts[segments[position]->pack.get()][numbers[position]];
    own.insert(std::ranges::upper_bound(own, segments[position]->part), segments[position]->part);
  }
  for (size_t loaded = 0; const std::vector<catalog::SegmentPointer>& own : catalog::ByPack(segments)) {
    writer_.Report("reading indexes", static_cast<double>(loaded++) / parts.size());
    splits.push_back(writer_.Load(storage::SegmentReader(own.front(), context_.data, context_.cache), batch, all,
                                  parts.at(own.front()->pack.get())));
    manifest.extremes.Admit(own.front()->manifest().extremes);
  }
  CubedSplit cubed = MergeSplits(std::move(splits), *schema_, writer_.area(), context_.pool);
  manifest.dictionaries = writer_.WriteDictionaries(
      cubed.codes, manifest.dictionaries.empty() ? segments.front()->manifest().dictionaries : manifest.dictionaries);
  return cubed;
}

catalog::Manifest PackBuilder::Rewrite(StoredSegments segments, const IndexList& others, std::vector<CubedSplit> splits,
                                       catalog::Manifest manifest) {
  const catalog::Manifest& built = segments.front()->manifest();
  std::deque<model::Index> formers;
  IndexList indexes;
  for (const catalog::StoredIndex& stored : built.indexes) {
    const auto own = std::ranges::find(context_.model.indexes, stored.id, &model::Index::id);
    if (own == context_.model.indexes.end()) {
      indexes.push_back(
          &formers.emplace_back(model::Index{.id = stored.id, .shape = stored.shape, .is_table = stored.is_table}));
    } else if (std::ranges::find(others, &*own) == others.end()) {
      indexes.push_back(&*own);
    }
  }
  if (indexes.empty()) {
    return manifest;
  }
  const Batch batch(indexes, Cardinalities(*schema_, segments));
  CubedSplit cubed = Load(segments, Positions(segments.size()), batch, true, std::move(splits), manifest);
  writer_.WriteIndexes(batch, cubed.codes, RunsByPart(cubed, segments.size()), manifest, [] {});
  for (catalog::StoredIndex& index : manifest.indexes) {
    index.standing = built.FindIndex(index.id)->standing;
  }
  return manifest;
}

Segments PackBuilder::AddIndexes(StoredSegments segments, const Batch& batch, CubedSplit added,
                                 catalog::Manifest manifest, const std::function<void()>& on_index) {
  const catalog::Manifest& built = segments.front()->manifest();
  Segments completed = Copies(segments);
  std::vector<PackItem> items;
  items.reserve(segments.size());
  for (uint32_t position = 0; position < segments.size(); ++position) {
    items.push_back(
        {segments[position]->range, std::max(CountCells(added, position), segments[position]->CountCells())});
  }
  const std::vector<std::vector<size_t>> packs = DivideAmongPacks(items, limits_);
  // A lookup that has gained values since gives other codes, and then the built indexes are written again too.
  const bool codes_stay = std::ranges::equal(
      built.dictionaries, manifest.dictionaries,
      [](const auto& before, const auto& now) { return before.path.empty() || before.path == now.path; });
  manifest.extremes.Admit(built.extremes);
  if (codes_stay && !built.indexes.empty() &&
      (built.parts == 1 || (packs.size() == 1 && items.front().cells < limits_.part))) {
    manifest.indexes = built.indexes;
    manifest.part_bounds = built.part_bounds;
    std::vector<std::vector<RunPointer>> parts(built.parts);
    for (auto& [position, runs] : added.runs) {
      parts[segments[position]->part] = std::move(runs);
    }
    writer_.WriteIndexes(batch, added.codes, std::move(parts), manifest, on_index);
    Finish(std::move(manifest), completed);
    return completed;
  }
  IndexList indexes(batch.targets.size());
  std::ranges::transform(batch.targets, indexes.begin(), &Target::index);
  for (const std::vector<size_t>& positions : packs) {
    CubedSplit own{added.codes};
    for (const size_t position : positions) {
      own.runs[position - positions.front()] = std::move(added.runs[position]);
    }
    Write(batch, std::move(own),
          Rewrite(segments.subspan(positions.front(), positions.size()), indexes, {{added.codes}}, manifest),
          std::span(completed).subspan(positions.front(), positions.size()), on_index);
  }
  return completed;
}

Segments PackBuilder::AddFromParents(StoredSegments segments, const IndexList& indexes) {
  const Batch batch(indexes, Cardinalities(*schema_, segments));
  catalog::Manifest manifest;
  CubedSplit cubed = Load(segments, Positions(segments.size()), batch, false, {}, manifest);
  return AddIndexes(segments, batch, std::move(cubed), std::move(manifest),
                    Counter("writing indexes", indexes.size() * segments.size()));
}

catalog::Segment PackBuilder::Merge(StoredSegments segments, model::DayRange range) {
  const Batch batch(AddressesOf(context_.model.indexes), Cardinalities(*schema_, segments));
  // An index's own top lists prove more than those rolled up from its parent's.
  const bool loads_all = std::ranges::count(schema_->states, &measure::kTopListKind, &measure::State::kind) != 0;
  const catalog::Segment& newest =
      **std::ranges::max_element(segments, {}, [](const catalog::SegmentPointer& one) { return one->built_at; });
  catalog::Segment merged = newest;
  merged.range = range;
  for (const catalog::SegmentPointer& segment : segments) {
    if (segment.get() != &newest) {
      AddTotals(merged, *segment);
    }
  }
  catalog::Manifest manifest{.dictionaries = newest.manifest().dictionaries};
  CubedSplit cubed = Load(segments, std::vector<uint32_t>(segments.size()), batch, loads_all, {}, manifest);
  Write(batch, std::move(cubed), std::move(manifest), {&merged, 1}, Counter("writing indexes", batch.targets.size()));
  return merged;
}

Segments PackBuilder::Repack(StoredSegments segments) {
  const Batch batch(AddressesOf(context_.model.indexes), Cardinalities(*schema_, segments));
  Segments packed = Copies(segments);
  catalog::Manifest manifest;
  CubedSplit cubed = Load(segments, Positions(segments.size()), batch, true, {}, manifest);
  Write(batch, std::move(cubed), std::move(manifest), packed,
        Counter("writing indexes", batch.targets.size() * packed.size()));
  return packed;
}

void PackBuilder::NumberWidenedValues(StoredSegments segments, catalog::Ledger& ledger) {
  for (size_t state = 0; state < schema_->states.size(); ++state) {
    const measure::State& built = segments.front()->schema().states[state];
    const measure::State& now = schema_->states[state];
    if (!NeedsDictionary(built, now)) {
      continue;
    }
    const std::unique_ptr<measure::Sketch> all = measure::MakeSketch(built);
    for (const std::vector<catalog::SegmentPointer>& own : catalog::ByPack(segments)) {
      MergeStored(storage::SegmentReader(own.front(), context_.data, context_.cache), IdAt<StateId>(state), *all);
    }
    const std::string path = writer_.SharedPath("values");
    catalog::GlobalDictionary& dictionary = ledger.dictionaries[*DictionaryName(now)];
    dictionary =
        NumberByValue(all->Answer({&measure::kCollectSetFunction}), now.argument.type, context_.data.root(), path);
    if (!dictionary.files.empty()) {
      writer_.SyncShared(path);
    }
  }
}

Segments PackBuilder::Widen(StoredSegments segments, catalog::Ledger& ledger) {
  NumberWidenedValues(segments, ledger);
  Segments widened;
  for (const std::vector<catalog::SegmentPointer>& own : catalog::ByPack(segments)) {
    const model::CubeSchema& narrow = own.front()->schema();
    catalog::Manifest manifest{.dictionaries = own.front()->manifest().dictionaries};
    for (size_t dimension = 0; dimension < narrow.dimensions.size(); ++dimension) {
      if (schema_->dimensions[dimension].value.type != narrow.dimensions[dimension].value.type) {
        manifest.dictionaries[dimension] = {};
      }
    }
    manifest = Rewrite(own, {}, {}, std::move(manifest));
    for (size_t state = 0; state < manifest.extremes.magnitudes.size(); ++state) {
      manifest.extremes.magnitudes[state] *=
          std::pow(10, schema_->states[state].argument.type.scale - narrow.states[state].argument.type.scale);
    }
    Segments wide = Copies(own);
    for (uint32_t part = 0; part < wide.size(); ++part) {
      wide[part].part = part;
    }
    Finish(std::move(manifest), wide);
    std::ranges::move(wide, std::back_inserter(widened));
  }
  return widened;
}

}  // namespace kyanite::cubing
