#include "engine/jobs/follow_source.h"

#include <algorithm>
#include <utility>

#include "cubing/carry_over.h"
#include "cubing/widening.h"
#include "engine/jobs/maintenance.h"
#include "engine/project_models.h"

namespace kyanite::engine {
namespace {

void Recognise(ModelDraft& draft) {
  catalog::ProjectModel model = draft.stored();
  draft.FollowMoves(model);
  const std::map<model::Day, std::string> conflicts = cubing::RecogniseFiles(model, draft.archive_reader());
  if (!conflicts.empty()) {
    throw UserError(ErrorCode::kDataLoss, "{}.", conflicts.begin()->second);
  }
  draft.Replace(model);
}

/// Whether building the segment again would lose rows, or values that a lookup no longer has.
bool MustOutliveSource(ModelDraft& draft, const catalog::Segment& segment) {
  const model::ModelDefinition& definition = draft.stored().definition;
  const std::vector<Piece>& present = draft.source().tables.front()->files;
  const bool has_files =
      std::ranges::all_of(segment.fact_files, [&present](const Piece& file) { return Contains(present, file); });
  const bool keeps_values = std::ranges::any_of(definition.joins, [&](const model::JoinDefinition& join) {
    return join.on_change == model::OnChange::kKeep &&
           segment.lookups->VersionOf(join.table.text).files != draft.TableNamed(join.table.text).files;
  });
  const bool is_refreshed =
      draft.request().kind == catalog::JobKind::kRefresh && segment.range.Overlaps(draft.request().range);
  return segment.frozen ? !draft.CanReadAgain(segment)
         : has_files    ? keeps_values && !is_refreshed
                        : definition.on_stale == model::OnStale::kCube;
}

/// Returns the segments that have to stay, in the new types.
std::vector<catalog::Segment> WidenSegments(ModelDraft& draft, const std::vector<catalog::SegmentPointer>& segments) {
  const model::CubeSchema& schema = draft.model().schema;
  const std::optional<std::string> obstacle = cubing::FindWideningObstacle(segments.front()->schema(), schema);
  std::vector<catalog::Segment> widened;
  std::vector<catalog::SegmentPointer> converted;
  // For the frozen segments that the source can still give.
  const auto no_indexes = std::make_shared<catalog::Pack>(
      std::make_shared<model::CubeSchema>(schema),
      catalog::Manifest{std::vector<catalog::StoredDictionary>(schema.dimensions.size()),
                        std::vector<double>(schema.states.size())});
  for (const std::span<const catalog::SegmentPointer> stack : catalog::ByRange(segments)) {
    const bool must_stay = std::ranges::any_of(
        stack, [&draft](const catalog::SegmentPointer& level) { return MustOutliveSource(draft, *level); });
    if (must_stay && obstacle && !draft.request().allow_data_loss) {
      throw UserError(
          ErrorCode::kDataLoss,
          "The segment {} of model '{}' cannot be built again as it is, and {}. Give the column its old type "
          "in the table's `columns`, put the segment's files back, or pass --allow-data-loss.",
          stack.front()->range.Label(), draft.model().name, *obstacle);
    }
    for (const catalog::SegmentPointer& level : stack) {
      if (must_stay && !obstacle) {
        converted.push_back(level);
      } else if (!must_stay && level->frozen) {
        widened.emplace_back(*level).pack = no_indexes;
      }
    }
  }
  if (!converted.empty()) {
    std::ranges::move(draft.builder().packs().Widen(converted, draft.EditLedger()), std::back_inserter(widened));
  }
  return widened;
}

/// A column whose type has changed changes what its indexes mean.
void FollowTypes(ModelDraft& draft) {
  const catalog::ProjectModel before = draft.stored();
  const model::Model& model = draft.model();
  const bool is_retyped =
      !before.segments.empty() && cubing::IsRetyped(before.segments.front()->schema(), model.schema);
  std::vector<catalog::Segment> widened =
      is_retyped ? WidenSegments(draft, before.segments) : std::vector<catalog::Segment>();
  catalog::ProjectModel after = before;
  const auto [retired, losing] = cubing::CarryOver(after, model, !is_retyped);
  if (!losing.empty() && !is_retyped && !draft.request().allow_data_loss &&
      (before.definition.on_stale == model::OnStale::kCube ||
       std::ranges::any_of(before.segments, &catalog::Segment::frozen))) {
    draft.fates().RefuseLoss(losing, "The source's columns have changed, and building again");
  }
  if (!widened.empty()) {
    auto ledger = std::make_shared<catalog::Ledger>(draft.ledger());
    cubing::WidenLedger(*ledger, before.segments.front()->schema().star, model.schema.star);
    after.ledger = std::move(ledger);
  }
  draft.Replace(after);
  if (retired != 0) {
    draft.Note(fmt::format("The source's columns have changed, which retires {} of the built indexes.", retired));
  }
  for (catalog::Segment& segment : widened) {
    draft.Put(std::move(segment));
  }
  if (!widened.empty()) {  // None is published before all have their indexes, since their files may then be archived.
    FillEmptied(draft);
  }
}

}  // namespace

void FollowSource(ModelDraft& draft) {
  Recognise(draft);
  FollowTypes(draft);
}

}  // namespace kyanite::engine
