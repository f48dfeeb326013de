#include "cubing/aggregate/split.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

#include "cubing/aggregate/roll_up.h"
#include "cubing/spill/spilled_dictionary.h"

namespace kyanite::cubing {

namespace {

/// The pairs of NumberDates have the combination so far in their low bits, which keeps the usual ones small enough for
/// an interner's array.
constexpr int kSmallBits = 7;

int64_t PairOf(uint64_t so_far, uint64_t code) {
  return static_cast<int64_t>((so_far >> kSmallBits << (32 + kSmallBits)) | (code << kSmallBits) |
                              (so_far % (1 << kSmallBits)));
}

std::pair<uint32_t, uint32_t> PartsOf(uint64_t pair) {
  return {(pair >> (32 + kSmallBits) << kSmallBits) | (pair % (1 << kSmallBits)),
          static_cast<uint32_t>(pair >> kSmallBits)};
}

}  // namespace

Split::Split(const model::CubeSchema& schema, const StarEncoder& encoder, std::span<const Target> targets,
             std::span<const size_t> roots, uint64_t memory_limit, ThreadPool& pool)
    : is_partitioned_(schema.star.partition), encoder_(encoder), targets_(targets), memory_limit_(memory_limit) {
  const Dependencies& dependencies = *encoder.codes().dependencies;
  std::set<DimensionId> needed;
  for (const size_t target : roots) {
    Root& root = roots_.emplace_back(target, dependencies.KeyOf(targets[target].order));
    if (is_partitioned_) {
      const auto is_dated = [&schema](DimensionId id) { return GoesWithDate(schema.star, schema[id].value); };
      root.dated = std::ranges::stable_partition(root.key, is_dated).begin() - root.key.begin();
      std::generate_n(std::back_inserter(root.steps), std::max<size_t>(root.dated, 1),
                      [] { return cube::Interner::For(Storage::kInt64); });
    }
    needed.insert(root.key.begin(), root.key.end());
  }
  // A map from another field's codes stays in the cache, where a large lookup's rows do not.
  const std::vector<DimensionId> independent = dependencies.KeyOf(std::vector(needed.begin(), needed.end()));
  for (const DimensionId id : independent) {
    fields_.emplace_back(id, encoder.IsStreamed(id) ? cube::Interner::For(schema[id].value.type.storage()) : nullptr);
    needed.erase(id);
  }
  for (const DimensionId id : needed) {
    fields_.emplace_back(id, nullptr, dependencies.FindIn(independent, id));
  }
  for (Root& root : roots_) {
    std::vector<uint32_t> cardinalities;
    for (const DimensionId id : root.key) {
      root.fields.push_back(std::ranges::find(fields_, id, &Field::dimension) - fields_.begin());
      cardinalities.push_back(encoder.IsStreamed(id) ? 0 : encoder.codes()[id].size());
    }
    if (is_partitioned_) {
      cardinalities.erase(cardinalities.begin(), cardinalities.begin() + root.dated);
      cardinalities.insert(cardinalities.begin(), 0);
    }
    root.cells.emplace(std::move(cardinalities), cube::ListStates(schema, targets[root.target].index->shape.states),
                       cube::AggregatorLimits{.pool = &pool});
  }
}

void Split::Add(const JoinedBatch& batch, std::vector<uint32_t>& buffer) {
  if (batch.rows == 0) {
    return;
  }
  buffer.resize(fields_.size() * batch.rows);
  std::vector<uint32_t> cardinalities(fields_.size());
  for (size_t number = 0; number < fields_.size(); ++number) {
    Field& field = fields_[number];
    const auto codes = std::span(buffer).subspan(number * batch.rows, batch.rows);
    if (const auto [from, map] = field.follows_from; map != nullptr) {
      std::ranges::transform(std::span(buffer).subspan(from * batch.rows, batch.rows), codes.begin(),
                             [to = map->data()](uint32_t code) { return to[code]; });
      continue;
    }
    if (!field.interner) {
      encoder_.Codes(batch, field.dimension, codes.data());
      continue;
    }
    // A batch holds a lock for microseconds, which is less than it takes to wake a sleeping thread.
    std::unique_lock lock(field.mutex, std::defer_lock);
    while (!lock.try_lock()) {
      std::this_thread::yield();
    }
    field.interner->Insert(encoder_.Values(batch, field.dimension), codes);
    cardinalities[number] = field.interner->size();
    const size_t bytes = field.interner->bytes() * 2;  // Growing it, or sorting it, takes as much again.
    bytes_ += bytes - std::exchange(field.counted_bytes, bytes);
  }
  std::vector<Root*> waiting(roots_.size());
  std::ranges::transform(roots_, waiting.begin(), [](Root& root) { return &root; });
  while (!waiting.empty()) {
    const size_t added = std::erase_if(waiting, [&](Root* root) {
      const std::unique_lock lock(root->mutex, std::try_to_lock);
      if (lock) {
        AddTo(*root, batch, buffer, cardinalities);
      }
      return lock.owns_lock();
    });
    if (added == 0) {
      std::this_thread::yield();
    }
  }
}

uint32_t Split::NumberDates(Root& root, const JoinedBatch& batch, std::span<const uint32_t* const> codes,
                            std::vector<uint32_t>& numbers) {
  numbers = batch.segments;
  Column pairs;
  pairs.Pad(batch.rows, false);
  for (size_t step = 0; step < root.steps.size(); ++step) {
    if (root.dated == 0) {
      std::ranges::transform(numbers, pairs.values<int64_t>().begin(),
                             [](uint32_t segment) { return PairOf(segment, 0); });
    } else {
      std::ranges::transform(numbers, std::span(codes[step], batch.rows), pairs.values<int64_t>().begin(),
                             [](uint32_t so_far, uint32_t code) { return PairOf(so_far, code); });
    }
    root.steps[step]->Insert(pairs, numbers);
  }
  return root.steps.back()->size();
}

void Split::AddTo(Root& root, const JoinedBatch& batch, std::span<const uint32_t> codes,
                  std::span<const uint32_t> cardinalities) {
  std::vector<const uint32_t*> key_codes(root.fields.size());
  std::vector<uint32_t> key_cardinalities(root.fields.size());
  for (size_t field = 0; field < root.fields.size(); ++field) {
    key_codes[field] = &codes[root.fields[field] * batch.rows];
    key_cardinalities[field] = cardinalities[root.fields[field]];
  }
  std::vector<uint32_t> dates;
  if (is_partitioned_) {
    const uint32_t count = NumberDates(root, batch, key_codes, dates);
    key_codes.insert(key_codes.erase(key_codes.begin(), key_codes.begin() + root.dated), dates.data());
    key_cardinalities.insert(key_cardinalities.erase(key_cardinalities.begin(), key_cardinalities.begin() + root.dated),
                             count);
  }
  const std::vector<const Column*> arguments = encoder_.ArgumentsOf(batch, targets_[root.target].index->shape.states);
  root.cells->LimitArray(memory_limit_ - std::min(memory_limit_, bytes_ - root.counted_bytes));
  root.cells->Admit(key_cardinalities);
  root.cells->Add(key_codes, arguments, batch.rows);
  size_t bytes = root.cells->peak_bytes();
  for (const auto& step : root.steps) {
    bytes += step->bytes();
  }
  bytes_ += bytes - std::exchange(root.counted_bytes, bytes);
}

std::map<uint32_t, RunPointer> Split::DrainRoot(const Root& root, const CodeSpace& codes,
                                                std::span<const CodeMap> renumbering, SpillArea& area,
                                                ThreadPool& pool) const {
  const Target& target = targets_[root.target];
  // By combination: the code of each dated dimension, and what is left once they are all taken off, its segment.
  std::vector<CodeMap> dated_codes(root.steps.size());
  CodeMap segments(is_partitioned_ ? root.steps.back()->size() : 0);
  std::iota(segments.begin(), segments.end(), 0U);
  for (size_t step = root.steps.size(); step-- > 0;) {
    for (uint32_t& number : segments) {
      std::tie(number, dated_codes[step].emplace_back()) =
          PartsOf(root.steps[step]->values().values<int64_t>()[number]);
    }
  }

  std::vector<FieldSource> sources = SourcesOf(target.order, root.key, *codes.dependencies);
  std::vector<CodeMap> composed(sources.size());
  for (size_t column = 0; column < sources.size(); ++column) {
    auto& [field, map] = sources[column];
    if (const CodeMap& sorted = renumbering[Position(target.order[column])]; !sorted.empty()) {
      map = &sorted;
    }
    if (field < root.dated) {
      for (const uint32_t code : dated_codes[field]) {
        composed[column].push_back(map != nullptr ? (*map)[code] : code);
      }
      sources[column] = {0, &composed[column]};
    } else if (is_partitioned_) {
      field = field - root.dated + 1;
    }
  }

  std::vector<std::vector<uint32_t>> slots{root.cells->UsedSlots()};  // By segment.
  if (is_partitioned_) {
    const std::vector<uint32_t> used = std::move(slots.front());
    std::vector<uint32_t> dates(used.size());
    root.cells->Codes(0, used, dates);
    slots.assign(segments.empty() ? 0 : std::ranges::max(segments) + 1, {});
    for (size_t cell = 0; cell < used.size(); ++cell) {
      slots[segments[dates[cell]]].push_back(used[cell]);
    }
  }
  std::vector<RunPointer> runs(slots.size());
  pool.ParallelFor(slots.size(), [&](size_t segment, size_t /*worker*/) {
    if (!slots[segment].empty()) {
      runs[segment] = Drain(*root.cells, slots[segment], sources,
                            codes.ShapeOf(target.order, target.index->shape.states), area, pool);
    }
  });
  std::map<uint32_t, RunPointer> by_segment;
  for (uint32_t segment = 0; segment < runs.size(); ++segment) {
    if (runs[segment]) {
      by_segment.emplace(segment, std::move(runs[segment]));
    }
  }
  return by_segment;
}

CubedSplit Split::Finish(SpillArea& area, ThreadPool& pool) && {
  CubedSplit cubed{encoder_.codes()};
  std::vector<CodeMap> renumbering(cubed.codes.dictionaries.size());
  pool.ParallelFor(fields_.size(), [&](size_t number, size_t /*worker*/) {
    if (const std::unique_ptr<cube::Interner> interner = std::move(fields_[number].interner)) {
      const size_t dimension = Position(fields_[number].dimension);
      renumbering[dimension] = SortIntoDictionary(interner->values(), area, cubed.codes.dictionaries[dimension]);
    }
  });
  std::vector<Root*> largest_first(roots_.size());
  std::ranges::transform(roots_, largest_first.begin(), [](Root& root) { return &root; });
  std::ranges::sort(largest_first, std::greater(), &Root::counted_bytes);
  std::mutex mutex;
  pool.ParallelFor(roots_.size(), [&](size_t number, size_t /*worker*/) {
    Root& root = *largest_first[number];
    const std::map<uint32_t, RunPointer> runs = DrainRoot(root, cubed.codes, renumbering, area, pool);
    root.cells.reset();
    const std::scoped_lock lock(mutex);
    for (const auto& [segment, run] : runs) {
      cubed.runs.try_emplace(segment, targets_.size()).first->second[root.target] = run;
    }
  });
  return cubed;
}

}  // namespace kyanite::cubing
