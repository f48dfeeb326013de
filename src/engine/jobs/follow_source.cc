#include "engine/jobs/follow_source.h"

#include <algorithm>
#include <utility>

#include "cubing/carry_over.h"
#include "cubing/widening.h"
#include "engine/project_models.h"

namespace kyanite::engine {
namespace {

/// Stamps of the first release have no identity, and take that of the file as it is now.
void CompleteStamps(ModelDraft& draft) {
  const auto complete = [&draft](FileStamp& stamp, const std::string& table) {
    const FileStamp* now = stamp.identity == 0 ? FindPath(draft.TableNamed(table).files, stamp.path) : nullptr;
    const bool gains = now != nullptr && *now == stamp && now->identity != 0;
    stamp.identity = gains ? now->identity : stamp.identity;
    return gains;
  };
  const auto lacks_identity = [](const FileStamp& stamp) { return stamp.identity == 0; };
  catalog::ProjectModel model = draft.stored();
  const std::string& facts = model.definition.fact.text;
  bool has_gained = false;
  for (catalog::SegmentPointer& segment : model.segments) {
    if (std::ranges::none_of(segment->fact_files, lacks_identity)) {
      continue;
    }
    const auto edited = std::make_shared<catalog::Segment>(*segment);
    bool gains = false;
    std::ranges::for_each(edited->fact_files, [&](FileStamp& stamp) { gains |= complete(stamp, facts); });
    for (catalog::LookupVersion& lookup : edited->lookups) {
      std::ranges::for_each(lookup.files, [&](FileStamp& stamp) { gains |= complete(stamp, lookup.table); });
    }
    segment = gains ? edited : segment;
    has_gained |= gains;
  }
  if (has_gained) {
    const auto ledger = std::make_shared<catalog::Ledger>(*model.ledger);
    std::ranges::for_each(ledger->files, [&](catalog::FilePeriods& file) { complete(file.stamp, facts); });
    for (catalog::LookupVersion& lookup : ledger->lookups) {
      std::ranges::for_each(lookup.files, [&](FileStamp& stamp) { complete(stamp, lookup.table); });
    }
    model.ledger = ledger;
    draft.Replace(model);
  }
}

void Recognise(ModelDraft& draft) {
  catalog::ProjectModel model = draft.stored();
  const std::map<model::Day, std::string> conflicts = cubing::RecogniseFiles(model, draft.archive_reader());
  if (!conflicts.empty()) {
    throw UserError(ErrorCode::kDataLoss, "{}.", conflicts.begin()->second);
  }
  draft.Replace(model);
}

/// Whether building the segment again would lose rows, or values that a lookup no longer has.
bool MustOutliveSource(ModelDraft& draft, const catalog::Segment& segment) {
  const model::ModelDefinition& definition = draft.stored().definition;
  const std::vector<FileStamp>& present = draft.source().tables.front()->files;
  const bool has_files =
      std::ranges::all_of(segment.fact_files, [&present](const FileStamp& file) { return Contains(present, file); });
  const bool keeps_values = std::ranges::any_of(definition.joins, [&](const model::JoinDefinition& join) {
    return join.on_change == model::OnChange::kKeep &&
           segment.VersionOf(join.table.text).files != draft.TableNamed(join.table.text).files;
  });
  const bool is_refreshed =
      draft.request().kind == catalog::JobKind::kRefresh && segment.range.Overlaps(draft.request().range);
  return segment.frozen ? !draft.CanReadAgain(segment)
         : has_files    ? keeps_values && !is_refreshed
                        : definition.on_stale == model::OnStale::kCube;
}

/// For a frozen segment that the source can still give.
catalog::Segment WithoutIndexes(catalog::Segment segment, const model::CubeSchema& schema) {
  segment.schema = schema;
  segment.indexes.clear();
  segment.dictionaries.assign(schema.dimensions.size(), {});
  segment.magnitudes.assign(schema.states.size(), 0);
  return segment;
}

/// Returns the segments that have to stay, in the new types.
std::vector<catalog::Segment> WidenSegments(ModelDraft& draft, const std::vector<catalog::SegmentPointer>& segments) {
  const model::CubeSchema& schema = draft.model().schema;
  const std::optional<std::string> obstacle = cubing::FindWideningObstacle(segments.front()->schema, schema);
  std::vector<catalog::Segment> widened;
  std::vector<catalog::SegmentPointer> converted;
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
        widened.push_back(WithoutIndexes(*level, schema));
      }
    }
  }
  if (!converted.empty()) {
    std::ranges::move(draft.builder().Widen(converted), std::back_inserter(widened));
  }
  return widened;
}

/// Publishes none before all have their indexes, since their files may be archived after a job that has died.
void RebuildEmptied(ModelDraft& draft) {
  std::map<uint32_t, std::vector<catalog::SegmentPointer>> by_level;  // A pass fills one level of each range.
  for (const catalog::SegmentPointer& segment : draft.segments()) {
    if (segment->indexes.empty() && draft.CanReadAgain(*segment)) {
      by_level[segment->level].push_back(segment);
    }
  }
  for (const auto& [level, segments] : by_level) {
    draft.report().files_read += draft.builder().AddFromSource(
        segments, MissingIndexes(*segments.front(), draft.model()), [&draft](catalog::Segment segment) {
          std::ignore = draft.EditLedger();  // Its global dictionaries may have grown.
          draft.report().built.push_back(segment.range.Label());
          draft.Put(std::move(segment));
        });
  }
}

/// A column whose type has changed changes what its indexes mean.
void FollowTypes(ModelDraft& draft) {
  const catalog::ProjectModel before = draft.stored();
  const model::Model& model = draft.model();
  const bool is_retyped = !before.segments.empty() && cubing::IsRetyped(before.segments.front()->schema, model.schema);
  std::vector<catalog::Segment> widened =
      is_retyped ? WidenSegments(draft, before.segments) : std::vector<catalog::Segment>();
  catalog::ProjectModel after = before;
  const size_t retired = cubing::CarryOver(after, model);
  if (retired != 0 && !is_retyped && !draft.request().allow_data_loss &&
      (before.definition.on_stale == model::OnStale::kCube ||
       std::ranges::any_of(before.segments, &catalog::Segment::frozen))) {
    RefuseDataLoss(before.segments, model.name, "The source's columns have changed, and building again");
  }
  if (!widened.empty()) {
    auto ledger = std::make_shared<catalog::Ledger>(draft.ledger());
    cubing::WidenLedger(*ledger, before.segments.front()->schema.star, model.schema.star);
    after.ledger = std::move(ledger);
  }
  draft.Replace(after);
  if (retired != 0) {
    draft.Note(fmt::format("The source's columns have changed, which retires {} of the built indexes.", retired));
  }
  for (catalog::Segment& segment : widened) {
    draft.Put(std::move(segment));
  }
  if (!widened.empty()) {
    RebuildEmptied(draft);
  }
}

}  // namespace

void FollowSource(ModelDraft& draft) {
  CompleteStamps(draft);
  Recognise(draft);
  FollowTypes(draft);
}

}  // namespace kyanite::engine
