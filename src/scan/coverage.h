#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "route/index_choice.h"
#include "source/backlog.h"
#include "storage/segment_reader.h"

namespace kyanite::scan {

using ReaderPointer = std::shared_ptr<const storage::SegmentReader>;

/// A model with a reader for each of its segments. Segments of one pack that have the same lookups share theirs.
struct OpenModel : catalog::ProjectModel {
  /// `pins` keep the model's files.
  OpenModel(catalog::ProjectModel model, const storage::DataFolder& folder, storage::BlockCache& cache,
            const std::shared_ptr<const void>& pins);

  std::vector<ReaderPointer> readers;
  std::vector<uint32_t> reader_numbers;  ///< By segment.
  std::vector<uint32_t> segment_counts;  ///< By reader.

  /// Of the index, in all segments, each of which counts its part of a file. It reads no manifest.
  [[nodiscard]] uint64_t CountFiles(const std::string& index) const;
};

/// The snapshot that stands in for a lookup.
struct ServedSnapshot {
  ReaderPointer reader;
  const catalog::StoredSnapshot* stored;
  std::optional<std::string> change;  ///< How the lookup has changed since, if it has.
  std::string built_at;
};

/// A built model against its source as that is now.
struct ModelFreshness {
  /// `followed` is the model, which has segments, with its moved and recognised files in their places.
  ModelFreshness(const OpenModel& model, const catalog::ProjectModel& followed, const source::FileLister& files,
                 const source::Backlog::Verdicts& verdicts = {});

  source::Backlog backlog;
  std::optional<model::Day> origin;             ///< Of ages, if any file is pending.
  std::map<model::Day, std::string> conflicts;  ///< As RecogniseFiles gives them.
  std::vector<ServedSnapshot> snapshots;        ///< For each lookup the current one, or else the newest.
  std::set<std::string> outdated_snapshots;     ///< The paths of those whose segments' cells are right all the same.
  bool has_dropped_rows = false;                ///< The ledger has all the rows that inner joins dropped.
};

/// Some segments of one reader.
struct CoveredPack {
  ReaderPointer reader;
  std::vector<uint32_t> parts;  ///< Ascending.

  [[nodiscard]] uint64_t RowsOf(const catalog::StoredIndex& index) const;
};

/// The segments that a query reads, and what is true of their rows together.
class Coverage {
 public:
  /// `periods` are those that the query's rows may lie in, of all that the ledger knows; absent for any. The freshness
  /// must outlive it.
  Coverage(const OpenModel& model, const ModelFreshness& own, const std::optional<std::vector<model::Day>>& periods,
           std::span<const route::JoinUse> joins);

  /// Whether it needs a segment to be cubed for it.
  [[nodiscard]] bool lacks_rows() const { return !pending.empty() || !restoring.empty(); }
  /// Takes in the segment of the pending rows.
  void AddPending(const ReaderPointer& reader);

  /// Whether each segment's snapshot of the lookup has the column.
  [[nodiscard]] bool CanDerive(const std::string& table, const model::TableColumn& column) const;

  /// The index of each pack that answers the request; for no packs, one of `example`. Where a pack has none, a segment
  /// of that pack.
  [[nodiscard]] std::variant<std::vector<const catalog::StoredIndex*>, const catalog::Segment*> ChooseIndexes(
      const route::CubeRequest& request) const;

  /// No value of an exact number's dimension, unscaled, is further from zero. Nothing if a segment does not hold it.
  [[nodiscard]] std::optional<double> Magnitude(DimensionId dimension) const;

  /// The microseconds of which all values of the one timestamp that the dimension is computed from are multiples.
  [[nodiscard]] int64_t TimeStepOf(DimensionId dimension) const;

  /// Whether the state is known to be zero in every cell, as the NULL count of a column without NULLs is.
  [[nodiscard]] bool IsAlwaysZero(StateId state) const;

  const ModelFreshness& freshness;
  ReaderPointer example;  ///< Any of the model's.
  const model::CubeSchema& schema;
  std::vector<CoveredPack> packs;
  ReaderPointer pending_rows;
  uint64_t fact_rows = 0;
  std::vector<uint64_t> unmatched_rows;
  std::vector<double> magnitudes;
  std::string built_at;                      ///< Of the oldest segment.
  std::vector<source::PendingFile> pending;  ///< The rows that the query has to take from the source,
  std::optional<std::string> pending_cause;  ///< and why, as in "PATH is new".
  bool is_lasting = false;                   ///< That cause is one that no build mends.
  std::string pending_filter;                ///< If set, the rows are those of the files that pass this SQL.
  /// If set, the query has these joins, and takes the rows that the model's others dropped in place of pending ones.
  std::vector<route::JoinUse> restoring;
  std::optional<std::string> change;    ///< Set when the answer is as built, although the source has changed.
  std::optional<std::string> obstacle;  ///< Why a frozen segment cannot answer, and what to do.

 private:
  void AddSegments(const OpenModel& model, const std::optional<std::vector<model::Day>>& periods,
                   std::span<const route::JoinUse> joins);
  void AddRowsOf(const catalog::Segment& segment);
  void AddPack(const ReaderPointer& reader);
  void NoteOldValues(const model::ModelDefinition& model, const catalog::Segment& segment,
                     const source::SegmentFreshness& own, std::span<const route::JoinUse> joins);
  void FindPending(const model::ModelDefinition& model, const std::optional<std::vector<model::Day>>& periods);
  void Note(const std::optional<std::string>& other) { change = change ? change : other; }
  [[nodiscard]] std::vector<const catalog::Segment*> SegmentsOrExample() const;
};

/// Why some of a query's rows come from the source, and what to do.
[[nodiscard]] std::string DescribePending(const Coverage& cube);

}  // namespace kyanite::scan
