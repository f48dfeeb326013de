#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/job.h"
#include "model/table.h"
#include "statistics/estimates.h"

// What the engine tells its front ends.

namespace kyanite::engine {

enum class Subject : uint8_t { kTable, kModel, kConnection };
inline constexpr std::array<std::string_view, 3> kSubjectWords = {"table", "model", "connection"};
enum class Action : uint8_t { kAdded, kChanged, kUnchanged, kRemoved };

struct Change {
  Subject subject = Subject::kTable;
  std::string name;
  Action action = Action::kUnchanged;
};

struct ApplyReport {
  std::string project;
  std::vector<Change> changes;
  std::vector<std::string> models_to_build;
  std::vector<std::string> warnings;
  std::set<std::string> copied;  ///< The keys of the tables that it has copied.
};

/// Of bringing databases' tables and topics up to date.
struct CopyReport {
  std::set<std::string> copied;  ///< The tables' keys.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::string> errors;  ///< One for each connection that failed.
};

/// How far the copy of a database's table or a topic is behind.
struct SourceStatus {
  std::string table;
  std::string connection;
  std::string as_of;
  uint64_t lag_seconds = 0;
  uint64_t rows = 0;
  // Of a topic.
  std::optional<uint64_t> messages_behind;  ///< In offsets, which transactions take some of.
  std::optional<uint64_t> messages_set_aside;
  std::vector<std::string> set_aside_files;
  std::optional<std::string> error;  ///< Why the broker could not be asked.
};

/// A table of a connection, as it would be added to a project.
struct TableProposal {
  model::TableDefinition definition;
  std::vector<model::TableColumn> columns;
  std::vector<std::string> notes;
};

/// What in a definition asks for an index.
enum class IndexOrigin : uint8_t { kGroup, kBase, kSingle, kTable, kRecommended };
inline constexpr std::array<std::string_view, 5> kIndexOriginWords = {"group", "base", "single", "table",
                                                                      "recommended"};

struct IndexSummary {
  std::string id;
  std::vector<std::string> dimensions;  ///< Spelled as the definition spells them.
  std::vector<std::string> measures;
  IndexOrigin origin = IndexOrigin::kGroup;
  bool built = false;
  uint64_t rows = 0;  ///< When built.
  uint64_t bytes = 0;
  std::optional<statistics::IndexEstimate> estimate;  ///< Once the model is sampled.
};

struct JointSummary {
  std::vector<std::string> dimensions;
  double cardinality_product = 0;
};

struct PlanReport {
  std::string model;
  std::vector<IndexSummary> indexes;
  std::optional<uint64_t> estimated_bytes;  ///< When every index has an estimate.
  uint64_t source_bytes = 0;
  std::vector<JointSummary> joints;  ///< Once the model is sampled.
  std::vector<std::string> warnings;
};

struct TableReport {
  std::string table;
  catalog::TableStatistics statistics;
};

struct DroppedRows {
  std::string join;  ///< Its alias.
  uint64_t rows = 0;
};

struct BuildReport {
  std::string model;
  bool was_fresh = false;  ///< Nothing was missing or stale, so nothing was built; the figures are the cube's.
  uint64_t fact_rows = 0;  ///< That passed the model's filter, before any join.
  uint64_t job = 0;        ///< Unless it was fresh.
  uint64_t segments = 0;
  std::vector<std::string> built;  ///< The labels of the segments that it wrote.
  uint64_t files_read = 0;         ///< Of the fact table.
  std::vector<std::string> notes;  ///< What else it did.
  std::vector<std::string> warnings;
  uint64_t indexes = 0;
  uint64_t index_rows = 0;
  uint64_t bytes = 0;
  uint64_t source_bytes = 0;  ///< The expansion rate is bytes / source_bytes.
  double seconds = 0;
  std::vector<DroppedRows> dropped;                      ///< For each inner join that dropped any.
  std::optional<statistics::AlgorithmChoice> algorithm;  ///< If it read the source.
};

enum class SegmentState : uint8_t {
  kFresh,
  kBehind,  ///< It lacks some rows or indexes, which a build adds.
  kStale,   ///< A build makes it anew.
  kFrozen,
  kMissing,  ///< The source has rows for it, and it is not built.
  kExpired,  ///< The same, but it is past the model's retention.
};

inline constexpr std::array<std::string_view, 6> kSegmentStateWords = {"fresh",  "behind",  "stale",
                                                                       "frozen", "missing", "expired"};

struct SegmentReport {
  model::DayRange range;
  SegmentState state = SegmentState::kFresh;
  std::optional<std::string> cause;
  uint64_t fact_rows = 0;
  uint64_t indexes = 0;
  uint64_t bytes = 0;  ///< Of its indexes.
  uint64_t files = 0;  ///< Of the fact table, that feed it.
  std::optional<std::string> built_at;
};

struct ModelStatus {
  std::string model;
  std::vector<SegmentReport> segments;
  std::vector<std::string> unread_files;      ///< New or changed, and not yet read by a build.
  std::vector<std::string> unfinished_files;  ///< Still being written, and so not yet part of their tables.
  std::optional<std::string> cause;           ///< The first reason to build; nothing when the model is fresh.
  bool reads_database = false;                ///< Only a build finds out whether that has changed.
};

struct DamageReport {
  std::string model;
  std::string path;
  std::string fault;
};

struct VerifyReport {
  uint64_t files = 0;
  uint64_t bytes = 0;
  std::vector<DamageReport> damaged;
  uint64_t collected_files = 0;  ///< That nothing referred to.
};

/// The cube's size over its source's; nothing for an empty source.
[[nodiscard]] std::optional<double> ExpansionRate(const BuildReport& report);
/// As estimated; nothing, too, without statistics.
[[nodiscard]] std::optional<double> ExpansionRate(const PlanReport& plan);

/// A table or a model as it is defined.
struct DefinitionReport {
  std::string name;
  std::string revision;  ///< Changes whenever the definition does.
  std::string yaml;      ///< A definition file that holds it alone.
};

struct TableSummary : DefinitionReport {
  std::shared_ptr<const model::Table> table;                   ///< As it was last applied or built.
  std::shared_ptr<const catalog::TableStatistics> statistics;  ///< Null until it is analyzed.
  std::string_view source;                                     ///< One of source::kSourceKindWords.
  std::string connection;
};

struct ModelSummary : DefinitionReport {
  model::ModelDefinition definition;
  std::string time_zone;
};

struct ProjectSummary {
  std::string name;
  std::string time_zone;
  std::vector<TableSummary> tables;
  std::vector<ModelSummary> models;
  std::vector<model::ConnectionDefinition> connections;
};

}  // namespace kyanite::engine
