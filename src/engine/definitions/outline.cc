#include "engine/definitions/outline.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "engine/definitions/model_names.h"
#include "engine/home.h"
#include "engine/project_models.h"
#include "sql/access/visible_columns.h"

namespace kyanite::engine {
namespace {

class Outliner {
 public:
  Outliner(const catalog::Project& project, const catalog::ProjectModel& stored, const catalog::Access& access,
           model::SqlAnalyzer& analyzer)
      : definition_(stored.definition),
        access_(access),
        analyzer_(analyzer),
        model_(Resolve(project, stored, analyzer)),
        names_(project, definition_, model_, analyzer),
        outline_{.name = model_.name, .fact = model_.schema.star.fact} {}

  /// Nothing if the reader cannot tell which rows the model has: totals without its filter, or one of its inner joins,
  /// would not be the model's.
  std::optional<ModelOutline> Outline() && {
    const model::Star& star = model_.schema.star;
    if (!AdmitTable(0) || !AddJoins() || (star.filter && !MayRead(*star.filter))) {
      return std::nullopt;
    }
    outline_.filter = star.filter;
    if (star.partition && MayRead(star.partition->value)) {
      outline_.partition = star.partition;
    }
    for (size_t position = 0; position < definition_.dimensions.size(); ++position) {
      AddDimension(IdAt<DimensionId>(position));
    }
    for (const model::ExtendedColumn& extended : model_.extended_columns) {
      AddDimension(extended.column);
    }
    for (const auto& [name, sql] : definition_.measures) {
      MeasureOutline measure{name, analyzer_.Aggregate(names_.scope(), sql)};
      if (std::ranges::all_of(measure.Parts(), [this](const Expression* part) { return MayRead(*part); })) {
        outline_.measures.push_back(std::move(measure));
      }
    }
    for (const model::AggregateGroupDefinition& group : definition_.aggregate_groups) {
      outline_.groups.push_back({Shown(group.include), Shown(group.mandatory), ShownRules(group.hierarchies),
                                 ShownRules(group.joints), group.max_dimensions});
    }
    return std::move(outline_);
  }

 private:
  bool AdmitTable(uint32_t number) {
    const model::Table& table = *names_.scope().tables()[number].table;
    const catalog::Grant* grant = access_.Find(table);
    if (grant != nullptr) {
      for (const model::TableColumn* column : sql::VisibleColumns(table, grant)) {
        readable_[number].insert(column->name);
      }
    }
    return grant != nullptr;
  }

  [[nodiscard]] bool MayRead(const Expression& value) const {
    return std::ranges::all_of(value.columns, [this](const StarColumn& column) {
      const auto table = readable_.find(column.table);
      return table != readable_.end() && table->second.contains(column.name);
    });
  }

  /// Returns whether all inner joins are readable.
  bool AddJoins() {
    const auto may_read = [this](const model::JoinKey& key) { return MayRead(key.foreign) && MayRead(key.primary); };
    uint32_t number = 0;
    for (const model::Join& join : model_.schema.star.joins) {
      if (AdmitTable(++number) && std::ranges::all_of(join.AllKeys(), may_read)) {
        outline_.joins.emplace(number, join);
      } else if (join.type == model::JoinType::kInner) {
        return false;
      } else {
        readable_.erase(number);
      }
    }
    return true;
  }

  void AddDimension(DimensionId id) {
    if (MayRead(model_.schema[id].value)) {
      outline_.dimensions.emplace(id, model_.schema[id]);
    }
  }

  [[nodiscard]] std::vector<DimensionId> Shown(const std::vector<model::Located>& names) const {
    std::vector<DimensionId> ids = names_.Dimensions(names);
    std::erase_if(ids, [this](DimensionId id) { return !outline_.dimensions.contains(id); });
    return ids;
  }

  [[nodiscard]] std::vector<std::vector<DimensionId>> ShownRules(
      const std::vector<std::vector<model::Located>>& rules) const {
    std::vector<std::vector<DimensionId>> shown;
    for (const std::vector<model::Located>& rule : rules) {
      if (std::vector<DimensionId> ids = Shown(rule); ids.size() > 1) {
        shown.push_back(std::move(ids));
      }
    }
    return shown;
  }

  const model::ModelDefinition& definition_;
  const catalog::Access& access_;
  model::SqlAnalyzer& analyzer_;
  model::Model model_;
  ModelNames names_;
  ModelOutline outline_;
  std::map<uint32_t, std::set<std::string>> readable_;  // Columns, by the table's number.
};

}  // namespace

std::vector<const Expression*> MeasureOutline::Parts() const {
  std::vector<const Expression*> parts;
  if (call.argument) {
    parts.push_back(&*call.argument);
  }
  for (const Expression& partner : call.partners) {
    parts.push_back(&partner);
  }
  if (call.filter) {
    parts.push_back(&*call.filter);
  }
  return parts;
}

std::vector<ModelOutline> Engine::Outline(const catalog::Access& access) {
  const catalog::Project project = home_->catalog().Load(home_->project());
  const auto analyzer = home_->database().MakeAnalyzer();
  std::vector<ModelOutline> outlines;
  for (const auto& [key, stored] : project.models) {
    if (access.Find(*project.tables.at(Lower(stored.definition.fact.text)).table) == nullptr) {
      continue;
    }
    try {
      if (std::optional<ModelOutline> outline = Outliner(project, stored, access, *analyzer).Outline()) {
        outlines.push_back(*std::move(outline));
      }
    } catch (const UserError&) {
      if (access.is_full()) {  // Else the message might name what is hidden.
        throw;
      }
    }
  }
  return outlines;
}

}  // namespace kyanite::engine
