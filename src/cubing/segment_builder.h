#pragma once

#include <functional>
#include <span>
#include <vector>

#include "catalog/ledger.h"
#include "cubing/folding.h"
#include "cubing/pack_builder.h"
#include "cubing/read/period_sorter.h"

namespace kyanite::cubing {

/// Makes segments from the source. Their files are written and synced, and the caller publishes them.
class SegmentBuilder {
 public:
  /// Gets the segments of each pack as it is finished, one call at a time.
  using Receiver = std::function<void(Segments)>;

  struct Ingestion {
    FactInput fact_input;
    std::vector<catalog::SegmentPointer> built;  ///< Their dictionaries' sizes help to choose the sort orders.
    /// Called once the files are read, before any segment is written. The ledger is up to date by then.
    std::function<void(const PeriodMap&)> on_period_map = [](const PeriodMap& /*period_map*/) {};
    /// Whether a range that got rows is still wanted, given the files' periods.
    std::function<bool(model::DayRange)> is_wanted = [](model::DayRange /*range*/) { return true; };
    /// The segment that a range's new cells are added to; null when they make one alone. It is asked once.
    std::function<catalog::SegmentPointer(model::DayRange, uint64_t cells)> base =
        [](model::DayRange /*range*/, uint64_t /*cells*/) { return nullptr; };
    /// Whether a range that the input sends rows to is a folded one.
    std::function<bool(model::DayRange)> is_folded = [](model::DayRange /*range*/) { return false; };
    std::optional<FoldRules> folding;  ///< If further ranges may be folded.
    Receiver receive;
  };

  /// `schema` is the model's. `ledger` gains what the passes find. It and the context must outlive the builder.
  SegmentBuilder(const BuildContext& context, catalog::SchemaPointer schema, catalog::Ledger& ledger)
      : context_(context), ledger_(ledger), writer_(context), packs_(context, writer_, std::move(schema)) {}

  [[nodiscard]] SegmentWriter& writer() { return writer_; }
  [[nodiscard]] PackBuilder& packs() { return packs_; }

  /// The lookups as they are now, with their snapshots.
  [[nodiscard]] catalog::LookupsPointer CurrentLookups();
  /// Offers them, so that new segments share the object.
  void Offer(catalog::LookupsPointer lookups) { lookups_ = std::move(lookups); }

  /// Reads the files once, and builds every segment that they feed.
  void Ingest(const Ingestion& ingestion);

  /// A segment without rows.
  [[nodiscard]] catalog::Segment Empty(model::DayRange range);

  /// Builds indexes from the files that fed the segments, which have not changed. The segments are of different ranges,
  /// in order, and share their dictionaries. Returns how many files it read.
  size_t AddFromSource(StoredSegments segments, const IndexList& indexes, const Receiver& receive);

  /// Then AddFromSource builds all indexes of any segments anew.
  [[nodiscard]] bool is_remote() const { return context_.remote != nullptr; }

 private:
  struct Pass;
  /// Called before the facts are read.
  using Planner = std::function<void(const FoldEvidence&)>;

  [[nodiscard]] catalog::Segment NewSegment(model::DayRange range);
  /// Returns the SELECT that gives the numbers.
  [[nodiscard]] std::string NumberValues(const measure::State& state, const StarSource& source);
  [[nodiscard]] Pass Read(const FactInput& fact_input, const IndexList& indexes, StoredSegments built,
                          const Planner& plan = {});
  /// Also checks that the source is still what was read.
  void CopyLookups(const FactInput& fact_input);
  /// Writes the pack of some of a pass's segments, each with the rows of its base if it has one.
  void WritePack(Pass& pass, std::span<const uint32_t> numbers, StoredSegments bases, Segments& segments,
                 const std::function<void()>& on_index);
  [[nodiscard]] Segments CubeRemotely(const FactInput& fact_input, StoredSegments built, PeriodMap& period_map);
  void IngestRemotely(const Ingestion& ingestion);

  const BuildContext& context_;
  catalog::Ledger& ledger_;
  SegmentWriter writer_;
  PackBuilder packs_;
  catalog::LookupsPointer lookups_;
};

}  // namespace kyanite::cubing
