#pragma once

#include <optional>

#include "cube/code_set.h"
#include "cube/dictionary.h"
#include "cube/interner.h"
#include "scan/scan_plan.h"
#include "sql/duckdb/internal.h"

namespace kyanite::sql {

/// The one column that a predicate reads; nothing if it reads none or several, or is volatile.
[[nodiscard]] std::optional<dd::ColumnBinding> OnlyColumnOf(const dd::Expression& predicate);

/// The codes for which a predicate over one dimension is true. Comparisons with constants search a dictionary that
/// `is_ordered` as SQL orders its values; any other predicate is run once on each value, by DuckDB, which keeps its
/// exact meaning. Nothing if that fails: the value that it failed on may be in no row that the query's other predicates
/// keep.
[[nodiscard]] std::optional<cube::CodeSet> PassingCodes(dd::ClientContext& context, const dd::Expression& predicate,
                                                        const cube::Dictionary& dictionary, bool is_ordered);

/// Of 64-bit integers; without NULL.
[[nodiscard]] std::vector<int64_t> SortedIntegers(const cube::Interner& keys);

/// The codes of the keys, and with `matches_null` those of NULL.
[[nodiscard]] cube::CodeSet CodesOfKeys(const cube::Interner& keys, bool matches_null,
                                        const cube::Dictionary& dictionary, bool is_ordered);

/// The dimension that a column stands for, if any.
using DimensionFinder = std::function<std::optional<DimensionId>(dd::ColumnBinding)>;

/// Narrows a scan by what the predicates say of each dimension, and takes out those that this settles.
void PushPredicates(dd::ClientContext& context, std::vector<ExpressionPointer>& predicates,
                    const DimensionFinder& dimension_of, const scan::ScanPlan& plan, std::span<scan::ScanGroup> groups);

}  // namespace kyanite::sql
