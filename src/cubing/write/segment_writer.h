#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/progress.h"
#include "cubing/aggregate/layers.h"
#include "cubing/read/source_reader.h"
#include "cubing/read/star_sql.h"
#include "storage/data_folder.h"
#include "storage/segment_reader.h"

namespace kyanite::cubing {

class RemoteCuber;

struct BuildContext {
  const model::Model& model;
  const StarSource& source;
  SourceReader& reader;
  ThreadPool& pool;
  const storage::DataFolder& data;
  storage::BlockCache& cache;
  uint64_t memory_limit;          ///< Besides what `reader` and `cache` use.
  model::Algorithm algorithm;     ///< Not kAuto.
  ProgressListener progress;      ///< It may throw, to stop the build.
  bool is_durable = true;         ///< False for files that will not be published.
  RemoteCuber* remote = nullptr;  ///< If set, it reads the fact table.
};

/// The index with the fewest rows from which the shape can be rolled up; null if there is none.
[[nodiscard]] const catalog::StoredIndex* SmallestCover(const catalog::Manifest& manifest,
                                                        const model::IndexShape& shape);

/// The last steps of a build: moves cubed runs into files, and built files back into runs. Its files are safe from
/// collection for as long as it lives. Threads may share it.
class SegmentWriter {
 public:
  explicit SegmentWriter(const BuildContext& context);

  [[nodiscard]] SpillArea& area() { return area_; }
  /// The memory for cells being aggregated.
  [[nodiscard]] uint64_t cell_limit() const { return cell_limit_; }
  [[nodiscard]] RollUpContext ContextFor(const CodeSpace& codes);
  void Report(std::string_view step, double done);

  /// A new path, under the data folder, for a file that several segments may share.
  [[nodiscard]] std::string SharedPath(std::string_view label, std::string_view extension = "parquet");
  /// The same on this machine, for a file that is not published.
  [[nodiscard]] std::string ScratchPath();
  /// Makes a file at such a path durable.
  void SyncShared(const std::string& path);

  /// The runs of the batch's roots, or with `all` of all its targets. `parts` says, by the number that the runs are to
  /// have, which of the pack's parts go into them, in order. The pack covers them. Its schema is the model's, or one
  /// that widens to it.
  [[nodiscard]] CubedSplit Load(const storage::SegmentReader& stored, const Batch& batch, bool all,
                                const std::map<uint32_t, std::vector<uint32_t>>& parts);

  /// By dimension. One of `known` that has the same size serves again: `codes` must hold all its values.
  [[nodiscard]] std::vector<catalog::StoredDictionary> WriteDictionaries(
      const CodeSpace& codes, std::span<const catalog::StoredDictionary> known);

  /// Writes and syncs the batch's indexes, and puts them into the manifest. The runs of each of `parts` are at least
  /// the roots', or none for a part without rows.
  void WriteIndexes(const Batch& batch, const CodeSpace& codes, std::vector<std::vector<RunPointer>> parts,
                    catalog::Manifest& manifest, const std::function<void()>& on_index);

  /// Nothing if all of the lookup's columns are nested. Each lookup is written once.
  [[nodiscard]] std::optional<catalog::StoredSnapshot> SnapshotOf(const model::Table& lookup);
  /// Offers a snapshot of a lookup as it is now.
  void Offer(const catalog::StoredSnapshot& snapshot);

  /// For the indexes of one pack.
  [[nodiscard]] std::string NewFolder();
  /// Of all that it has written, under the data folder.
  [[nodiscard]] std::vector<std::string> FolderNames();

 private:
  const BuildContext& context_;
  std::mutex mutex_;
  std::deque<storage::DataFolder::BuildFolder> folders_;  // The first is for shared files.
  storage::DataFolder::BuildFolder spill_folder_;
  SpillArea area_;
  uint64_t cell_limit_;
  size_t shared_files_ = 0;
  std::mutex snapshot_mutex_;
  std::vector<catalog::StoredSnapshot> snapshots_;
};

}  // namespace kyanite::cubing
