#pragma once

#include <map>
#include <utility>
#include <vector>

#include "sql/execute/scan_operator.h"
#include "sql/match/column_match.h"

namespace kyanite::sql {

/// Makes the columns of a match's lookups into derived dimensions of its scan, where one plain key leads to them from a
/// dimension. The other lookups have to be joined.
class DerivedColumns {
 public:
  /// Takes those lookups out of the match. Each of the plan's groups has one version of them.
  DerivedColumns(ColumnMatch& match, const ScanEnvironment& environment, scan::ScanPlan& plan);

  /// Points the expression's columns of those lookups at dimensions, which the plan gains.
  void Rewrite(ExpressionPointer& expression);

 private:
  struct Link {
    const model::Table* table;
    dd::ColumnBinding foreign;
    size_t key;
  };

  [[nodiscard]] DimensionId Add(dd::ColumnBinding column);
  /// Returns the host.
  DimensionId FindSteps(dd::ColumnBinding column, const catalog::Lookups& lookups,
                        std::vector<scan::LookupStep>& steps) const;

  scan::ScanPlan& plan_;
  std::map<dd::idx_t, Link> links_;  // By number in the star.
  std::map<std::pair<dd::idx_t, dd::idx_t>, DimensionId> ids_;
};

}  // namespace kyanite::sql
