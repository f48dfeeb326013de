#include "sql/match/time_grain.h"

#include <duckdb/common/enums/date_part_specifier.hpp>
#include <duckdb/execution/expression_executor.hpp>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

using Id = dd::LogicalTypeId;
using Part = dd::DatePartSpecifier;
using Test = dd::ExpressionType;

bool Nests(TimeUnit fine, TimeUnit coarse) {
  return fine == coarse || coarse == TimeUnit::kAll || (fine < coarse && fine != TimeUnit::kWeek);
}

/// Zero for a type that is not a date or a timestamp.
int64_t TicksPerDay(const dd::LogicalType& type) {
  constexpr int64_t kSeconds = 86'400;
  switch (type.id()) {
    case Id::DATE:
      return 1;
    case Id::TIMESTAMP_SEC:
      return kSeconds;
    case Id::TIMESTAMP_MS:
      return kSeconds * 1000;
    case Id::TIMESTAMP:
    case Id::TIMESTAMP_TZ:
      return kSeconds * 1'000'000;
    case Id::TIMESTAMP_NS:
      return kSeconds * 1'000'000'000;
    default:
      return 0;
  }
}

/// The types that DuckDB's date functions take.
bool IsTime(const dd::LogicalType& type) {
  return type.id() == Id::DATE || type.id() == Id::TIMESTAMP || type.id() == Id::TIMESTAMP_TZ;
}

struct NamedPart {
  TimeUnit unit;        ///< The coarsest that determines it.
  bool is_unit = true;  ///< Truncating to it gives the start of that unit's bucket.
};

std::optional<NamedPart> PartNamed(const std::string& name) {
  Part part = Part::INVALID;
  if (name == "monthname" || name == "last_day" || name == "dayname") {
    return NamedPart{name == "dayname" ? TimeUnit::kDay : TimeUnit::kMonth};
  }
  switch (dd::TryGetDatePartSpecifier(name, part) ? part : Part::INVALID) {
    case Part::MILLENNIUM:
    case Part::CENTURY:
    case Part::DECADE:
    case Part::ERA:
      return NamedPart{TimeUnit::kYear, false};
    case Part::YEAR:
      return NamedPart{TimeUnit::kYear};
    case Part::QUARTER:
      return NamedPart{TimeUnit::kQuarter};
    case Part::MONTH:
      return NamedPart{TimeUnit::kMonth};
    case Part::WEEK:
    case Part::YEARWEEK:
    case Part::ISOYEAR:
      return NamedPart{TimeUnit::kWeek, part != Part::ISOYEAR};
    case Part::DAY:
    case Part::DOW:
    case Part::ISODOW:
    case Part::DOY:
      return NamedPart{TimeUnit::kDay};
    case Part::HOUR:
      return NamedPart{TimeUnit::kHour};
    case Part::MINUTE:
      return NamedPart{TimeUnit::kMinute};
    case Part::SECOND:
      return NamedPart{TimeUnit::kSecond};
    default:
      return std::nullopt;
  }
}

std::optional<std::string> TextOf(dd::ClientContext& context, const dd::Expression& expression) {
  const std::optional<dd::Value> value =
      expression.return_type.id() == Id::VARCHAR ? Fold(context, expression) : std::nullopt;
  return value && !value->IsNull() ? std::optional(dd::StringValue::Get(*value)) : std::nullopt;
}

/// Of a call such as date_part('month', x).
std::optional<NamedPart> PartArgument(dd::ClientContext& context, const dd::BoundFunctionExpression& call) {
  const std::optional<std::string> name = call.children.size() == 2 && IsTime(call.children[1]->return_type)
                                              ? TextOf(context, *call.children[0])
                                              : std::nullopt;
  return name ? PartNamed(*name) : std::nullopt;
}

TimeUnit UnitOfFormat(std::string_view format) {
  constexpr auto kLetters = std::to_array<std::pair<std::string_view, TimeUnit>>({
      {"%Yy", TimeUnit::kYear},
      {"mbBh", TimeUnit::kMonth},
      {"aAwudjUWVGx", TimeUnit::kDay},
      {"HIp", TimeUnit::kHour},
      {"M", TimeUnit::kMinute},
      {"S", TimeUnit::kSecond},
  });
  TimeUnit unit = TimeUnit::kYear;
  for (size_t at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 1)) {
    at += format.substr(at + 1).starts_with('-') ? 2 : 1;
    const auto* letter = std::ranges::find_if(kLetters, [&](const auto& entry) {
      return at < format.size() && entry.first.find(format[at]) != std::string_view::npos;
    });
    unit = std::min(unit, letter == kLetters.end() ? TimeUnit::kExact : letter->second);
  }
  return unit;
}

