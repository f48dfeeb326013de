#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/column.h"
#include "base/error.h"

namespace kyanite::sql {

/// Where a query may take its data from.
enum class RoutePolicy : uint8_t {
  kAuto,
  kCube,  ///< Fails, with the reason, where kAuto would read the source.
  kSource,
  kAutoOnce,  ///< As kAuto, for the only query of a process: what it decodes serves no other.
};

enum class ServedBy : uint8_t { kCube, kSource, kMixed };
inline constexpr std::array<std::string_view, 3> kServedByWords = {"cube", "source", "mixed"};

/// One read of an index.
struct IndexUse {
  std::string name;  ///< "model/id".
  std::vector<std::string> dimensions;
  uint64_t rows = 0;
};

/// What a model's definition lacks to answer a query.
struct Addition {
  std::string model;
  std::string yaml;  ///< Keys of the model, whose entries go beside those that it has.
};

struct QueryStats {
  ServedBy served_by = ServedBy::kCube;
  std::vector<IndexUse> indexes;
  std::vector<std::string> notes;  ///< On how the indexes are read, for explain.
  uint64_t rows_scanned = 0;
  uint64_t bytes_scanned = 0;
  uint64_t files_scanned = 0;
  uint64_t files_total = 0;
  double elapsed_ms = 0;
  bool approximate = false;  ///< A sketch answered an exact question.
  bool full_scan = false;    ///< For want of an index, it went through a large snapshot. `reason` says why.
  bool truncated = false;    ///< The rows past the request's limit are left out.
  bool cached = false;       ///< It comes from the server's cache of results.
  bool reused_plan = false;  ///< It was not parsed and bound again.
  bool repeatable = false;   ///< Of a restricted session's query: the same data gives the same answer at any time.
  /// Of such a query: whether the tables and models that it read are still as they were.
  std::function<bool()> is_current;
  std::optional<std::string> reason;  ///< Why the source was read, and what to change.
  std::optional<Addition> addition;
  std::optional<std::string> stale_warning;  ///< Set when the cube answered although its source has changed.
  std::optional<std::string> built_at;       ///< Of the oldest index used; ISO 8601, UTC.
  std::optional<std::string> as_of;          ///< Of the oldest copy of a database's table or a topic that was used.
};

/// How a column's text is to be shown.
enum class CellKind : uint8_t {
  kText,
  kBoolean,  ///< "true" or "false".
  kNumber,   ///< Digits, or "inf", "-inf", "nan" or "-nan".
};

struct ResultColumn {
  std::string name;
  std::string type;  ///< DuckDB's name for it.
  CellKind kind = CellKind::kText;
  /// The type of its values in a batch: its own for booleans, numbers, dates and timestamps, and else text.
  ValueType held{.kind = TypeKind::kText};
};

/// A query that is bound, and not run.
struct QueryDescription {
  std::vector<ResultColumn> columns;         ///< Empty if they depend on a parameter whose type is open.
  std::vector<std::string> parameter_types;  ///< Of $1, $2 and so on; empty text where the query leaves it open.
};

/// A table as a session sees it.
struct VisibleTable {
  std::string schema;  ///< Empty if its name has none; SQL then finds it in `main`.
  std::string name;
  std::vector<ResultColumn> columns;
};

/// Some rows of a result, at least one, by column.
using Batch = std::vector<Column>;
using BatchPointer = std::shared_ptr<const Batch>;

/// The part of an answer that is still to be computed. For one thread at a time.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  /// Null at the end. Brings `stats` up to date. After it has thrown, it throws again.
  [[nodiscard]] virtual BatchPointer Next(QueryStats& stats) = 0;
  /// Says that no batch is needed until the client asks again.
  virtual void Suspend() {}
};

/// An answer. Its rows are computed as they are taken, so a large one is never held whole. Until it is complete it
/// needs the session that gave it, which must run nothing else.
struct QueryResult {
  std::vector<ResultColumn> columns;  ///< Empty for a statement that returns nothing, such as SET.
  std::deque<BatchPointer> batches;   ///< Computed, and not yet taken.
  std::shared_ptr<BatchSource> rest;  ///< Null once all rows are computed.
  uint64_t row_count = 0;             ///< Of those computed so far.
  QueryStats stats;                   ///< Final once `rest` is null.

  /// Computes rows until `batches` hold so many bytes, or all rows.
  void Buffer(uint64_t bytes = UINT64_MAX);
  /// Null at the end.
  [[nodiscard]] BatchPointer Take();
};

/// Each value as a cast to VARCHAR gives it; nothing for NULL. Valid during the call only.
using RowVisitor = std::function<void(std::span<const std::optional<std::string_view>> row)>;

/// The same text, for a column of a batch.
[[nodiscard]] Column Printed(const ResultColumn& column, const Column& values);
void ForEachRow(std::span<const ResultColumn> columns, const Batch& batch, const RowVisitor& visit);
/// Takes all the rows.
void ForEachRow(QueryResult& result, const RowVisitor& visit);

/// A result of the text that `write_rows` passes to its visitor.
[[nodiscard]] QueryResult TextResult(std::vector<ResultColumn> columns,
                                     const std::function<void(const RowVisitor&)>& write_rows);

/// How a query ended. `error` is null unless it failed.
using EndListener = std::function<void(uint64_t rows, const QueryStats& stats, const UserError* error)>;
/// Tells `listener` once: when the last row is computed, the query fails, or the result is dropped.
void WhenEnded(QueryResult& result, EndListener listener);

}  // namespace kyanite::sql
