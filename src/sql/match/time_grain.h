#pragma once

#include <functional>
#include <optional>
#include <span>

#include "base/ids.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {

/// A way to cut time into buckets, finest first. Each nests in all later ones, except that weeks nest only in kAll.
enum class TimeUnit : uint8_t { kExact, kSecond, kMinute, kHour, kDay, kWeek, kMonth, kQuarter, kYear, kAll };

/// A dimension that is the start of the bucket in which `base` lies, as date_trunc('month', base) is.
struct TimeGrain {
  DimensionId dimension;
  const dd::Expression* value;
  const dd::Expression* base;  ///< A part of `value`.
  TimeUnit unit;
  bool is_utc;
  /// How far its values lie from 1970 at most, in their type's ticks. Unset where no data is known.
  std::function<double()> magnitude;
};

[[nodiscard]] std::optional<TimeGrain> AsTimeGrain(dd::ClientContext& context, DimensionId dimension,
                                                   dd::Expression& value, bool is_utc);

/// If `node` gives the same for all times in a bucket of one of `grains`, puts it in terms of the first such grain's
/// own expression, and returns the place of that. It may be a part of a date, a coarser grain, or a comparison with a
/// constant on a bucket's edge.
ExpressionPointer* UseTimeGrain(dd::ClientContext& context, ExpressionPointer& node, std::span<const TimeGrain> grains);

/// The timestamp of which `node` might need only the day; null if there is none.
[[nodiscard]] const dd::Expression* FindTimestamp(dd::ClientContext& context, ExpressionPointer& node);

}  // namespace kyanite::sql
