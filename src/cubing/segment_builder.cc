#include "cubing/segment_builder.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include "cubing/aggregate/merge_splits.h"
#include "cubing/read/fact_pass.h"
#include "cubing/read/global_dictionary.h"
#include "cubing/read/stored_cells.h"
#include "cubing/remote_cuber.h"
#include "source/source.h"

namespace kyanite::cubing {
namespace {

/// Whether the values of a pass's lookups have kept their codes.
bool HasLookupCodesOf(const CodeSpace& pass, const CodeSpace& merged, const model::CubeSchema& schema) {
  for (size_t position = 0; position < pass.dictionaries.size(); ++position) {
    const Expression& value = schema.dimensions[position].value;
    if (value.is_column && value.tables.front() != 0 && pass.dictionaries[position] &&
        pass.dictionaries[position]->size() != merged.dictionaries[position]->size()) {
      return false;
    }
  }
  return true;
}

bool HasMixedLookups(const catalog::Segment& segment) {
  return std::ranges::any_of(segment.lookups->versions,
                             [](const catalog::LookupVersion& lookup) { return lookup.files.empty(); });
}

/// The runs of some of the segments, by their positions.
CubedSplit TakeRuns(CubedSplit& cubed, std::span<const uint32_t> numbers) {
  CubedSplit own{cubed.codes};
  for (uint32_t position = 0; position < numbers.size(); ++position) {
    if (const auto found = cubed.runs.find(numbers[position]); found != cubed.runs.end()) {
      own.runs[position] = std::move(found->second);
    }
  }
  return own;
}

}  // namespace

struct SegmentBuilder::Pass : CubedFacts {
  Batch batch;
  std::vector<catalog::StoredDictionary> dictionaries;  // Once they are written.
};

catalog::LookupsPointer SegmentBuilder::CurrentLookups() {
  if (lookups_) {
    return lookups_;
  }
  auto lookups = std::make_shared<catalog::Lookups>();
  for (const model::Table* table : std::span(context_.source.tables).subspan(1)) {
    if (std::ranges::count(lookups->versions, table->name, &catalog::LookupVersion::table) == 0) {
      lookups->versions.push_back({table->name, table->files});
      if (std::optional<catalog::StoredSnapshot> snapshot = writer_.SnapshotOf(*table)) {
        lookups->snapshots.push_back(*std::move(snapshot));
      }
    }
  }
  return lookups_ = std::move(lookups);
}

catalog::Segment SegmentBuilder::NewSegment(model::DayRange range) {
  return {{.range = range, .unmatched_rows = std::vector<uint64_t>(context_.model.schema.star.joins.size())},
          model::NowText(),
          false,
          0,
          0,
          CurrentLookups()};
}

std::string SegmentBuilder::NumberValues(const measure::State& state, const StarSource& source) {
  writer_.Report("numbering distinct values", 0);
  catalog::GlobalDictionary& dictionary = ledger_.dictionaries[*DictionaryName(state)];
  std::vector<std::string> paths;
  const DictionaryFolder folder{
      context_.data.root(),
      [&](std::string_view extension) { return paths.emplace_back(writer_.SharedPath("values", extension)); },
      writer_.ScratchPath()};
  std::string select = ExtendDictionary(dictionary, DistinctValuesSql(state, source), context_.reader, folder);
  if (context_.is_durable) {
    CompactDictionary(dictionary, context_.reader, folder);
  }
  std::ranges::for_each(paths, [this](const std::string& path) { writer_.SyncShared(path); });
  return select;
}

SegmentBuilder::Pass SegmentBuilder::Read(const FactInput& fact_input, const IndexList& indexes, StoredSegments built,
                                          const Planner& plan) {
  const model::CubeSchema& schema = context_.model.schema;
  const model::IndexShape needed = model::UnionOf(indexes);
  const model::Table part = PartOf(*context_.source.tables.front(), schema.star, fact_input);
  StarSource source = context_.source;
  source.tables.front() = &part;
  for (const StateId id : needed.states) {
    if (const std::optional<std::string> name = DictionaryName(schema[id])) {
      source.value_ids[*name] = NumberValues(schema[id], source);
    }
  }
  writer_.Report("reading lookups", 0);
  FactPass pass(
      {schema, source, context_.reader, context_.pool, writer_.area(), writer_.cell_limit(),
       [this](std::string_view step, double done) { writer_.Report(step, done); }, [&] { CopyLookups(fact_input); }},
      fact_input, needed);
  std::vector<uint64_t> cardinalities = pass.SampleCardinalities();
  std::ranges::transform(cardinalities, Cardinalities(schema, built), cardinalities.begin(), std::ranges::max);
  if (plan) {
    plan({context_.model, source, cardinalities, pass.dependencies()});
  }
  Batch batch(indexes, cardinalities);
  CubedFacts facts = std::move(pass).Cube(batch, context_.algorithm);
  return {std::move(facts), std::move(batch)};
}

void SegmentBuilder::CopyLookups(const FactInput& fact_input) {
  writer_.Report("copying lookups", 0);
  source::RefuseChanges(context_.source.tables.front()->FilesBehind(fact_input.files));
  std::ignore = CurrentLookups();
  for (const model::Table* lookup : std::span(context_.source.tables).subspan(1)) {
    source::RefuseChanges(lookup->FilesBehind(lookup->files));
  }
}

Segments SegmentBuilder::CubeRemotely(const FactInput& fact_input, StoredSegments built, PeriodMap& period_map) {
  RemoteCuber::Cubed cubed =
      context_.remote->Cube(context_, writer_, fact_input, Cardinalities(context_.model.schema, built), ledger_);
  CopyLookups(fact_input);
  Segments segments;
  for (const catalog::Fragment& fragment : cubed.segments) {
    catalog::Segment& segment = segments.emplace_back(NewSegment(fragment.range));
    static_cast<catalog::SegmentRows&>(segment) = static_cast<const catalog::SegmentRows&>(fragment);
    segment.pack = std::make_shared<catalog::Pack>(packs_.schema(), static_cast<const catalog::Manifest&>(fragment));
  }
  period_map = std::move(cubed.period_map);
  return segments;
}

void SegmentBuilder::IngestRemotely(const Ingestion& ingestion) {
  PeriodMap period_map;
  Segments segments = CubeRemotely(ingestion.fact_input, ingestion.built, period_map);
  period_map.AddTo(ledger_);
  ingestion.on_period_map(period_map);
  for (size_t number = 0; number < segments.size(); ++number) {
    catalog::Segment& segment = segments[number];
    if (!ingestion.is_wanted(segment.range)) {
      continue;
    }
    if (ingestion.is_folded(segment.range)) {
      segment.folded_periods = period_map.segments[number].periods;
    }
    if (const catalog::SegmentPointer base = ingestion.base(segment.range, segment.CountCells())) {
      segment = packs_.Merge(std::vector{catalog::SegmentPointer(std::make_shared<catalog::Segment>(segment)), base},
                             base->range);
    }
    ingestion.receive({std::move(segment)});
  }
}

void SegmentBuilder::WritePack(Pass& pass, std::span<const uint32_t> numbers, StoredSegments bases, Segments& segments,
                               const std::function<void()>& on_index) {
  CubedSplit cubed = TakeRuns(pass.cubed, numbers);
  catalog::Manifest manifest{.extremes = pass.extremes};
  std::vector<catalog::SegmentPointer> stored;
  std::vector<uint32_t> positions;
  for (uint32_t position = 0; position < numbers.size(); ++position) {
    if (const catalog::SegmentPointer& base = bases[position]) {
      AddTotals(segments[position], *base);
      stored.push_back(base);
      positions.push_back(position);
    }
  }
  if (stored.empty()) {
    manifest.dictionaries = pass.dictionaries;
  } else {
    std::vector<CubedSplit> splits;
    splits.push_back(std::move(cubed));
    cubed = packs_.Load(stored, positions, pass.batch, context_.algorithm == model::Algorithm::kInMemory,
                        std::move(splits), manifest);
    if (HasLookupCodesOf(pass.cubed.codes, cubed.codes, context_.model.schema) &&
        std::ranges::none_of(segments, HasMixedLookups)) {
      cubed.codes.dependencies = pass.cubed.codes.dependencies;
    }
  }
  packs_.Write(pass.batch, std::move(cubed), std::move(manifest), segments, on_index);
}

void SegmentBuilder::Ingest(const Ingestion& ingestion) {
  if (context_.remote != nullptr) {
    IngestRemotely(ingestion);
    return;
  }
  std::vector<model::DayRange> folds;
  const auto fold_of = [&folds](model::Day day) {
    return std::ranges::find_if(folds, [day](model::DayRange fold) { return fold.Contains(day); });
  };
  const FactInput fact_input{ingestion.fact_input.files, [&](const Piece& file, model::Day period) {
                               const std::optional<model::DayRange> range = ingestion.fact_input.target(file, period);
                               return range && fold_of(period) != folds.end() ? *fold_of(period) : range;
                             }};
  Pass pass = Read(fact_input, AddressesOf(context_.model.indexes), ingestion.built, [&](const FoldEvidence& evidence) {
    folds = ingestion.folding ? PlanFolds(evidence, *ingestion.folding, context_.reader) : folds;
  });
  pass.period_map.AddTo(ledger_);
  ingestion.on_period_map(pass.period_map);
  const std::vector<PeriodMap::Fed>& fed = pass.period_map.segments;
  std::vector<uint32_t> numbers(fed.size());
  std::iota(numbers.begin(), numbers.end(), 0U);
  std::erase_if(numbers, [&](uint32_t number) { return !ingestion.is_wanted(fed[number].range); });
  std::ranges::sort(numbers, {}, [&fed](uint32_t number) { return fed[number].range.first; });
  std::vector<catalog::SegmentPointer> bases;
  std::vector<PackItem> items;
  for (const uint32_t number : numbers) {
    const uint64_t cells = CountCells(pass.cubed, number);
    const catalog::SegmentPointer& base = bases.emplace_back(ingestion.base(fed[number].range, cells));
    items.push_back({fed[number].range, cells + (base ? base->CountCells() : 0)});
  }
  if (std::ranges::count(bases, nullptr) != 0) {
    pass.dictionaries = writer_.WriteDictionaries(pass.cubed.codes, {});
  }
  const std::vector<std::vector<size_t>> packs = DivideAmongPacks(items, packs_.limits());
  const auto on_index = packs_.Counter("writing indexes", numbers.size() * pass.batch.targets.size());
  const catalog::Segment blank = NewSegment({});
  std::mutex receiving;
  context_.pool.ParallelFor(packs.size(), [&](size_t pack, size_t /*worker*/) {
    const auto own = std::span(numbers).subspan(packs[pack].front(), packs[pack].size());
    Segments segments;
    for (const uint32_t number : own) {
      pass.Describe(number, segments.emplace_back(blank));
      if (const model::DayRange range = fed[number].range;
          fold_of(range.first) != folds.end() || ingestion.is_folded(range)) {
        segments.back().folded_periods = fed[number].periods;
      }
    }
    WritePack(pass, own, std::span(bases).subspan(packs[pack].front(), own.size()), segments, on_index);
    const std::scoped_lock lock(receiving);
    ingestion.receive(std::move(segments));
  });
}

catalog::Segment SegmentBuilder::Empty(model::DayRange range) {
  const model::CubeSchema& schema = context_.model.schema;
  CubedSplit cubed{{.dependencies = std::make_shared<Dependencies>()}};
  for (const model::Dimension& dimension : schema.dimensions) {
    cubed.codes.dictionaries.push_back(std::make_shared<cube::Dictionary>(Column(dimension.value.type.storage())));
  }
  catalog::Segment segment = NewSegment(range);
  catalog::Manifest manifest{.dictionaries = writer_.WriteDictionaries(cubed.codes, {})};
  packs_.Write(Batch(AddressesOf(context_.model.indexes), Cardinalities(schema, {})), std::move(cubed),
               std::move(manifest), {&segment, 1}, [] {});
  return segment;
}

size_t SegmentBuilder::AddFromSource(StoredSegments segments, const IndexList& indexes, const Receiver& receive) {
  const std::vector<Piece>& present = context_.source.tables.front()->files;
  std::set<Piece> files;
  for (const catalog::SegmentPointer& segment : segments) {
    for (const Piece& file : segment->fact_files) {
      files.insert(*FindPath(present, file.path));  // With its present stamp.
    }
  }
  const auto target = [segments](const Piece& file, model::Day period) {
    const StoredSegments own = catalog::StackAt(segments, period);
    return catalog::IsFedBy(own, file) ? std::optional(own.front()->range) : std::nullopt;
  };
  const FactInput fact_input{{files.begin(), files.end()}, target};
  if (PeriodMap period_map; context_.remote != nullptr) {  // It builds whole segments, with dictionaries of their own.
    for (const catalog::Segment& rebuilt : CubeRemotely(fact_input, segments, period_map)) {
      catalog::Segment completed = *catalog::StackAt(segments, rebuilt.range.first).front();
      completed.pack = rebuilt.pack;
      completed.part = 0;
      completed.unmatched_rows = rebuilt.unmatched_rows;
      receive({std::move(completed)});
    }
    return files.size();
  }
  Pass pass = Read(fact_input, indexes, segments);
  const storage::SegmentReader first(segments.front(), context_.data, context_.cache);
  std::vector<CubedSplit> both;
  both.push_back(std::move(pass.cubed));
  both.push_back({CodesOf(first)});
  pass.cubed = MergeSplits(std::move(both), context_.model.schema, writer_.area(), context_.pool);
  const catalog::Manifest manifest{
      .dictionaries = writer_.WriteDictionaries(pass.cubed.codes, segments.front()->manifest().dictionaries),
      .extremes = pass.extremes};
  std::map<model::Day, uint32_t> by_start;
  for (uint32_t number = 0; number < pass.period_map.segments.size(); ++number) {
    by_start[pass.period_map.segments[number].range.first] = number;
  }
  const auto on_index = packs_.Counter("writing indexes", segments.size() * indexes.size());
  for (const std::vector<catalog::SegmentPointer>& own : catalog::ByPack(segments)) {
    std::vector<uint32_t> numbers(own.size());
    std::ranges::transform(own, numbers.begin(), [&by_start](const catalog::SegmentPointer& segment) {
      return by_start.try_emplace(segment->range.first, cube::kAbsent).first->second;
    });
    receive(packs_.AddIndexes(own, pass.batch, TakeRuns(pass.cubed, numbers), manifest, on_index));
  }
  return files.size();
}

}  // namespace kyanite::cubing
