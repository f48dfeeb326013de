#include "sql/execute/code_predicate.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "cube/key_layout.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/duckdb/expressions.h"

namespace kyanite::sql {
namespace {

using Test = dd::ExpressionType;

/// Each function gives nothing for a predicate that is not made of comparisons with constants.
class DictionarySearch {
 public:
  DictionarySearch(dd::ClientContext& context, const cube::Dictionary& dictionary)
      : context_(context), dictionary_(dictionary) {}

  [[nodiscard]] std::optional<cube::CodeSet> Codes(const dd::Expression& predicate) const {
    switch (predicate.GetExpressionClass()) {
      case dd::ExpressionClass::BOUND_COMPARISON:
        return Compare(predicate.Cast<dd::BoundComparisonExpression>());
      case dd::ExpressionClass::BOUND_CONJUNCTION:
        return Combine(predicate.Cast<dd::BoundConjunctionExpression>());
      case dd::ExpressionClass::BOUND_OPERATOR:
        return Operate(predicate.Cast<dd::BoundOperatorExpression>());
      default:
        return std::nullopt;
    }
  }

 private:
  [[nodiscard]] cube::CodeSet Set(std::vector<cube::CodeRange> ranges) const {
    return {std::move(ranges), dictionary_.size()};
  }

  /// The dimension itself, or a cast of it that leaves its held values as they are.
  [[nodiscard]] bool IsDimension(const dd::Expression& operand) const {
    if (operand.GetExpressionClass() == dd::ExpressionClass::BOUND_CAST) {
      const dd::Expression& inner = *operand.Cast<dd::BoundCastExpression>().child;
      return IsWidening(inner.return_type, operand.return_type) &&
             TypeOf(operand.return_type).storage() == dictionary_.shape().storage && IsDimension(inner);
    }
    return operand.GetExpressionClass() == dd::ExpressionClass::BOUND_COLUMN_REF;
  }

  /// Where a constant that is not NULL lies among the codes.
  [[nodiscard]] std::optional<cube::CodeRange> Locate(const dd::Expression& constant,
                                                      const dd::LogicalType& type) const {
    const std::optional<dd::Value> value = Fold(context_, constant);
    if (!value || value->IsNull() || value->type() != type) {
      return std::nullopt;
    }
    dd::Vector vector(*value);
    VectorReader reader(type);
    Column column;
    reader.Read(context_, vector, 1, column);
    return dictionary_.EqualRange(column);
  }

  [[nodiscard]] std::optional<cube::CodeSet> Compare(const dd::BoundComparisonExpression& comparison) const {
    const bool flipped = !IsDimension(*comparison.left);
    const dd::Expression& operand = flipped ? *comparison.right : *comparison.left;
    const auto equal = IsDimension(operand)
                           ? Locate(flipped ? *comparison.left : *comparison.right, operand.return_type)
                           : std::nullopt;
    if (!equal) {
      return std::nullopt;
    }
    const uint32_t values = dictionary_.value_count();
    switch (flipped ? dd::FlipComparisonExpression(comparison.GetExpressionType()) : comparison.GetExpressionType()) {
      case Test::COMPARE_EQUAL:
      case Test::COMPARE_NOT_DISTINCT_FROM:
        return Set({*equal});
      case Test::COMPARE_NOTEQUAL:
        return Set({{0, equal->first}, {equal->end, values}});
      case Test::COMPARE_DISTINCT_FROM:
        return Set({*equal}).Complement();
      case Test::COMPARE_LESSTHAN:
        return Set({{0, equal->first}});
      case Test::COMPARE_LESSTHANOREQUALTO:
        return Set({{0, equal->end}});
      case Test::COMPARE_GREATERTHAN:
        return Set({{equal->end, values}});
      case Test::COMPARE_GREATERTHANOREQUALTO:
        return Set({{equal->first, values}});
      default:
        return std::nullopt;
    }
  }

  [[nodiscard]] std::optional<cube::CodeSet> Combine(const dd::BoundConjunctionExpression& conjunction) const {
    std::optional<cube::CodeSet> all;
    for (const ExpressionPointer& part : conjunction.children) {
      std::optional<cube::CodeSet> codes = Codes(*part);
      if (!codes) {
        return std::nullopt;
      }
      if (all) {
        codes =
            conjunction.GetExpressionType() == Test::CONJUNCTION_AND ? all->Intersection(*codes) : all->Union(*codes);
      }
      all = std::move(codes);
    }
    return all;
  }

