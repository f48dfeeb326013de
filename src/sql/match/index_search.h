#pragma once

#include <optional>
#include <string>
#include <variant>

#include "sql/match/column_match.h"
#include "sql/project_view.h"

namespace kyanite::sql {

/// The index that answers one aggregate or projection of a plan.
struct Route {
  const ServedModel* model;
  std::shared_ptr<const scan::Coverage> cube;
  std::vector<const catalog::StoredIndex*> indexes;  ///< As Coverage::ChooseIndexes gives them.
  ColumnMatch columns;

  /// In rows read.
  [[nodiscard]] uint64_t Cost() const;
};

struct IndexSearch {
  dd::ClientContext& context;
  const dd::ClientContext& builder;  ///< Has the settings of the model's build.
  const ServedModel& model;
  std::shared_ptr<const scan::Coverage> cube;
  const BoundSchema& bound;
  const StarMatch& star;
  bool ranks;  ///< Only a top list will do.
};

/// A query can often be put in a schema's terms in several ways: a city as a dimension or through its shop, a year
/// from days or from months. This takes the plainest way that an index holds, or one whose index is much
/// smaller. Without `detail` it tries the rows of
/// table indexes last.
[[nodiscard]] std::variant<Route, route::Miss> SearchIndexes(const IndexSearch& search, bool detail);

/// Settings that change what an expression gives without showing in its bound form.
[[nodiscard]] std::optional<route::Miss> FindSettingInTheWay(const dd::ClientContext& context,
                                                             const dd::ClientContext& builder, const model::Star& star,
                                                             bool depends_on_zone);

}  // namespace kyanite::sql