/// The coarsest unit of which buckets of this length are made, if they start at a midnight.
TimeUnit UnitOfSeconds(double seconds) {
  constexpr auto kLengths = std::to_array<std::pair<double, TimeUnit>>(
      {{86'400, TimeUnit::kDay}, {3600, TimeUnit::kHour}, {60, TimeUnit::kMinute}, {1, TimeUnit::kSecond}});
  const auto* whole = std::ranges::find_if(
      kLengths, [seconds](const auto& entry) { return seconds > 0 && std::fmod(seconds, entry.first) == 0; });
  return whole == kLengths.end() ? TimeUnit::kExact : whole->second;
}

/// Of time_bucket's width. Months are counted from a January, and all else from a midnight.
TimeUnit UnitOfWidth(dd::interval_t width) {
  if (width.months == 0) {
    return width.micros % dd::Interval::MICROS_PER_SEC != 0
               ? TimeUnit::kExact
               : UnitOfSeconds((86'400.0 * width.days) + (static_cast<double>(width.micros) / 1e6));
  }
  return width.months % 12 == 0 ? TimeUnit::kYear : width.months % 3 == 0 ? TimeUnit::kQuarter : TimeUnit::kMonth;
}

/// A time of which only the bucket of `need` matters.
struct Step {
  ExpressionPointer* time;
  TimeUnit need;
  bool keeps_start = true;      ///< The step above it leaves a time in its bucket, or moves it to a bucket's start.
  bool counts_seconds = false;  ///< In a DOUBLE, which far from 1970 rounds a bucket's last microsecond up.
};

/// With `any_cast`, a step need only keep the order of times.
std::optional<Step> StepInto(dd::ClientContext& context, dd::Expression& node, TimeUnit need, bool any_cast) {
  if (TicksPerDay(node.return_type) == 0) {
    return std::nullopt;
  }
  if (node.GetExpressionClass() == dd::ExpressionClass::BOUND_CAST) {
    ExpressionPointer& inner = node.Cast<dd::BoundCastExpression>().child;
    const Id to = node.return_type.id();
    const bool has_date = to == Id::DATE || inner->return_type.id() == Id::DATE;
    // A wall time that a zone skips moves when it becomes an instant, perhaps to the next day.
    if (TicksPerDay(inner->return_type) == 0 || (!any_cast && !has_date && to != Id::TIMESTAMP)) {
      return std::nullopt;
    }
    return Step{&inner, has_date ? std::max(need, TimeUnit::kDay) : need};
  }
  if (node.GetExpressionClass() != dd::ExpressionClass::BOUND_FUNCTION) {
    return std::nullopt;
  }
  auto& call = node.Cast<dd::BoundFunctionExpression>();
  const std::string& name = call.function.name;
  if (const auto part = name == "date_trunc" || name == "datetrunc" ? PartArgument(context, call) : std::nullopt) {
    return Step{&call.children[1], Nests(part->unit, need) ? need : part->unit,
                part->is_unit && (Nests(part->unit, need) || Nests(need, part->unit))};
  }
  const bool buckets = name == "time_bucket" && call.children.size() == 2 && node.return_type.id() != Id::TIMESTAMP_TZ;
  if (const std::optional<dd::Value> width = buckets ? Fold(context, *call.children[0]) : std::nullopt;
      width && !width->IsNull()) {
    return Step{&call.children[1], UnitOfWidth(dd::IntervalValue::Get(*width)), false};
  }
  const bool shifts = (name == "+" || name == "-") && call.children.size() == 2 &&
                      node.return_type.id() == Id::TIMESTAMP && IsTime(call.children[0]->return_type) &&
                      call.children[1]->return_type.id() == Id::INTERVAL;
  if (const std::optional<dd::Value> shift = shifts ? Fold(context, *call.children[1]) : std::nullopt;
      shift && !shift->IsNull() && dd::IntervalValue::Get(*shift).micros == 0) {
    return Step{&call.children.front(), std::min(need, TimeUnit::kDay), false};
  }
  return std::nullopt;
}

std::vector<Step> Descend(dd::ClientContext& context, Step first, bool any_cast) {
  std::vector<Step> path{first};
  while (const std::optional<Step> next = StepInto(context, **path.back().time, path.back().need, any_cast)) {
    path.push_back(*next);
  }
  return path;
}

/// Of floor(epoch(time) / seconds).
std::optional<Step> TimeCounted(dd::ClientContext& context, dd::BoundFunctionExpression& floor) {
  const auto called = [](dd::Expression& part, std::string_view name) {
    const auto* call = As<dd::BoundFunctionExpression>(part);
    return call != nullptr && call->function.name == name ? &part.Cast<dd::BoundFunctionExpression>() : nullptr;
  };
  dd::BoundFunctionExpression* quotient = called(*floor.children.front(), "/");
  dd::BoundFunctionExpression* epoch = quotient != nullptr ? called(*quotient->children.front(), "epoch") : nullptr;
  const std::optional<dd::Value> seconds =
      epoch != nullptr && epoch->children.front()->return_type.id() == Id::TIMESTAMP
          ? Fold(context, *quotient->children[1])
          : std::nullopt;
  if (!seconds || seconds->IsNull()) {
    return std::nullopt;
  }
  return Step{
      .time = &epoch->children.front(), .need = UnitOfSeconds(seconds->GetValue<double>()), .counts_seconds = true};
}

/// Of date_diff(part, one, other) with one constant. It counts the edges of the part's buckets between the two.
std::optional<Step> TimeCompared(dd::ClientContext& context, dd::BoundFunctionExpression& call) {
  const TimeUnit unit =
      PartNamed(TextOf(context, *call.children[0]).value_or("")).value_or(NamedPart{TimeUnit::kExact}).unit;
  const bool flipped = call.children[2]->IsFoldable();
  ExpressionPointer& time = call.children[flipped ? 1 : 2];
  if (unit < TimeUnit::kDay || !call.children[flipped ? 2 : 1]->IsFoldable() ||
      time->return_type.id() != Id::TIMESTAMP) {
    return std::nullopt;
  }
  return Step{&time, unit == TimeUnit::kWeek ? TimeUnit::kDay : unit};
}

/// The time that `node` is worked out from, and how much of it that takes.
std::optional<Step> TimeRead(dd::ClientContext& context, ExpressionPointer& node) {
  if (node->GetExpressionType() == Test::OPERATOR_IS_NULL || node->GetExpressionType() == Test::OPERATOR_IS_NOT_NULL) {
    return Step{&node->Cast<dd::BoundOperatorExpression>().children.front(), TimeUnit::kAll};
  }
  if (node->GetExpressionClass() == dd::ExpressionClass::BOUND_FUNCTION) {
    auto& call = node->Cast<dd::BoundFunctionExpression>();
    const std::string& name = call.function.name;
    if (name == "floor") {
      return TimeCounted(context, call);
    }
    if (name == "date_diff" || name == "datediff") {
      return TimeCompared(context, call);
    }
    const bool takes_time = !call.children.empty() && IsTime(call.children[0]->return_type);
    if (const auto part = takes_time && call.children.size() == 1 ? PartNamed(name) : std::nullopt) {
      return Step{&call.children.front(), part->unit};
    }
    if (const auto part = name == "date_part" || name == "datepart" ? PartArgument(context, call) : std::nullopt) {
      return Step{&call.children[1], part->unit};
    }
    if (const auto format = takes_time && name == "strftime" ? TextOf(context, *call.children[1]) : std::nullopt) {
      return Step{&call.children.front(), UnitOfFormat(*format)};
    }
  }
  return TicksPerDay(node->return_type) != 0 ? std::optional(Step{&node, TimeUnit::kExact}) : std::nullopt;
}

const Step* FindStep(const std::vector<Step>& path, const dd::Expression& time) {
  const auto found = std::ranges::find_if(path, [&time](const Step& step) { return (*step.time)->Equals(time); });
  return found == path.end() ? nullptr : &*found;
}

ExpressionPointer* UseForFunction(dd::ClientContext& context, Step first, std::span<const TimeGrain> grains) {
  const std::vector<Step> path = Descend(context, first, false);
  for (const TimeGrain& grain : grains) {
    const Step* base = FindStep(path, *grain.base);
    // Where clocks change, an hour's start may not tell which of two hours it is, but it tells the day.
    const bool needs_days = grain.base->return_type.id() == Id::TIMESTAMP_TZ && !grain.is_utc;
    if (base == nullptr || !Nests(grain.unit, base->need) || (needs_days && base->need < TimeUnit::kDay)) {
      continue;
    }
    constexpr double kDaysCountedExactly = 45'000;
    if (first.counts_seconds &&
        (base != &path.front() ||
         (grain.magnitude && grain.magnitude() > kDaysCountedExactly * TicksPerDay(grain.value->return_type)))) {
      continue;
    }
    if (const Step* itself = FindStep(path, *grain.value)) {
      return itself->time;
    }
    ExpressionPointer& start = *base->time;
    start = dd::BoundCastExpression::AddCastToType(context, grain.value->Copy(), grain.base->return_type);
    return grain.value->return_type == grain.base->return_type ? &start : &start->Cast<dd::BoundCastExpression>().child;
  }
  return nullptr;
}

/// A comparison by order of a time with a constant.
struct Range {
  std::vector<Step> path;
  dd::Value bound;
};

std::optional<Range> AsRange(dd::ClientContext& context, dd::Expression& node) {
  const Test test = node.GetExpressionType();
  if (test != Test::COMPARE_LESSTHAN && test != Test::COMPARE_LESSTHANOREQUALTO && test != Test::COMPARE_GREATERTHAN &&
      test != Test::COMPARE_GREATERTHANOREQUALTO) {
    return std::nullopt;
  }
  auto& comparison = node.Cast<dd::BoundComparisonExpression>();
  const bool flipped = comparison.left->IsFoldable();
  ExpressionPointer& time = flipped ? comparison.right : comparison.left;
  std::optional<dd::Value> bound = TicksPerDay(time->return_type) != 0
                                       ? Fold(context, flipped ? *comparison.left : *comparison.right)
                                       : std::nullopt;
  if (!bound || bound->IsNull()) {
    return std::nullopt;
  }
  return Range{Descend(context, {&time, TimeUnit::kExact}, true), *std::move(bound)};
}

/// Times around a range's bound, on which its comparison and a grain are both tried.
class EdgeProbe {
 public:
  EdgeProbe(dd::ClientContext& context, const dd::Expression& base, const dd::Value& bound)
      : context_(context), base_(base) {
    const dd::LogicalType& type = base.return_type;
    const bool is_date = type.id() == Id::DATE;
    const dd::Value start = bound.CastAs(context, type);
    const int64_t day = TicksPerDay(type);
    const int64_t ticks = is_date ? start.GetValueUnsafe<int32_t>() : start.GetValueUnsafe<int64_t>();
    times_.Initialize(context, {type});
    if (std::abs(ticks) > (is_date ? INT32_MAX : INT64_MAX) - (2 * day)) {
      return;
    }
    // A date as an upper bound reaches to the next midnight.
    std::vector<int64_t> times{ticks - 1, ticks, ticks + 1, ticks + day - 1, ticks + day, ticks + day + 1};
    // Clocks that go back pass an edge twice, some quarters of an hour apart.
    constexpr int64_t kQuarters = 12;
    const bool has_zone = type.id() == Id::TIMESTAMP_TZ || bound.type().id() == Id::TIMESTAMP_TZ;
    for (int64_t quarter = -kQuarters; has_zone && !is_date && quarter <= kQuarters; ++quarter) {
      times.insert(times.end(), {ticks + (quarter * day / 96), ticks + day + (quarter * day / 96)});
    }
    Column column(Storage::kInt64);
    column.values<int64_t>() = std::move(times);
    times_.SetCardinality(column.size());
    FillVector(context, column, 0, column.size(), times_.data[0]);
  }

  /// `comparison` in terms of `grain`, if the point where its result changes is the edge of a bucket.
  [[nodiscard]] std::optional<std::pair<Test, dd::Value>> Translate(const dd::Expression& comparison,
                                                                    const dd::Expression& grain) {
    if (times_.size() == 0) {
      return std::nullopt;
    }
    const std::vector<dd::Value> truths = Evaluate(comparison);
    for (const size_t edge : {1, 2, 4, 5}) {  // Each is one tick after the time before it.
      if (truths[edge] == truths[edge - 1]) {
        continue;
      }
      const std::vector<dd::Value> buckets = Evaluate(grain);
      for (size_t time = 0; time < truths.size(); ++time) {
        if ((buckets[time] >= buckets[edge]) != (truths[time] == truths[edge])) {
          return std::nullopt;
        }
      }
      return std::pair(
          dd::BooleanValue::Get(truths[edge]) ? Test::COMPARE_GREATERTHANOREQUALTO : Test::COMPARE_LESSTHAN,
          buckets[edge]);
    }
    return std::nullopt;
  }

 private:
  void ReadFromTimes(ExpressionPointer& node) const {
    if (node->Equals(base_)) {
      node = dd::make_uniq<dd::BoundReferenceExpression>(base_.return_type, 0);
    } else {
      dd::ExpressionIterator::EnumerateChildren(*node, [this](ExpressionPointer& child) { ReadFromTimes(child); });
    }
  }

  std::vector<dd::Value> Evaluate(const dd::Expression& expression) {
    ExpressionPointer copy = expression.Copy();
    ReadFromTimes(copy);
    dd::Vector results(copy->return_type);
    dd::ExpressionExecutor(context_, *copy).ExecuteExpression(times_, results);
    std::vector<dd::Value> values(times_.size());
    for (size_t time = 0; time < values.size(); ++time) {
      values[time] = results.GetValue(time);
    }
    return values;
  }

  dd::ClientContext& context_;
  const dd::Expression& base_;
  dd::DataChunk times_;
};

ExpressionPointer* UseForRange(dd::ClientContext& context, ExpressionPointer& node, const Range& range,
                               std::span<const TimeGrain> grains) {
  if (std::ranges::any_of(grains, [&](const TimeGrain& grain) { return FindStep(range.path, *grain.value); })) {
    return nullptr;  // It is over a dimension as it stands.
  }
  for (const TimeGrain& grain : grains) {
    if (FindStep(range.path, *grain.base) == nullptr) {
      continue;
    }
    try {
      if (auto edge = EdgeProbe(context, *grain.base, range.bound).Translate(*node, *grain.value)) {
        node = MakeComparison(edge->first, grain.value->Copy(), MakeConstant(std::move(edge->second)));
        return &node->Cast<dd::BoundComparisonExpression>().left;
      }
    } catch (const dd::Exception&) {
      return nullptr;  // The bound is at the end of its type's range.
    }
  }
  return nullptr;
}

}  // namespace

std::optional<TimeGrain> AsTimeGrain(dd::ClientContext& context, DimensionId dimension, dd::Expression& value,
                                     bool is_utc) {
  TimeGrain grain{dimension, &value, &value, TimeUnit::kExact, is_utc};
  for (std::optional<Step> step = StepInto(context, value, grain.unit, false); step && step->keeps_start;
       step = StepInto(context, **step->time, grain.unit, false)) {
    grain.base = step->time->get();
    grain.unit = step->need;
  }
  return grain.unit == TimeUnit::kExact ? std::nullopt : std::optional(grain);
}

ExpressionPointer* UseTimeGrain(dd::ClientContext& context, ExpressionPointer& node,
                                std::span<const TimeGrain> grains) {
  if (const std::optional<Range> range = AsRange(context, *node)) {
    return UseForRange(context, node, *range, grains);
  }
  const std::optional<Step> first = TimeRead(context, node);
  return first ? UseForFunction(context, *first, grains) : nullptr;
}

const dd::Expression* FindTimestamp(dd::ClientContext& context, ExpressionPointer& node) {
  const std::optional<Range> range = AsRange(context, *node);
  const std::optional<Step> first = range ? std::nullopt : TimeRead(context, node);
  if (!range && !first) {
    return nullptr;
  }
  const dd::Expression& time = **(range ? range->path : Descend(context, *first, false)).back().time;
  return TicksPerDay(time.return_type) > 1 && !time.IsFoldable() ? &time : nullptr;
}

}  // namespace kyanite::sql