  [[nodiscard]] std::optional<cube::CodeSet> Operate(const dd::BoundOperatorExpression& call) const {
    if (call.children.empty() || !IsDimension(*call.children[0])) {
      return std::nullopt;
    }
    const Test test = call.GetExpressionType();
    const cube::CodeRange null{dictionary_.value_count(), dictionary_.size()};
    if (test == Test::OPERATOR_IS_NULL || test == Test::OPERATOR_IS_NOT_NULL) {
      return test == Test::OPERATOR_IS_NULL ? Set({null}) : Set({null}).Complement();
    }
    if (test != Test::COMPARE_IN && test != Test::COMPARE_NOT_IN) {
      return std::nullopt;
    }
    std::vector<cube::CodeRange> listed;
    for (size_t item = 1; item < call.children.size(); ++item) {
      const std::optional<cube::CodeRange> equal = Locate(*call.children[item], call.children[0]->return_type);
      if (!equal) {
        return std::nullopt;
      }
      listed.push_back(*equal);
    }
    return test == Test::COMPARE_IN ? Set(std::move(listed)) : Set(std::move(listed)).Union(Set({null})).Complement();
  }

  dd::ClientContext& context_;
  const cube::Dictionary& dictionary_;
};

/// The codes below `count` for which a predicate is true. `fill` gives its columns' values for a range of codes.
cube::CodeSet Evaluate(dd::ClientContext& context, const dd::Expression& predicate, uint32_t count,
                       const std::function<void(dd::ColumnBinding, cube::CodeRange, dd::Vector&)>& fill) {
  const ExpressionOverChunk over_values(predicate);
  dd::ExpressionExecutor executor(context, *over_values.expression);
  dd::DataChunk values;
  values.Initialize(context, over_values.types);
  std::vector<uint8_t> passes(count);
  dd::SelectionVector passed(std::min<size_t>(STANDARD_VECTOR_SIZE, count));
  for (uint32_t first = 0; first < count; first += values.size()) {
    values.Reset();
    values.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, count - first));
    for (size_t column = 0; column < values.ColumnCount(); ++column) {
      fill(over_values.columns[column], cube::CodeRange(first, first + values.size()), values.data[column]);
    }
    std::ranges::for_each(std::span(passed.data(), executor.SelectExpression(values, passed)),
                          [own = &passes[first]](dd::sel_t row) { own[row] = 1; });
  }
  return cube::CodeSet::Where(count, [test = passes.data()](size_t code) { return test[code]; });
}

void FillDecoded(dd::ClientContext& context, const cube::Dictionary& dictionary, std::span<const uint32_t> codes,
                 dd::Vector& vector) {
  const auto values = std::make_shared<const Column>(dictionary.Decode(codes));
  LendVector(context, values, *values, 0, codes.size(), vector);
}

std::vector<uint32_t> CodesIn(cube::CodeRange range) {
  std::vector<uint32_t> codes(range.end - range.first);
  std::iota(codes.begin(), codes.end(), range.first);
  return codes;
}

/// The keys and the dictionary both ascend, so each search starts where the last one ended.
cube::CodeSet CodesOfIntegers(std::span<const int64_t> keys, bool matches_null, const cube::Dictionary& dictionary) {
  std::vector<cube::CodeRange> ranges;
  for (uint32_t number = 0, first = 0; number < dictionary.page_count() && !keys.empty(); ++number) {
    const cube::Dictionary::Page page = dictionary.page(number);
    const auto values =
        std::span(page->values<int64_t>()).first(std::min<size_t>(page->size(), dictionary.value_count() - first));
    for (size_t from = 0; !keys.empty() && !values.empty() && keys.front() <= values.back(); keys = keys.subspan(1)) {
      size_t step = 1;
      for (; from + step < values.size() && values[from + step] < keys.front(); step *= 2) {
        from += step;
      }
      const auto near = values.subspan(from, std::min(step, values.size() - from));
      from += std::ranges::lower_bound(near, keys.front()) - near.begin();
      ranges.emplace_back(first + from, first + from + (values[from] == keys.front() ? 1 : 0));
    }
    first += page->size();
  }
  ranges.push_back({dictionary.value_count(), matches_null ? dictionary.size() : 0});
  return {std::move(ranges), dictionary.size()};
}

