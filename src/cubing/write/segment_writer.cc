#include "cubing/write/segment_writer.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "cubing/read/stored_cells.h"
#include "cubing/widening.h"
#include "cubing/write/extended_columns.h"
#include "cubing/write/index_output.h"
#include "cubing/write/snapshot.h"
#include "storage/files.h"
#include "storage/index_writer.h"

namespace kyanite::cubing {
namespace {

/// Of the memory limit. The rest is for what sorting and writing hold for a moment.
constexpr double kCellShare = 0.7;
constexpr double kRunShare = 0.15;

/// Of one of a run's dimensions.
catalog::CodeBounds BoundsOf(const Run& run, DimensionId dimension) {
  const RunShape& shape = run.shape();
  catalog::CodeBounds bounds{.min = UINT32_MAX, .max = 0};
  for (size_t number = 0; number < run.blocks(); ++number) {
    const CellBlock block = run.block(number);
    std::vector<uint32_t> codes(block.rows());
    shape.layout.Unpack(std::ranges::find(shape.order, dimension) - shape.order.begin(), block.keys(), codes);
    const auto [least, greatest] = std::ranges::minmax(codes);
    bounds = {std::min(bounds.min, least), std::max(bounds.max, greatest)};
  }
  return bounds;
}

/// `runs` are by target, and then by part.
void NotePartBounds(const Batch& batch, std::span<const std::vector<RunPointer>> runs, catalog::Manifest& manifest) {
  manifest.part_bounds.resize(manifest.dictionaries.size());
  std::set<DimensionId> noted;
  for (size_t target = 0; target < runs.size(); ++target) {
    for (const DimensionId dimension : batch.targets[target].order) {
      if (noted.insert(dimension).second) {
        std::vector<catalog::CodeBounds>& bounds = manifest.part_bounds[Position(dimension)];
        bounds.resize(manifest.parts);
        std::ranges::transform(runs[target], bounds.begin(), [dimension](const RunPointer& run) {
          return run ? BoundsOf(*run, dimension) : catalog::CodeBounds();
        });
      }
    }
  }
}

}  // namespace

const catalog::StoredIndex* SmallestCover(const catalog::Manifest& manifest, const model::IndexShape& shape) {
  const catalog::StoredIndex* best = nullptr;
  for (const catalog::StoredIndex& index : manifest.indexes) {
    if ((best == nullptr || index.rows < best->rows) && index.shape.Covers(shape)) {
      best = &index;
    }
  }
  return best;
}

SegmentWriter::SegmentWriter(const BuildContext& context)
    : context_(context),
      spill_folder_(context.data.CreateLocal(context.model.name)),
      area_(context.data.root() / spill_folder_.name, static_cast<uint64_t>(context.memory_limit * kRunShare)),
      cell_limit_(static_cast<uint64_t>(context.memory_limit * kCellShare)) {
  std::ignore = NewFolder();
}

std::string SegmentWriter::NewFolder() {
  const std::scoped_lock lock(mutex_);
  return folders_
      .emplace_back(context_.is_durable ? context_.data.Create(context_.model.name)
                                        : context_.data.CreateLocal(context_.model.name))
      .name;
}

RollUpContext SegmentWriter::ContextFor(const CodeSpace& codes) {
  return {context_.model.schema, codes, area_, cell_limit_ / context_.pool.threads()};
}

void SegmentWriter::Report(std::string_view step, double done) {
  if (const std::scoped_lock lock(mutex_); context_.progress) {
    context_.progress(step, done);
  }
}

std::string SegmentWriter::SharedPath(std::string_view label, std::string_view extension) {
  const std::scoped_lock lock(mutex_);
  return fmt::format("{}/{}-{}.{}", folders_.front().name, label, shared_files_++, extension);
}

std::string SegmentWriter::ScratchPath() {
  const std::scoped_lock lock(mutex_);
  return fmt::format("{}/scratch-{}", spill_folder_.name, shared_files_++);
}

void SegmentWriter::SyncShared(const std::string& path) {
  if (context_.is_durable) {
    const std::filesystem::path whole = context_.data.root() / path;
    storage::SyncFile(whole);
    storage::SyncFile(whole.parent_path());
    storage::SyncFile(context_.data.root());
  }
}

CubedSplit SegmentWriter::Load(const storage::SegmentReader& stored, const Batch& batch, bool all,
                               const std::map<uint32_t, std::vector<uint32_t>>& parts) {
  const bool widens = IsRetyped(stored.segment().schema(), context_.model.schema);
  const Recoding recoding = widens ? WidenCodes(stored, context_.model.schema) : Recoding{CodesOf(stored)};
  CubedSplit cubed{recoding.codes};
  for (const auto& [number, own] : parts) {
    cubed.runs[number].resize(batch.targets.size());
  }
  context_.pool.ParallelFor(
      all ? batch.targets.size() : batch.layers.front().size(), [&](size_t task, size_t /*worker*/) {
        const size_t target = all ? task : batch.layers.front()[task];
        const auto& [index, order] = batch.targets[target];
        const catalog::StoredIndex& parent = *SmallestCover(stored.segment().manifest(), index->shape);
        const RunShape shape = cubed.codes.ShapeOf(order, index->shape.states);
        for (const auto& [number, own] : parts) {
          cubed.runs.at(number)[target] =
              RollUpStored(stored, parent, own, shape, ContextFor(cubed.codes), widens ? &recoding : nullptr);
        }
      });
  return cubed;
}

std::vector<catalog::StoredDictionary> SegmentWriter::WriteDictionaries(
    const CodeSpace& codes, std::span<const catalog::StoredDictionary> known) {
  std::vector<catalog::StoredDictionary> stored(codes.dictionaries.size());
  context_.pool.ParallelFor(stored.size(), [&](size_t dimension, size_t /*worker*/) {
    const auto& dictionary = codes.dictionaries[dimension];
    if (!dictionary) {
      return;
    }
    if (!known.empty() && !known[dimension].path.empty() && known[dimension].size == dictionary->size()) {
      stored[dimension] = known[dimension];
      return;
    }
    const std::string path = SharedPath("dictionary");
    stored[dimension] =
        storage::WriteDictionary(context_.data.root() / path, context_.model.schema.dimensions[dimension], *dictionary);
    stored[dimension].path = path;
    SyncShared(path);
  });
  return stored;
}

void SegmentWriter::WriteIndexes(const Batch& batch, const CodeSpace& codes, std::vector<std::vector<RunPointer>> parts,
                                 catalog::Manifest& manifest, const std::function<void()>& on_index) {
  const model::Model& model = context_.model;
  const size_t targets = batch.targets.size();
  for (size_t target = parts.front().size(); target < targets; ++target) {
    const auto& [index, order] = batch.targets[target];
    parts.front().push_back(std::make_shared<Run>(codes.ShapeOf(order, index->shape.states), area_));
  }
  const std::string folder = NewFolder();
  const RollUpContext cube = ContextFor(codes);
  const OutputContext output{cube, model.settings, context_.data.root(), folder, context_.pool, context_.is_durable};
  catalog::Manifest written{.indexes = std::vector<catalog::StoredIndex>(targets)};
  const auto take = [&](size_t target, catalog::StoredIndex stored) {
    stored.layout = model::LayoutIdentity(model, *batch.targets[target].index);
    written.indexes[target] = std::move(stored);
  };
  std::vector<std::vector<RunPointer>> shared(targets, std::vector<RunPointer>(parts.size()));
  std::vector<ExtendedColumnCheck> checks(parts.size(), ExtendedColumnCheck(model, batch.targets));
  context_.pool.ParallelFor(parts.size(), [&](size_t part, size_t /*worker*/) {
    ThreadPool alone(1);
    const auto consume = [&](size_t target, const RunPointer& run) {
      checks[part].Inspect(target, *run, codes);
      parts.size() == 1 ? take(target, WriteIndex(*batch.targets[target].index, *run, output))
                        : void(shared[target][part] = run);
      on_index();
    };
    if (!parts[part].empty()) {
      CubeByLayers(batch.targets, batch.layers, std::move(parts[part]), cube, parts.size() == 1 ? context_.pool : alone,
                   consume);
    }
  });
  std::ranges::for_each(checks,
                        [this](const ExtendedColumnCheck& check) { check.Conclude(context_.source, context_.reader); });
  if (manifest.parts = parts.size(); manifest.parts > 1) {
    NotePartBounds(batch, shared, manifest);
    context_.pool.ParallelFor(targets, [&](size_t target, size_t /*worker*/) {
      take(target, WriteSharedIndex(*batch.targets[target].index, std::exchange(shared[target], {}), output));
    });
  }
  if (context_.is_durable) {  // Only now, so that the disk takes the small files together.
    const std::vector<const catalog::DataFile*> files = written.Files();
    context_.pool.ParallelFor(files.size(), [&](size_t file, size_t /*worker*/) {
      storage::SyncFile(context_.data.root() / files[file]->path);
    });
    storage::SyncFile(context_.data.root() / folder);
    storage::SyncFile(context_.data.root());
  }
  std::set<std::string> ids;
  std::ranges::transform(written.indexes, std::inserter(ids, ids.end()), &catalog::StoredIndex::id);
  std::erase_if(manifest.indexes, [&ids](const catalog::StoredIndex& index) { return ids.contains(index.id); });
  std::ranges::move(written.indexes, std::back_inserter(manifest.indexes));
}

std::optional<catalog::StoredSnapshot> SegmentWriter::SnapshotOf(const model::Table& lookup) {
  const std::scoped_lock lock(snapshot_mutex_);
  if (const auto known = std::ranges::find(snapshots_, lookup.name, &catalog::StoredSnapshot::table);
      known != snapshots_.end()) {
    return *known;
  }
  const std::string path = SharedPath("snapshot");
  std::optional<catalog::StoredSnapshot> snapshot = WriteSnapshot(context_.data.root() / path, lookup, context_.reader);
  if (snapshot) {
    snapshot->path = path;
    SyncShared(path);
    snapshots_.push_back(*snapshot);
  }
  return snapshot;
}

void SegmentWriter::Offer(const catalog::StoredSnapshot& snapshot) {
  const std::scoped_lock lock(snapshot_mutex_);
  if (std::ranges::find(snapshots_, snapshot.table, &catalog::StoredSnapshot::table) == snapshots_.end()) {
    snapshots_.push_back(snapshot);
  }
}

std::vector<std::string> SegmentWriter::FolderNames() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names(folders_.size());
  std::ranges::transform(folders_, names.begin(), &storage::DataFolder::BuildFolder::name);
  names.push_back(spill_folder_.name);
  return names;
}

}  // namespace kyanite::cubing
