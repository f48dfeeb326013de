#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catalog/project.h"
#include "source/moves.h"

namespace kyanite::source {

/// How a built segment stands against the source. Causes read as "PATH has changed".
struct SegmentFreshness {
  std::optional<std::string> stale;   ///< Why it no longer counts. Never set for a frozen one.
  std::optional<std::string> behind;  ///< A file that has rows for it, which it lacks.
  std::vector<Piece> archived;        ///< Of a frozen one: the files that fed it, and are gone or changed.
  /// By join: how a lookup has changed whose old values the segment keeps. Empty if none has.
  std::vector<std::optional<std::string>> kept;
};

/// A fact file with rows that the cube lacks.
struct PendingFile {
  Piece piece;
  std::optional<std::vector<model::Day>> periods;  ///< That hold those rows; unknown until the file is read.
};

/// What a model's segments lack of the source. Between them, the segments that are not stale and the rows that are
/// wanted hold each row of the source once, and the archived rows of frozen segments besides. A file with the same rows
/// as an archived one must have been put in its place first (cubing/archive.h). It does no I/O.
class Backlog {
 public:
  struct Verdicts {
    /// Whether a further segment is to be taken as stale.
    std::function<bool(const catalog::Segment&)> is_redone;
    /// Whether the change of a join's lookup makes no difference to the segment.
    std::function<bool(const catalog::Segment&, size_t join)> is_unaffected;
  };

  /// `star` is that of the segments, if there are any. Moved pieces must have been followed (source/moves.h).
  Backlog(const catalog::ProjectModel& model, const model::Star& star, const FileLister& files,
          const Verdicts& verdicts = {});

  [[nodiscard]] const std::vector<catalog::SegmentPointer>& segments() const { return segments_; }
  /// By segment. The levels of a range are all stale or none.
  [[nodiscard]] const std::vector<SegmentFreshness>& by_segment() const { return by_segment_; }
  [[nodiscard]] const std::vector<PendingFile>& pending() const { return pending_; }
  /// Whether the ledger's list of periods for each file still holds.
  [[nodiscard]] bool trusts_ledger() const { return trusts_ledger_; }

  /// The position of the first segment whose range holds the day.
  [[nodiscard]] std::optional<size_t> SegmentAt(model::Day day) const;
  /// That segment's range, or else the day's period.
  [[nodiscard]] model::DayRange RangeAt(model::Day day) const;
  /// Whether the cube lacks the file's rows in the period.
  [[nodiscard]] bool Wants(const Piece& file, model::Day period) const;
  /// Why the file is pending in the period; or at all, without one.
  [[nodiscard]] std::string Cause(const PendingFile& file, std::optional<model::Day> period) const;

 private:
  void JudgeFacts(const catalog::Segment& segment, SegmentFreshness& freshness) const;
  void JudgeLookups(const model::ModelDefinition& definition, const FileLister& files, const Verdicts& verdicts);
  void FindPending(const catalog::Ledger& ledger);

  std::vector<catalog::SegmentPointer> segments_;
  std::optional<model::CalendarUnit> every_;
  std::vector<Piece> fact_files_;
  bool trusts_ledger_ = true;
  std::vector<SegmentFreshness> by_segment_;
  std::vector<PendingFile> pending_;
};

/// The day from which the ages of segments count: the end of the newest period that has begun and has rows, but no
/// later than tomorrow. So segments do not age while no data arrives, nor through a date that is mistyped into the
/// future.
[[nodiscard]] std::optional<model::Day> AgeOrigin(const model::ModelDefinition& model, const catalog::Ledger& ledger,
                                                  std::span<const catalog::SegmentPointer> segments);

/// Whether a range ended at least `days` before the origin. Never when `days` is 0.
[[nodiscard]] bool IsOlderThan(model::DayRange range, uint32_t days, std::optional<model::Day> origin);

}  // namespace kyanite::source
