#include "spark/plan.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "catalog/serialization.h"

namespace kyanite::spark {

// NOLINTBEGIN: the library finds these functions by their names, in the types' namespace.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceSplit, files, first_row, end_row)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PlannedSegment, first, end, folder, shards, reducers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SparkPlan, definition, tables, root, memory_limit, ledger, splits, reducers,
                                   shared_folder, value_shares, dictionaries, cardinalities, segments, targets)
// NOLINTEND

std::string SparkPlan::Text() const {
  return nlohmann::json(*this).dump();
}

SparkPlan SparkPlan::Parse(const std::string& text) {
  return nlohmann::json::parse(text).get<SparkPlan>();
}

std::string TaskReport::Text() const {
  std::vector<std::string> manifests(segments.size());
  std::ranges::transform(segments, manifests.begin(), catalog::Serialize<catalog::Fragment>);
  return nlohmann::json{{"ledger", catalog::Serialize(ledger)}, {"segments", manifests}, {"sent_bytes", sent_bytes}}
      .dump();
}

TaskReport TaskReport::Parse(const std::string& text) {
  const nlohmann::json document = nlohmann::json::parse(text);
  TaskReport report{.ledger = catalog::Deserialize<catalog::Ledger>(document.at("ledger")),
                    .sent_bytes = document.at("sent_bytes")};
  for (const nlohmann::json& manifest : document.at("segments")) {
    report.segments.push_back(catalog::Deserialize<catalog::Fragment>(manifest));
  }
  return report;
}

}  // namespace kyanite::spark
