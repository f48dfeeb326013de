#include "sql/execute/code_predicate.h"

#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/planner/expression_iterator.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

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

/// Codes come in ascending order.
void AddCode(std::vector<cube::CodeRange>& ranges, uint32_t code) {
  if (ranges.empty() || ranges.back().end != code) {
    ranges.push_back({code, code});
  }
  ++ranges.back().end;
}

cube::CodeSet Evaluate(dd::ClientContext& context, const dd::Expression& predicate,
                       const cube::Dictionary& dictionary) {
  ExpressionPointer over_values = predicate.Copy();
  dd::LogicalType type;
  dd::ExpressionIterator::VisitExpressionMutable<dd::BoundColumnRefExpression>(
      over_values, [&type](auto& column, ExpressionPointer& node) {
        type = column.return_type;
        node = dd::make_uniq<dd::BoundReferenceExpression>(type, 0);
      });
  dd::ExpressionExecutor executor(context, *over_values);
  dd::DataChunk values;
  values.Initialize(context, {type});
  std::vector<cube::CodeRange> ranges;
  uint32_t code = 0;
  for (size_t number = 0; number < dictionary.page_count(); ++number) {
    const cube::Dictionary::Page page = dictionary.page(number);
    for (size_t first = 0; first < page->size(); first += STANDARD_VECTOR_SIZE) {
      values.Reset();
      values.SetCardinality(std::min<size_t>(STANDARD_VECTOR_SIZE, page->size() - first));
      LendVector(context, page, *page, first, values.size(), values.data[0]);
      dd::SelectionVector passed(values.size());
      const std::span rows(passed.data(), executor.SelectExpression(values, passed));
      if (!std::ranges::is_sorted(rows)) {  // An OR gives them by alternative.
        std::ranges::sort(rows);
      }
      std::ranges::for_each(rows, [&](dd::sel_t row) { AddCode(ranges, code + row); });
      code += values.size();
    }
  }
  return {std::move(ranges), dictionary.size()};
}

/// The codes of one dimension outside which the predicate is never true; exactly its codes if it reads no other column.
std::optional<cube::CodeSet> PossibleCodes(dd::ClientContext& context, const dd::Expression& predicate,
                                           dd::ColumnBinding column, const cube::Dictionary& dictionary,
                                           bool is_ordered) {
  if (OnlyColumnOf(predicate) == column) {
    return PassingCodes(context, predicate, dictionary, is_ordered);
  }
  const auto* conjunction = As<dd::BoundConjunctionExpression>(predicate);
  if (conjunction == nullptr) {
    return std::nullopt;
  }
  const bool unites = predicate.GetExpressionType() == Test::CONJUNCTION_OR;
  std::optional<cube::CodeSet> all;
  for (const ExpressionPointer& part : conjunction->children) {
    if (std::optional<cube::CodeSet> codes = PossibleCodes(context, *part, column, dictionary, is_ordered)) {
      all = !all ? *std::move(codes) : unites ? all->Union(*codes) : all->Intersection(*codes);
    } else if (unites) {
      return std::nullopt;
    }
  }
  return all;
}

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

cube::CodeSet CodesOfKeys(const cube::Interner& keys, bool matches_null, const cube::Dictionary& dictionary,
                          bool is_ordered) {
  constexpr size_t kValuesPerSearch = 128;
  std::vector<cube::CodeRange> ranges;
  if (is_ordered && keys.size() * kValuesPerSearch < dictionary.size()) {
    ranges.push_back({dictionary.value_count(), matches_null ? dictionary.size() : 0});
    Column key;
    for (uint32_t number = 0; number < keys.size(); ++number) {
      if (key.Gather(keys.values(), {&number, 1}); !key.IsNull(0)) {
        ranges.push_back(dictionary.EqualRange(key));
      }
    }
    return {std::move(ranges), dictionary.size()};
  }
  std::vector<uint32_t> numbers;
  for (uint32_t page = 0, code = 0; page < dictionary.page_count(); ++page) {
    const cube::Dictionary::Page values = dictionary.page(page);
    numbers.resize(values->size());
    keys.Find(*values, numbers);
    for (size_t row = 0; row < numbers.size(); ++row, ++code) {
      if (numbers[row] != cube::kAbsent || (matches_null && values->IsNull(row))) {
        AddCode(ranges, code);
      }
    }
  }
  return {std::move(ranges), dictionary.size()};
}

void PushPredicates(dd::ClientContext& context, std::vector<ExpressionPointer>& predicates,
                    const DimensionFinder& dimension_of, const scan::ScanPlan& plan,
                    std::span<scan::ScanGroup> groups) {
  std::vector<std::map<DimensionId, cube::CodeSet>> sets(groups.size());
  std::erase_if(predicates, [&](const ExpressionPointer& predicate) {
    std::map<DimensionId, dd::ColumnBinding> dimensions;
    ForEachColumn(*predicate, [&](const ColumnReference& column) {
      if (const std::optional<DimensionId> id = dimension_of(column.binding)) {
        dimensions.emplace(*id, column.binding);
      }
    });
    bool is_settled = !dimensions.empty() && OnlyColumnOf(*predicate);
    for (const auto [id, column] : dimensions) {
      for (size_t number = 0; number < groups.size(); ++number) {
        const scan::ScanGroup& group = groups[number];
        const std::optional<cube::CodeSet> codes =
            PossibleCodes(context, *predicate, column, group.dictionary(id),
                          group.IsDistinct(id) && plan.TypeOf(id).ComparesAsHeld());
        if (const auto earlier = sets[number].find(id); codes) {
          sets[number].insert_or_assign(id,
                                        earlier == sets[number].end() ? *codes : codes->Intersection(earlier->second));
        }
        is_settled = is_settled && codes;
      }
    }
    return is_settled;
  });
  for (size_t number = 0; number < groups.size(); ++number) {
    for (const auto& [id, codes] : sets[number]) {
      groups[number].Narrow(id, codes);
    }
  }
}

std::optional<cube::CodeSet> PassingCodes(dd::ClientContext& context, const dd::Expression& predicate,
                                          const cube::Dictionary& dictionary, bool is_ordered) {
  if (std::optional<cube::CodeSet> found =
          is_ordered ? DictionarySearch(context, dictionary).Codes(predicate) : std::nullopt) {
    return found;
  }
  try {
    return Evaluate(context, predicate, dictionary);
  } catch (const dd::Exception&) {
    return std::nullopt;
  }
}

}  // namespace kyanite::sql
