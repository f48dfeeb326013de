#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "catalog/pack.h"
#include "cube/code_vector.h"
#include "cubing/aggregate/code_space.h"
#include "cubing/read/join_index.h"
#include "cubing/read/source_reader.h"
#include "cubing/read/star_sql.h"

namespace kyanite::cubing {

/// A batch of fact rows, joined and without those that an inner join dropped. One thread reuses it for its batches.
class JoinedBatch {
 public:
  size_t rows = 0;
  /// The number of each row's segment, to be set before the join; kAbsent drops the row. Empty when all are in 0.
  std::vector<uint32_t> segments;
  /// In all its batches, as Segment counts them: by segment, then join. It may lack zeros at the end.
  std::vector<uint64_t> unmatched_rows;

 private:
  friend class StarEncoder;

  std::span<const Column> columns_;
  std::vector<Column> kept_columns_;
  std::vector<std::vector<uint32_t>> lookup_rows_;  // By join.
  std::vector<uint8_t> dropped_;
};

/// Joins fact rows to their lookups without ever making the wide table. Each lookup is read once, and its dimensions
/// are encoded there and then; a join is a look-up of a row number. All other dimensions come from the fact stream,
/// as values. So do those of a lookup that does not fit in memory: DuckDB joins that one, and spills. Threads may share
/// it.
class StarEncoder {
 public:
  /// Reads the lookups, for the columns of `needed`. Throws UserError, naming the keys, if a lookup repeats one.
  /// `select` has the other columns that the caller wants streamed. The lookups that it holds take at most about
  /// `memory_limit`.
  StarEncoder(const model::CubeSchema& schema, const StarSource& source, const model::IndexShape& needed,
              SourceReader& reader, FactSelect select, ThreadPool& pool, uint64_t memory_limit = UINT64_MAX);

  /// What to stream for Join.
  [[nodiscard]] const std::string& fact_select() const { return fact_select_; }
  /// Has the dictionaries of the lookups' dimensions alone.
  [[nodiscard]] const CodeSpace& codes() const { return codes_; }
  [[nodiscard]] size_t bytes() const;
  [[nodiscard]] bool IsStreamed(DimensionId dimension) const { return !dimensions_[Position(dimension)].join; }

  /// `batch` borrows from `columns`.
  void Join(std::span<const Column> columns, size_t rows, JoinedBatch& batch) const;

  /// By dimension, what is known before any row is read.
  [[nodiscard]] const std::vector<catalog::TimeStep>& coarsest_steps() const { return coarsest_steps_; }
  /// Makes the steps fit the times in the columns of the stream.
  void RefineSteps(std::span<const Column> columns, std::span<catalog::TimeStep> steps) const;

  /// Of a dimension that is not streamed.
  void Codes(const JoinedBatch& batch, DimensionId dimension, uint32_t* codes) const;
  /// Of a streamed dimension.
  [[nodiscard]] const Column& Values(const JoinedBatch& batch, DimensionId dimension) const;
  /// The Arguments of each state in turn.
  [[nodiscard]] std::vector<const Column*> ArgumentsOf(const JoinedBatch& batch, std::span<const StateId> states) const;

 private:
  /// One row past a lookup's last stands for "no match", and all its columns are NULL.
  struct Lookup {
    std::optional<JoinIndex> index;   // Absent if DuckDB joins it. Its one key column then tells which rows match.
    std::vector<size_t> key_columns;  // In the fact stream; or, in a snowflake:
    std::optional<size_t> parent;
    std::vector<uint32_t> row_of_parent_row;

    [[nodiscard]] uint32_t no_match() const { return index ? index->rows() : 1; }
  };

  struct DimensionSource {
    std::optional<size_t> join;
    cube::CodeVector code_of_row;
    size_t column = 0;       // In the fact stream, without a join.
    size_t time_column = 0;  // There too: the one timestamp that it is computed from, if it has such.
  };

  /// Returns false if it does not fit in `room`.
  bool ReadLookup(size_t join, const StarSource& source, SourceReader& reader, uint64_t room,
                  std::vector<std::vector<Column>>& foreign_keys, Dependencies& dependencies, ThreadPool& pool);
  /// Leaves a lookup to DuckDB.
  void StreamLookup(size_t join);
  void EncodeDimensions(size_t join, std::span<const DimensionId> ids, std::span<Column> values,
                        Dependencies& dependencies, ThreadPool& pool);

  const model::CubeSchema& schema_;
  std::vector<Lookup> lookups_;
  std::vector<DimensionSource> dimensions_;
  std::vector<std::vector<size_t>> argument_columns_;  // By state.
  std::vector<catalog::TimeStep> coarsest_steps_;
  std::string fact_select_;
  CodeSpace codes_;
};

}  // namespace kyanite::cubing
