#pragma once

#include "engine/jobs/model_draft.h"

// What a build does to the segments that are there, before and after it reads new rows.

namespace kyanite::engine {

/// Takes what is missing or damaged out of the segments, wherever it can be built again.
void SetAsideDamage(ModelDraft& draft);

/// Gives a changed lookup's new snapshot to the segments whose cells it would not change, which makes them fresh again.
void ReviewLookups(ModelDraft& draft);

/// Builds the indexes that segments lack, unless those are stale.
void CompleteSegments(ModelDraft& draft);

/// The same for those that have none, without publishing them.
void FillEmptied(ModelDraft& draft);

/// Makes one segment of those that lie wholly in the range. Throws UserError, with the reason, if it cannot.
void MergeRange(ModelDraft& draft, model::DayRange range);

/// Why the segments at these positions, which make up the range, cannot become one; nothing if they can.
[[nodiscard]] std::optional<std::string> FindMergeObstacle(ModelDraft& draft, const source::Backlog& backlog,
                                                           std::span<const size_t> positions, model::DayRange range);

/// Drops the segments that are past the model's retention, unless they are frozen.
void DropExpired(ModelDraft& draft);

/// Merges and freezes segments as the model's settings ask.
void AgeSegments(ModelDraft& draft);

}  // namespace kyanite::engine
