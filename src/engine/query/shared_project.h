#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/query/live_model.h"

namespace kyanite::engine {

/// A snapshot of the catalog, opened for queries. Its files are pinned.
struct LiveSnapshot {
  struct Model {
    std::shared_ptr<const catalog::ProjectModel> stored;
    std::shared_ptr<const LiveModel> live;
    std::shared_ptr<const LiveModel> former;  ///< Null unless an edit has left one.
  };

  /// The same object for as long as the project has the same.
  struct Outline {
    std::string time_zone;
    std::vector<std::string> table_names;
    std::vector<std::string> naming_models;  ///< The definitions of those with computed columns, which SQL may name.
    std::vector<sql::ViewOutline> views;

    bool operator==(const Outline&) const = default;
  };

  uint64_t version = 0;
  std::shared_ptr<const Outline> outline = std::make_shared<Outline>();
  std::map<std::string, std::shared_ptr<LiveTable>> tables;
  std::map<std::string, Model> models;
  std::map<std::string, std::vector<const sql::ServedModel*>> by_fact;
  std::map<std::string, std::vector<const sql::ServedModel*>> by_lookup;
};

/// What the sessions of one project have in common. Threads may share it.
class SharedProject {
 public:
  /// As the catalog is now. The tables and models that have not changed are those of the last one, with all that is
  /// known of them.
  [[nodiscard]] std::shared_ptr<const LiveSnapshot> Current(Home& home);

 private:
  [[nodiscard]] std::shared_ptr<const LiveSnapshot> Last();

  std::mutex advancing_;
  std::mutex mutex_;
  std::shared_ptr<const LiveSnapshot> last_ = std::make_shared<LiveSnapshot>();
};

}  // namespace kyanite::engine
