#include "engine/query/shared_project.h"

#include <algorithm>
#include <utility>

#include "base/activity.h"
#include "base/text.h"
#include "engine/home.h"

namespace kyanite::engine {
namespace {

/// It only stands in for the source, so it keeps no row or value that the source has lost.
catalog::ProjectModel AsCache(catalog::ProjectModel model) {
  model.definition.on_stale = model::OnStale::kSource;
  for (model::JoinDefinition& join : model.definition.joins) {
    join.on_change = model::JoinDefinition().on_change;
  }
  for (catalog::SegmentPointer& segment : model.segments) {
    if (segment->frozen) {
      auto thawed = std::make_shared<catalog::Segment>(*segment);
      thawed->frozen = false;
      segment = std::move(thawed);
    }
  }
  return model;
}

LiveSnapshot::Model Open(Home& home, const std::shared_ptr<const catalog::ProjectModel>& stored) {
  const auto pins = std::make_shared<storage::DataFolder::Pins>(home.data().Pin(stored->Folders()));
  const auto open = [&](catalog::ProjectModel model, bool is_former) {
    return std::make_shared<LiveModel>(scan::OpenModel(std::move(model), home.data(), home.cache(), pins), is_former);
  };
  return {stored, open(*stored, false), stored->former ? open(AsCache(*stored->former), true) : nullptr};
}

void List(const LiveModel& model, LiveSnapshot& snapshot) {
  snapshot.by_fact[Lower(model.definition.fact.text)].push_back(&model);
  if (!model.segments.empty()) {
    for (const catalog::StoredSnapshot& lookup : model.segments.back()->lookups->snapshots) {
      snapshot.by_lookup[Lower(lookup.table)].push_back(&model);
    }
  }
}

LiveSnapshot Advance(Home& home, const LiveSnapshot& last, const catalog::Snapshot& stored) {
  LiveSnapshot next{stored.version};
  LiveSnapshot::Outline outline{stored.time_zone};
  std::map<std::string, LiveTable::Models> users;  // By table.
  for (const auto& [key, model] : stored.models) {
    const auto known = last.models.find(key);
    const LiveSnapshot::Model& own = next.models[key] =
        known != last.models.end() && known->second.stored == model ? known->second : Open(home, model);
    if (!model->definition.computed_columns.empty()) {
      outline.naming_models.push_back(catalog::DefinitionText(*model));
    }
    List(*own.live, next);
    if (own.former) {
      List(*own.former, next);
    }
    for (const std::string& table : catalog::SourceKeys(stored, model->definition)) {
      users[table].push_back(model);
    }
  }
  const std::function<std::shared_ptr<LiveTable>(const std::string&)> open = [&](const std::string& key) {
    std::shared_ptr<LiveTable>& own = next.tables[key];
    if (!own) {
      const std::shared_ptr<const catalog::ProjectTable>& table = stored.tables.at(key);
      LiveTable::Inputs inputs;
      for (const model::ViewInput& input : table->table->inputs) {
        inputs.push_back(open(Lower(input.table->name)));
      }
      own = std::make_shared<LiveTable>(table, std::move(users[key]), stored.time_zone, std::move(inputs));
      const auto known = last.tables.find(key);
      known != last.tables.end() && known->second->IsOf(*own) ? void(own = known->second) : own->Pin(home.data());
    }
    return own;
  };
  for (const auto& [key, table] : stored.tables) {
    outline.table_names.push_back(open(key)->name());
    if (table->definition.sql) {
      const auto uses_it = [&key](const auto& entry) { return catalog::Uses(entry.second->definition, key); };
      outline.views.push_back({table->table->name, table->table->sql, std::ranges::any_of(stored.models, uses_it)});
    }
  }
  next.outline = last.outline;
  if (outline != *last.outline) {
    next.outline = std::make_shared<LiveSnapshot::Outline>(std::move(outline));
  }
  return next;
}

}  // namespace

std::shared_ptr<const LiveSnapshot> SharedProject::Last() {
  const std::scoped_lock lock(mutex_);
  return last_;
}

std::shared_ptr<const LiveSnapshot> SharedProject::Current(Home& home) {
  catalog::Catalog& catalog = home.catalog();
  if (std::shared_ptr<const LiveSnapshot> last = Last(); last->version == catalog.Version() && last->version != 0) {
    return last;
  }
  const auto alone = LockInTime(advancing_);
  std::shared_ptr<const LiveSnapshot> snapshot = Last();
  // Asking again after pinning shows that the files were still the catalog's by then.
  for (bool is_first = snapshot->version == 0;
       std::exchange(is_first, false) || snapshot->version != catalog.Version();) {
    snapshot = std::make_shared<LiveSnapshot>(Advance(home, *snapshot, *catalog.Current(home.project())));
  }
  const std::scoped_lock lock(mutex_);
  return last_ = snapshot;
}

}  // namespace kyanite::engine
