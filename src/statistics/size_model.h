#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/progress.h"
#include "statistics/sampling.h"

namespace kyanite::statistics {

/// What the advisor reads sources with. An exception from `progress` ends the work.
struct Sampler {
  cubing::SourceReader& reader;
  size_t threads;
  ProgressListener progress;

  [[nodiscard]] SamplingContext For(std::string step) const;
  /// The value of a SELECT of one BIGINT.
  [[nodiscard]] uint64_t Count(const std::string& select) const;
};

/// A table that is there twice counts once.
[[nodiscard]] uint64_t SourceBytes(std::span<const model::Table* const> tables);

/// About `wanted` of a table's `rows`, the same each time; all of them if there are no more.
[[nodiscard]] std::string SampleSql(const model::Table& table, uint64_t rows, uint64_t wanted);

/// The rows and bytes of indexes that are not built, from a sample of the joined rows. Lists of dimensions ascend,
/// unless they are an `order`.
class SizeModel {
 public:
  /// Reads the fact table. Only the dimensions and states of `used` may be asked about. All must outlive it.
  SizeModel(const model::CubeSchema& schema, const cubing::StarSource& source, const model::IndexShape& used,
            const Sampler& sampler);

  [[nodiscard]] const model::CubeSchema& schema() const { return schema_; }
  [[nodiscard]] double fact_rows() const { return fact_rows_; }
  [[nodiscard]] double segments() const { return periods_.distinct; }
  /// 1 for a dimension that is not sampled.
  [[nodiscard]] double Cardinality(DimensionId id) const { return columns_[Position(id)].distinct; }

  /// Whether nearly every value of `from` comes with one value of `to`.
  [[nodiscard]] bool Determines(DimensionId from, DimensionId to);
  /// Into how many parts each dimension cuts the cells of those before it, if there are rows enough.
  [[nodiscard]] std::vector<double> Branching(std::span<const DimensionId> order);
  /// The order that a build would choose.
  [[nodiscard]] std::vector<DimensionId> OrderOf(const model::IndexShape& shape,
                                                 const model::IndexLayout& layout) const;

  /// In all segments together.
  [[nodiscard]] double Rows(const std::vector<DimensionId>& dimensions);
  [[nodiscard]] bool IsCounted(const std::vector<DimensionId>& dimensions) const;
  /// Reads the fact table again, to count the rows of these indexes to within a few percent.
  void CountRows(std::span<const std::vector<DimensionId>> indexes);

  [[nodiscard]] double Bytes(const model::IndexShape& shape, const model::IndexLayout& layout);
  [[nodiscard]] double StateBytes(StateId id, double rows) const;
  [[nodiscard]] double DictionaryBytes(DimensionId id) const;

 private:
  struct SampledColumn {
    std::vector<uint32_t> codes;
    uint32_t seen = 1;                // Distinct values in the sample.
    double distinct = 1;              // And in all rows.
    double width = 0;                 // Of a value, once compressed.
    std::optional<double> deviation;  // Of 64-bit integers.
  };
  struct SampledState {
    double magnitude = 0;  // The root mean square of its unscaled argument.
    double nulls = 0;      // As a share of the rows.
  };

  [[nodiscard]] SampledColumn Encode(const Column& values) const;
  /// Of each sampled row's period and values.
  [[nodiscard]] std::vector<uint64_t> HashRows(const std::vector<DimensionId>& dimensions) const;
  /// How often two rows that are alike in some dimensions differ in another; 1 if the sample has too few such rows.
  [[nodiscard]] double ShareOfChanges(const std::vector<DimensionId>& alike, DimensionId id);
  /// Of a column with so many runs, whose values ascend within each of `stretches`.
  [[nodiscard]] double ColumnBytes(const SampledColumn& column, double rows, double runs, double stretches) const;
  [[nodiscard]] double Extrapolate(std::span<const uint64_t> hashes) const;

  const model::CubeSchema& schema_;
  const cubing::StarSource& source_;
  const Sampler& sampler_;
  double fraction_ = 1;
  double fact_rows_ = 0;
  SampledColumn periods_;
  std::vector<SampledColumn> columns_;  // By dimension.
  std::vector<SampledState> states_;
  std::map<std::pair<DimensionId, DimensionId>, bool> dependencies_;
  std::map<std::vector<DimensionId>, std::vector<std::pair<uint32_t, uint32_t>>> pairs_;  // Of rows that are alike.
  std::map<std::vector<DimensionId>, double> estimated_;
  std::map<std::vector<DimensionId>, double> counted_;
};

}  // namespace kyanite::statistics
