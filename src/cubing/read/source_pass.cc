#include "cubing/read/source_pass.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <utility>

#include "measure/registry.h"

namespace kyanite::cubing {
namespace {

/// Decoding the source takes about as long as aggregating it, so two threads seldom wait for each other's tables, and
/// sharing them halves both the memory and the cells to merge.
constexpr size_t kWorkersPerSplit = 2;

struct OpenSplit {
  std::shared_mutex mutex;  // Exclusive to replace the split.
  std::optional<Split> split;
};

struct Worker {
  JoinedBatch batch;
  std::vector<uint32_t> buffer;
  catalog::RowExtremes extremes;
};

/// At least as far from zero as any of the numbers, and finite even if they are not.
double Magnitude(const Column& numbers) {
  return numbers.Visit([](const auto& values) {
    using T = ElementOf<decltype(values)>;
    double largest = 0;
    if constexpr (std::is_same_v<T, double>) {
      for (const double value : values) {
        largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : std::numeric_limits<double>::max();
      }
    } else if constexpr (!std::is_same_v<T, std::string_view>) {
      T bits = 0;  // Within a factor of two of the largest, and unlike it, vectorised on any processor.
      for (const T value : values) {
        bits |= value < 0 ? ~value : value;
      }
      largest = static_cast<double>(bits) + 1;
    }
    return largest;
  });
}

}  // namespace

CubedSource CubeSource(const SourcePass& pass, SourceReader& reader, SpillArea& area, ThreadPool& pool,
                       const SourceReader::Progress& progress) {
  CubedSource cubed;
  std::mutex cubed_mutex;
  std::vector<Worker> workers(pool.threads());
  std::deque<OpenSplit> open((workers.size() + kWorkersPerSplit - 1) / kWorkersPerSplit);
  const auto start = [&](OpenSplit& slot) {
    slot.split.emplace(pass.schema, pass.encoder, pass.targets, pass.roots, pass.memory_limit / open.size(), pool);
  };
  const auto finish = [&](OpenSplit& slot) {
    CubedSplit split;
    try {
      split = std::move(*slot.split).Finish(area, pool);
    } catch (...) {
      start(slot);  // Other threads go on adding until they learn of the failure.
      throw;
    }
    start(slot);
    pass.finish_split(split);
    const std::scoped_lock lock(cubed_mutex);
    cubed.splits.push_back(std::move(split));
  };
  std::ranges::for_each(open, start);
  cubed.extremes = {std::vector<double>(pass.schema.states.size()), pass.encoder.coarsest_steps()};
  for (Worker& worker : workers) {
    worker.extremes = cubed.extremes;
  }

  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t number) {
    Worker& worker = workers[number];
    OpenSplit& slot = open[number / kWorkersPerSplit];
    pass.sorter.Sort(columns, rows, number, worker.batch.segments);
    pass.encoder.Join(columns, rows, worker.batch);
    for (const StateId state : pass.states) {
      if (pass.schema[state].kind == &measure::kSumKind && worker.batch.rows != 0) {
        double& largest = worker.extremes.magnitudes[Position(state)];
        largest = std::max(largest, Magnitude(*pass.encoder.ArgumentsOf(worker.batch, {&state, 1}).front()));
      }
    }
    pass.encoder.RefineSteps(columns, worker.extremes.time_steps);
    std::shared_lock adding(slot.mutex);
    slot.split->Add(worker.batch, worker.buffer);
    if (slot.split->IsFull()) {
      adding.unlock();
      if (const std::scoped_lock replacing(slot.mutex); slot.split->IsFull()) {
        finish(slot);
      }
    }
  };
  reader.Stream(pass.encoder.fact_select(), consume, progress);
  pool.ParallelFor(open.size() + 1, [&](size_t slot, size_t /*worker*/) {
    slot < open.size() ? finish(open[slot]) : pass.after_reading();
  });

  for (const Worker& worker : workers) {
    cubed.unmatched_rows.resize(std::max(cubed.unmatched_rows.size(), worker.batch.unmatched_rows.size()));
    cubed.extremes.Admit(worker.extremes);
    for (size_t join = 0; join < worker.batch.unmatched_rows.size(); ++join) {
      cubed.unmatched_rows[join] += worker.batch.unmatched_rows[join];
    }
  }
  return cubed;
}

}  // namespace kyanite::cubing
