#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/commands.h"
#include "engine/definitions/guess_statistics.h"
#include "engine/definitions/model_names.h"
#include "engine/project_models.h"
#include "engine/project_tables.h"
#include "model/definition_reader.h"
#include "statistics/estimates.h"

namespace kyanite::engine {
namespace {

std::vector<std::string> NamesOf(const model::Model& model, const std::vector<DimensionId>& dimensions) {
  std::vector<std::string> names(dimensions.size());
  std::ranges::transform(dimensions, names.begin(), [&model](DimensionId id) { return model.schema[id].name; });
  return names;
}

void CheckMaximums(const model::ModelDefinition& model, PlanReport& report) {
  for (size_t group = 0; group < model.aggregate_groups.size() && model.max_dimensions; ++group) {
    if (const auto own = model.aggregate_groups[group].max_dimensions; own > model.max_dimensions) {
      report.warnings.push_back(
          fmt::format("Aggregate group {} has max_dimensions {}, above the model's {}. The group's applies.", group + 1,
                      *own, *model.max_dimensions));
    }
  }
}

void CheckSources(Home& home, const catalog::Project& project, const catalog::ProjectModel& model, PlanReport& report) {
  if (model.segments.empty()) {
    return;
  }
  const source::Backlog backlog = CurrentBacklog(home, project, model, model.segments.front()->schema().star);
  const auto stale = std::ranges::find_if(backlog.by_segment(), [](const auto& one) { return one.stale.has_value(); });
  const auto unread = std::ranges::find_if(backlog.pending(), [&model](const source::PendingFile& file) {
    return !file.periods || !model.definition.partition;
  });
  if (stale != backlog.by_segment().end() || unread != backlog.pending().end()) {
    report.warnings.push_back(
        fmt::format("What is built is stale, as {}.",
                    stale != backlog.by_segment().end() ? *stale->stale : backlog.Cause(*unread, std::nullopt)));
  }
}

void CheckRules(const model::Model& model, const catalog::ModelStatistics& statistics, PlanReport& report) {
  constexpr double kLargeJoint = 100'000;
  constexpr double kSketchError = 1.1;
  const auto known = [&](DimensionId id) { return statistics.cardinalities.contains(model.schema[id].value.sql); };
  const auto cardinality = [&](DimensionId id) {
    return static_cast<double>(statistics.cardinalities.at(model.schema[id].value.sql));
  };
  for (const std::vector<DimensionId>& joint : std::set(model.joints.begin(), model.joints.end())) {
    if (!std::ranges::all_of(joint, known)) {
      continue;
    }
    JointSummary& summary = report.joints.emplace_back(NamesOf(model, joint), 1);
    for (const DimensionId id : joint) {
      summary.cardinality_product *= cardinality(id);
    }
    if (summary.cardinality_product > kLargeJoint) {
      report.warnings.push_back(
          fmt::format("The joint [{}] has a cardinality product of {:.0f}, above 100,000. A query for one of its "
                      "dimensions may have to read that many rows.",
                      fmt::join(summary.dimensions, ", "), summary.cardinality_product));
    }
  }
  for (const std::vector<DimensionId>& levels : std::set(model.hierarchies.begin(), model.hierarchies.end())) {
    const auto finer = [&](DimensionId above, DimensionId below) {
      return cardinality(above) > cardinality(below) * kSketchError;
    };
    if (const auto level =
            std::ranges::all_of(levels, known) ? std::ranges::adjacent_find(levels, finer) : levels.end();
        level != levels.end()) {
      report.warnings.push_back(fmt::format(
          "The hierarchy [{}] seems to be listed finest first: {} has more values than {}. List the coarsest first.",
          fmt::join(NamesOf(model, levels), ", "), model.schema[level[0]].name, model.schema[level[1]].name));
    }
  }
}

class IndexOrigins {
 public:
  IndexOrigins(const model::ModelDefinition& definition, const ModelNames& names) {
    for (const model::IndexDefinition& index : definition.indexes) {
      std::vector<DimensionId> dimensions = names.Dimensions(index.dimensions);
      std::ranges::sort(dimensions);
      origins_.emplace(std::move(dimensions), IndexOrigin::kSingle);
    }
    std::set<DimensionId> base;
    for (const model::AggregateGroupDefinition& group : definition.aggregate_groups) {
      std::ranges::copy(names.Dimensions(group.include), std::inserter(base, base.end()));
    }
    if (definition.aggregate_groups.empty()) {
      otherwise_ = IndexOrigin::kBase;
    } else if (definition.base_index) {
      origins_.emplace(std::vector(base.begin(), base.end()), IndexOrigin::kBase);
    }
  }

