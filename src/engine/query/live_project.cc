#include "engine/query/live_project.h"

#include <algorithm>

#include "base/text.h"

namespace kyanite::engine {
namespace {

using Models = std::span<const sql::ServedModel* const>;
using Traces = std::vector<std::weak_ptr<const void>>;

Models ModelsIn(const std::map<std::string, std::vector<const sql::ServedModel*>>& models, const std::string& table) {
  const auto found = models.find(Lower(table));
  return found == models.end() ? Models() : found->second;
}

/// Adds the objects that are replaced whenever a query on the table may get another answer.
void Trace(const LiveSnapshot& snapshot, const std::string& key, const TableStatePointer& state, Traces& traces) {
  state->error ? traces.emplace_back(state) : traces.emplace_back(state->table);
  const auto add = [&](const sql::ServedModel* model) {
    traces.emplace_back(snapshot.models.at(Lower(model->name())).stored);
  };
  std::ranges::for_each(ModelsIn(snapshot.by_fact, key), add);
  for (const sql::ServedModel* model : ModelsIn(snapshot.by_lookup, key)) {
    if (model->definition.on_stale == model::OnStale::kCube) {  // Its snapshot may answer with other rows.
      add(model);
    }
  }
}

}  // namespace

LiveProject::LiveProject(Home& home)
    : home_(std::make_shared<Home>(home, home.project())), shared_(home.shared_project()) {
  Refresh();
}

void LiveProject::Refresh() {
  assessments_.clear();
  tables_.clear();
  snapshot_ = shared_->Current(*home_);
}

bool LiveProject::LookAgain() {
  bool has_changed = false;
  for (const auto& [key, state] : tables_) {
    has_changed |= snapshot_->tables.at(key)->Now(*home_, true)->listing != state->listing;
  }
  return has_changed;
}

std::function<bool()> LiveProject::Witness() {
  std::vector<std::string> keys;
  Traces traces{snapshot_->outline};
  for (const auto& [key, state] : tables_) {
    Trace(*snapshot_, keys.emplace_back(key), state, traces);
  }
  return [home = home_, shared = shared_, keys = std::move(keys), traces = std::move(traces)] {
    const std::shared_ptr<const LiveSnapshot> snapshot = shared->Current(*home);
    Traces now{snapshot->outline};
    for (const std::string& key : keys) {
      if (const auto table = snapshot->tables.find(key); table != snapshot->tables.end()) {
        Trace(*snapshot, key, table->second->Now(*home), now);
      }
    }
    return std::ranges::equal(traces, now, [](const auto& left, const auto& right) {
      return !left.owner_before(right) && !right.owner_before(left);
    });
  };
}

const TableStatePointer* LiveProject::StateOf(const std::string& table) {
  std::string key = Lower(table);
  if (const auto known = tables_.find(key); known != tables_.end()) {
    return &known->second;
  }
  const auto live = snapshot_->tables.find(key);
  return live == snapshot_->tables.end() ? nullptr
                                         : &tables_.emplace(std::move(key), live->second->Now(*home_)).first->second;
}

std::shared_ptr<const model::Table> LiveProject::FindTable(const std::string& name) {
  const TableStatePointer* state = StateOf(name);
  return state != nullptr ? (*state)->table : nullptr;
}

std::optional<std::string> LiveProject::AsOf() {
  std::optional<std::string> oldest;
  for (const auto& [key, state] : tables_) {
    oldest = state->as_of && (!oldest || state->as_of < oldest) ? state->as_of : oldest;
  }
  return oldest;
}

const UserError* LiveProject::FindFault(const std::string& table) {
  const std::optional<UserError>& error = (*StateOf(table))->error;
  return error ? &*error : nullptr;
}

Models LiveProject::ModelsOfFact(const std::string& table) {
  return ModelsIn(snapshot_->by_fact, table);
}

Models LiveProject::ModelsOfLookup(const std::string& table) {
  return ModelsIn(snapshot_->by_lookup, table);
}

const scan::ModelFreshness& LiveProject::FreshnessOf(const sql::ServedModel& model,
                                                     std::span<const route::JoinUse> joins) {
  const model::Star& star = model.schema().star;
  std::vector<TableStatePointer> tables(star.table_count());
  for (size_t number = 0; number < tables.size(); ++number) {
    tables[number] = *StateOf(star.table(number).name);
  }
  // NOLINTNEXTLINE(*-static-cast-downcast): this view gives out no other kind.
  std::shared_ptr<Assessment> assessment =
      static_cast<const LiveModel&>(model).Assess(*home_, std::move(tables), joins);
  const scan::ModelFreshness& freshness = assessment->freshness();
  assessments_.emplace(&freshness, std::move(assessment));
  return freshness;
}

scan::ReaderPointer LiveProject::FindCubed(const sql::PendingRows& rows) {
  return assessments_.at(&rows.cube.freshness)->FindCubed(rows);
}

scan::ReaderPointer LiveProject::CubePending(const sql::PendingRows& rows, const std::function<void()>& check) {
  return assessments_.at(&rows.cube.freshness)->CubePending(*home_, rows, check);
}

}  // namespace kyanite::engine