/// Puts predicates in terms of one group's codes.
class ConditionFinder {
 public:
  /// A row that fails `condition` fails the predicate.
  struct Found {
    scan::Condition condition;
    bool is_exact = false;  ///< The others pass it.
  };

  ConditionFinder(dd::ClientContext& context, const DimensionFinder& dimension_of, const scan::ScanPlan& plan,
                  const scan::ScanGroup& group)
      : context_(context), dimension_of_(dimension_of), plan_(plan), group_(group) {}

  [[nodiscard]] Found Find(const dd::Expression& predicate) const {
    const std::optional<dd::ColumnBinding> only = OnlyColumnOf(predicate);
    if (const std::optional<DimensionId> id = only ? dimension_of_(*only) : std::nullopt) {
      return OverOneColumn(predicate, *id);
    }
    const auto* conjunction = As<dd::BoundConjunctionExpression>(predicate);
    if (conjunction == nullptr) {
      constexpr uint64_t kLeastRowsPerKey = 16;
      return OverOneHost(predicate, std::max<uint64_t>(STANDARD_VECTOR_SIZE, plan_.rows() / kLeastRowsPerKey));
    }
    const bool unites = predicate.GetExpressionType() == Test::CONJUNCTION_OR;
    Found whole{.is_exact = true};
    std::vector<scan::Condition> alternatives;
    for (const ExpressionPointer& part : conjunction->children) {
      Found found = Find(*part);
      whole.is_exact = whole.is_exact && found.is_exact;
      if (!unites) {
        whole.condition.Narrow(std::move(found.condition));
      } else if (found.condition.filters.empty() && found.condition.choices.empty()) {
        return {};
      } else {
        alternatives.push_back(std::move(found.condition));
      }
    }
    return unites ? Found{scan::Condition::AnyOf(std::move(alternatives)), whole.is_exact} : std::move(whole);
  }

 private:
  [[nodiscard]] Found OverOneColumn(const dd::Expression& predicate, DimensionId id) const {
    const scan::DerivedDimension* derived = group_.FindDerived(id);
    if (derived != nullptr && predicate.GetExpressionType() == Test::OPERATOR_IS_NOT_NULL &&
        As<ColumnReference>(*predicate.Cast<dd::BoundOperatorExpression>().children.front()) != nullptr) {
      return {group_.Having(derived->host, derived->hosts_with_value()), true};
    }
    if (derived != nullptr && !derived->is_distinct && derived->code_of_host->size() < derived->dictionary.size() / 2) {
      return OverOneHost(predicate, UINT64_MAX);
    }
    const std::optional<cube::CodeSet> codes = PassingCodes(context_, predicate, group_.dictionary(id),
                                                            group_.IsDistinct(id) && plan_.TypeOf(id).ComparesAsHeld());
    return codes ? Found{group_.Having(id, *codes), true} : Found();
  }

  /// For columns that follow from one key, unless that has too many values.
  [[nodiscard]] Found OverOneHost(const dd::Expression& predicate, uint64_t most_keys) const {
    std::set<std::optional<DimensionId>> hosts;
    ForEachColumn(predicate, [&](const ColumnReference& column) {
      const std::optional<DimensionId> id = column.depth == 0 ? dimension_of_(column.binding) : std::nullopt;
      hosts.insert(id ? std::optional(plan_.HostOf(*id)) : std::nullopt);
    });
    const std::optional<DimensionId> host = hosts.size() == 1 ? *hosts.begin() : std::nullopt;
    if (!host || IsVolatile(predicate) || predicate.HasParameter() || group_.dictionary(*host).size() > most_keys) {
      return {};
    }
    const auto fill = [this](dd::ColumnBinding column, cube::CodeRange range, dd::Vector& vector) {
      const DimensionId id = *dimension_of_(column);
      const scan::DerivedDimension* derived = group_.FindDerived(id);
      std::vector<uint32_t> codes = CodesIn(range);
      if (derived != nullptr) {
        std::copy_n(derived->code_of_host->begin() + range.first, codes.size(), codes.begin());
      }
      FillDecoded(context_, group_.dictionary(id), codes, vector);
    };
    try {
      return {group_.Having(*host, Evaluate(context_, predicate, group_.dictionary(*host).size(), fill)), true};
    } catch (const dd::Exception&) {
      return {};
    }
  }

  dd::ClientContext& context_;
  const DimensionFinder& dimension_of_;
  const scan::ScanPlan& plan_;
  const scan::ScanGroup& group_;
};

}  // namespace