  [[nodiscard]] IndexOrigin Of(const model::Index& index) const {
    if (index.is_recommended || index.is_table) {
      return index.is_recommended ? IndexOrigin::kRecommended : IndexOrigin::kTable;
    }
    const std::vector<DimensionId>& held = index.shape.dimensions;
    const auto found = origins_.find({held.begin(), held.end() - std::ssize(index.extended)});
    return found != origins_.end() ? found->second : otherwise_;
  }

 private:
  std::map<std::vector<DimensionId>, IndexOrigin> origins_;
  IndexOrigin otherwise_ = IndexOrigin::kGroup;
};

PlanReport Report(Home& home, const catalog::Project& project, const catalog::ProjectModel& stored,
                  const model::Model& model, const catalog::ModelStatistics* statistics, model::SqlAnalyzer& analyzer) {
  const IndexOrigins origins(stored.definition, ModelNames(project, stored.definition, model, analyzer));
  PlanReport report{.model = model.name, .estimated_bytes = 0};
  for (const model::Index& index : model.indexes) {
    std::vector<DimensionId> listed = index.shape.dimensions;
    std::erase_if(listed, [&index](DimensionId id) {
      return std::ranges::binary_search(index.extended, id) || std::ranges::binary_search(index.raw, id);
    });
    IndexSummary& summary =
        report.indexes.emplace_back(index.id, NamesOf(model, listed), index.measures, origins.Of(index));
    summary.built = !stored.segments.empty();
    for (const catalog::SegmentPointer& segment : stored.segments) {
      const catalog::StoredIndex* built = segment->manifest().FindIndex(index.id);
      summary.built = summary.built && built != nullptr;
      summary.rows += built != nullptr ? built->RowsOf(segment->part) : 0;
      summary.bytes += built != nullptr ? built->BytesOf(segment->part) : 0;
    }
    summary.estimate = statistics::EstimateIndex(model.schema, index, statistics);
    report.estimated_bytes = summary.estimate && report.estimated_bytes
                                 ? std::optional(*report.estimated_bytes + summary.estimate->bytes)
                                 : std::nullopt;
  }
  for (const std::string& key : catalog::TableKeys(stored.definition)) {
    for (const Piece& file : project.tables.at(key).table->files) {
      report.source_bytes += file.size;
    }
  }
  CheckSources(home, project, stored, report);
  CheckMaximums(stored.definition, report);
  if (statistics != nullptr) {
    CheckRules(model, *statistics, report);
  }
  return report;
}

}  // namespace

PlanReport PlanModel(Home& home, const std::string& name) {
  const catalog::Project project = home.catalog().Load(home.project());
  const catalog::ProjectModel& stored = FindModel(project, name);
  const auto analyzer = home.database().MakeAnalyzer();
  const model::Model model = Resolve(project, stored, *analyzer);
  return Report(home, project, stored, model, CurrentStatistics(project, stored, model), *analyzer);
}

PlanReport PreviewModel(Home& home, const DefinitionFile& file) {
  model::Definition definition = model::ReadDefinition(file.yaml, file.name, file.folder);
  if (definition.models.size() != 1) {
    throw UserError(ErrorCode::kInvalidDefinition, "A preview is of one model, and {} has {}.", file.name,
                    definition.models.size());
  }
  home.database().CheckTimeZone(definition.time_zone);
  const catalog::Project project = home.catalog().Load(home.project());
  catalog::ProjectModel draft{std::move(definition.models.front()),
                              definition.has_time_zone ? definition.time_zone.text : project.time_zone};
  if (const auto stored = project.models.find(Lower(draft.definition.name.text)); stored != project.models.end()) {
    draft.statistics = stored->second.statistics;
    draft.time_zone = definition.has_time_zone ? draft.time_zone : stored->second.time_zone;
  }
  const auto analyzer = home.database().MakeAnalyzer();
  const model::Model model = Resolve(project, draft, *analyzer);
  const std::optional<catalog::ModelStatistics> statistics = GuessStatistics(project, draft, model, *analyzer);
  return Report(home, project, draft, model, statistics ? &*statistics : nullptr, *analyzer);
}

}  // namespace kyanite::engine