std::optional<dd::ColumnBinding> OnlyColumnOf(const dd::Expression& predicate) {
  std::optional<dd::ColumnBinding> only;
  bool has_others = IsVolatile(predicate) || predicate.HasParameter();
  ForEachColumn(predicate, [&](const ColumnReference& column) {
    has_others = has_others || column.depth != 0 || (only && *only != column.binding);
    only = column.binding;
  });
  return has_others ? std::nullopt : only;
}

std::vector<int64_t> SortedIntegers(const cube::Interner& keys) {
  std::vector<uint64_t> words;
  constexpr uint64_t kSign = uint64_t{1} << 63;
  for (size_t row = 0; row < keys.size(); ++row) {
    if (!keys.values().IsNull(row)) {
      words.push_back(static_cast<uint64_t>(keys.values().values<int64_t>()[row]) ^ kSign);
    }
  }
  cube::SortKeys(words, 1);
  std::vector<int64_t> sorted(words.size());
  std::ranges::transform(words, sorted.begin(), [](uint64_t word) { return static_cast<int64_t>(word ^ kSign); });
  return sorted;
}

cube::CodeSet CodesOfKeys(const cube::Interner& keys, bool matches_null, const cube::Dictionary& dictionary,
                          bool is_ordered) {
  constexpr size_t kValuesPerSearch = 128;
  constexpr size_t kValuesPerInteger = 8;
  if (is_ordered && dictionary.shape().storage == Storage::kInt64 &&
      keys.size() * kValuesPerInteger < dictionary.size() && keys.size() >= dictionary.page_count()) {
    return CodesOfIntegers(SortedIntegers(keys), matches_null, dictionary);
  }
  if (is_ordered && keys.size() * kValuesPerSearch < dictionary.size()) {
    std::vector<cube::CodeRange> ranges{{dictionary.value_count(), matches_null ? dictionary.size() : 0}};
    Column key;
    for (uint32_t number = 0; number < keys.size(); ++number) {
      if (key.Gather(keys.values(), {&number, 1}); !key.IsNull(0)) {
        ranges.push_back(dictionary.EqualRange(key));
      }
    }
    return {std::move(ranges), dictionary.size()};
  }
  std::vector<uint32_t> numbers(dictionary.size());
  for (uint32_t page = 0, first = 0; page < dictionary.page_count(); ++page) {
    const cube::Dictionary::Page values = dictionary.page(page);
    keys.Find(*values, std::span(numbers).subspan(first, values->size()));
    for (size_t row = 0; matches_null && row < values->nulls().size(); ++row) {
      numbers[first + row] = values->IsNull(row) ? 0 : numbers[first + row];
    }
    first += values->size();
  }
  return cube::CodeSet::Where(dictionary.size(),
                              [found = numbers.data()](size_t code) { return found[code] != cube::kAbsent; });
}

void PushPredicates(dd::ClientContext& context, std::vector<ExpressionPointer>& predicates,
                    const DimensionFinder& dimension_of, const scan::ScanPlan& plan,
                    std::span<scan::ScanGroup> groups) {
  std::erase_if(predicates, [&](const ExpressionPointer& predicate) {
    const std::optional<dd::ColumnBinding> only = OnlyColumnOf(*predicate);
    bool is_settled = !groups.empty() || (only && dimension_of(*only));
    for (scan::ScanGroup& group : groups) {
      ConditionFinder::Found found = ConditionFinder(context, dimension_of, plan, group).Find(*predicate);
      group.condition.Narrow(std::move(found.condition));
      is_settled = is_settled && found.is_exact;
    }
    return is_settled;
  });
}

std::optional<cube::CodeSet> PassingCodes(dd::ClientContext& context, const dd::Expression& predicate,
                                          const cube::Dictionary& dictionary, bool is_ordered) {
  if (std::optional<cube::CodeSet> found =
          is_ordered ? DictionarySearch(context, dictionary).Codes(predicate) : std::nullopt) {
    return found;
  }
  try {
    return Evaluate(context, predicate, dictionary.size(),
                    [&](dd::ColumnBinding, cube::CodeRange range, dd::Vector& vector) {
                      FillDecoded(context, dictionary, CodesIn(range), vector);
                    });
  } catch (const dd::Exception&) {
    return std::nullopt;
  }
}

}  // namespace kyanite::sql
