#include "sql/functions/sketch_aggregates.h"

#include <duckdb/catalog/catalog_entry/aggregate_function_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/common/vector_operations/vector_operations.hpp>
#include <duckdb/execution/expression_executor.hpp>
#include <duckdb/main/extension/extension_loader.hpp>

#include <algorithm>
#include <utility>

#include "measure/registry.h"
#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"
#include "sql/functions/equality_text.h"

namespace kyanite::sql {
namespace {

using Type = dd::LogicalType;
using TypeId = dd::LogicalTypeId;
using Children = dd::vector<ExpressionPointer>;

struct SketchData final : dd::FunctionData {
  SketchData(measure::State kept, measure::Question asked, bool merging)
      : state(std::make_shared<measure::State>(std::move(kept))), question(std::move(asked)), merges(merging) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override {
    return dd::make_uniq<SketchData>(*state, question, merges);
  }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    const auto& data = other.Cast<SketchData>();
    return question == data.question && merges == data.merges && state->Identity() == data.state->Identity();
  }

  std::shared_ptr<const measure::State> state;
  measure::Question question;
  bool merges;  // The values are encoded states.
};

/// One sketch for each condition, or just one. DuckDB moves its states as bytes, so a state is a pointer to this.
using Group = std::vector<std::unique_ptr<measure::Sketch>>;

Group*& GroupAt(const dd::UnifiedVectorFormat& states, size_t row) {
  return *dd::UnifiedVectorFormat::GetData<Group**>(states)[states.sel->get_index(row)];
}

dd::UnifiedVectorFormat FormatOf(dd::Vector& vector, size_t rows) {
  dd::UnifiedVectorFormat format;
  vector.ToUnifiedFormat(rows, format);
  return format;
}

Group& Open(Group*& group, const measure::State& state, size_t size) {
  if (group == nullptr) {
    group = new Group(size);
    std::ranges::generate(*group, [&state] { return measure::MakeSketch(state); });
  }
  return *group;
}

void Update(dd::Vector* inputs, dd::AggregateInputData& input, dd::idx_t input_count, dd::Vector& states,
            dd::idx_t rows) {
  const auto& data = input.bind_data->Cast<SketchData>();
  std::optional<dd::Vector> text;
  if (PrintsAmbiguously(inputs->GetType())) {
    text.emplace(EqualityText(*inputs, rows));
  }
  std::vector<Column> columns(input_count);
  for (size_t column = 0; column < input_count; ++column) {
    ReadHeld(column == 0 && text ? *text : inputs[column], rows, columns[column]);
  }
  const Column* values = columns.data();
  const dd::UnifiedVectorFormat groups = FormatOf(states, rows);
  for (size_t row = 0; row < rows; ++row) {
    if (values->IsNull(row) || (data.merges && values->values<std::string_view>()[row].empty())) {
      continue;
    }
    Group& group = Open(GroupAt(groups, row), *data.state, std::max<size_t>(input_count - 1, 1));
    for (size_t part = 0; part < group.size(); ++part) {
      if (input_count > 1 && columns[part + 1].values<int64_t>()[row] == 0) {
        continue;
      }
      if (data.merges) {
        group[part]->Merge(values->values<std::string_view>()[row]);
      } else {
        group[part]->Add({&values, 1}, row);
      }
    }
  }
}

void Combine(dd::Vector& sources, dd::Vector& targets, dd::AggregateInputData& input, dd::idx_t rows) {
  const dd::UnifiedVectorFormat from = FormatOf(sources, rows);
  const dd::UnifiedVectorFormat to = FormatOf(targets, rows);
  // Encoding tidies a sketch, and a window's threads share their sources.
  static std::mutex shared_sources;
  std::unique_lock lock(shared_sources, std::defer_lock);
  if (input.combine_type != dd::AggregateCombineType::ALLOW_DESTRUCTIVE) {
    lock.lock();
  }
  for (size_t row = 0; row < rows; ++row) {
    const Group* source = GroupAt(from, row);
    for (size_t part = 0; source != nullptr && part < source->size(); ++part) {
      Group& target = Open(GroupAt(to, row), *input.bind_data->Cast<SketchData>().state, source->size());
      if (const std::string encoded = (*source)[part]->Encode(); !encoded.empty()) {
        target[part]->Merge(encoded);
      }
    }
  }
}

/// Writes values to `target` from `offset` on, cast to its type.
void Put(const Column& values, const Type& type, dd::Vector& target, size_t offset) {
  const Type& wanted = target.GetType();
  dd::Vector held(TypeOf(type).kind == TypeKind::kPrinted ? Type::VARCHAR : type, values.size());
  FillHeld(values, 0, values.size(), held);
  dd::Vector cast(wanted, values.size());
  dd::VectorOperations::DefaultCast(held, cast, values.size());
  dd::VectorOperations::Copy(cast, target, values.size(), 0, offset);
}

void Finalize(dd::Vector& states, dd::AggregateInputData& input, dd::Vector& result, dd::idx_t rows, dd::idx_t offset) {
  const auto& data = input.bind_data->Cast<SketchData>();
  const bool is_list = result.GetType().id() == TypeId::LIST;
  const measure::MeasureFunction* function = data.question.function;
  const Type type = function == &measure::kCollectSetFunction ? dd::ListType::GetChildType(result.GetType())
                    : function->answer == Storage::kInt64     ? Type::BIGINT
                                                              : Type::DOUBLE;
  const dd::UnifiedVectorFormat groups = FormatOf(states, rows);
  const size_t first = is_list ? dd::ListVector::GetListSize(result) : offset;
  Column values(TypeOf(type).storage());
  for (size_t row = 0; row < rows; ++row) {
    const Group& group = Open(GroupAt(groups, row), *data.state, 1);
    std::unique_ptr<measure::Sketch> common;  // A window may go on adding to the group.
    if (group.size() > 1) {
      common = measure::MakeSketch(*data.state);
      if (const std::string encoded = group.front()->Encode(); !encoded.empty()) {
        common->Merge(encoded);
      }
      std::for_each(group.begin() + 1, group.end(), [&common](const auto& other) { common->Intersect(*other); });
    }
    const Column answer = (common ? common : group.front())->Answer(data.question);
    if (is_list) {
      dd::FlatVector::GetData<dd::list_entry_t>(result)[offset + row] = {first + values.size(), answer.size()};
      dd::FlatVector::SetNull(result, offset + row, answer.empty() && function != &measure::kCollectSetFunction);
    }
    if (!answer.empty()) {
      values.Append(answer, 0, answer.size());
    } else if (!is_list) {
      values.Pad(values.size() + 1, true);
    }
  }
  if (is_list) {
    dd::ListVector::Reserve(result, first + values.size());
    dd::ListVector::SetListSize(result, first + values.size());
  }
  if (!values.empty()) {
    Put(values, type, is_list ? dd::ListVector::GetEntry(result) : result, first);
  }
}

void Destroy(dd::Vector& states, dd::AggregateInputData& /*input*/, dd::idx_t rows) {
  const dd::UnifiedVectorFormat groups = FormatOf(states, rows);
  for (size_t row = 0; row < rows; ++row) {
    delete std::exchange(GroupAt(groups, row), nullptr);
  }
}

dd::AggregateFunction MakeAggregate(const std::string& name, const dd::vector<Type>& arguments, const Type& result,
                                    dd::bind_aggregate_function_t bind) {
  dd::AggregateFunction function(
      name, arguments, result, [](const dd::AggregateFunction&) -> dd::idx_t { return sizeof(void*); },
      [](const dd::AggregateFunction&, dd::data_ptr_t state) { std::fill_n(state, sizeof(void*), 0); }, Update, Combine,
      Finalize, dd::FunctionNullHandling::SPECIAL_HANDLING, nullptr, bind, Destroy);
  function.SetOrderDependent(dd::AggregateOrderDependent::NOT_ORDER_DEPENDENT);
  // As with scans, DuckDB does without a copy of the plan where this refuses.
  function.serialize = [](dd::Serializer&, const dd::optional_ptr<dd::FunctionData>, const dd::AggregateFunction&) {
    throw dd::NotImplementedException("An aggregate of Kyanite's cannot be serialized");
  };
  function.deserialize = [](dd::Deserializer&, dd::AggregateFunction&) { return dd::unique_ptr<dd::FunctionData>(); };
  return function;
}

/// Makes the first argument one that a column can hold, and returns the state that takes it.
measure::State TakeValues(dd::AggregateFunction& function, const Children& arguments, const measure::StateKind* kind) {
  const Type& type = arguments[0]->return_type;
  if (type.id() == TypeId::UNKNOWN) {
    throw dd::ParameterNotResolvedException();
  }
  function.arguments[0] = type.id() == TypeId::SQLNULL              ? Type::INTEGER
                          : TypeOf(type).kind >= TypeKind::kPrinted ? Type::VARCHAR
                                                                    : type;
  function.SetDistinctDependent(dd::AggregateDistinctDependent::NOT_DISTINCT_DEPENDENT);
  measure::State state{.kind = kind, .argument = {.type = TypeOf(function.arguments[0])}};
  if (PrintsAmbiguously(type)) {
    function.arguments[0] = Type::ANY;  // Update makes the text, in place of a cast.
  }
  return state;
}

dd::unique_ptr<dd::FunctionData> BindApproxCount(dd::ClientContext& /*context*/, dd::AggregateFunction& function,
                                                 Children& arguments) {
  measure::State state = TakeValues(function, arguments, &measure::kHyperLogLogKind);
  state.parameter = measure::kDefaultPrecision;
  return dd::make_uniq<SketchData>(std::move(state), measure::Question{&measure::kApproxCountDistinctFunction}, false);
}

dd::unique_ptr<dd::FunctionData> BindCollectSet(dd::ClientContext& /*context*/, dd::AggregateFunction& function,
                                                Children& arguments) {
  const Type type = arguments[0]->return_type.id() == TypeId::SQLNULL ? Type::INTEGER : arguments[0]->return_type;
  measure::State state = TakeValues(function, arguments, &measure::kSetKind);
  if (!measure::CanStore(&measure::kCollectSetFunction, TypeOf(type))) {
    throw dd::BinderException("collect_set cannot take %s. Use list(DISTINCT x) FILTER (x IS NOT NULL).",
                              type.ToString());
  }
  function.SetReturnType(Type::LIST(type));
  return dd::make_uniq<SketchData>(std::move(state), measure::Question{&measure::kCollectSetFunction}, false);
}

/// The constant's elements if it is a list, else the constant.
dd::vector<dd::Value> ConstantsIn(dd::ClientContext& context, const dd::Expression& argument, const std::string& rule) {
  if (argument.HasParameter()) {
    throw dd::ParameterNotResolvedException();
  }
  const std::optional<dd::Value> value = Fold(context, argument);
  if (!value || value->IsNull()) {
    throw dd::BinderException(rule);
  }
  return value->type().id() == TypeId::LIST    ? dd::ListValue::GetChildren(*value)
         : value->type().id() == TypeId::ARRAY ? dd::ArrayValue::GetChildren(*value)
                                               : dd::vector<dd::Value>{*value};
}

/// Nothing unless they are all from 0 to 1.
std::optional<std::vector<double>> FractionsIn(const dd::vector<dd::Value>& values) {
  std::vector<double> fractions;
  for (const dd::Value& value : values) {
    const double fraction = value.IsNull() ? -1 : value.GetValue<double>();
    if (std::signbit(fraction) || std::isnan(fraction) || fraction > 1) {
      return std::nullopt;
    }
    fractions.push_back(fraction);
  }
  return fractions.empty() ? std::nullopt : std::optional(fractions);
}

/// Kylin's third argument is the size of its sketch, which has no meaning here.
dd::unique_ptr<dd::FunctionData> BindPercentile(dd::ClientContext& context, dd::AggregateFunction& function,
                                                Children& arguments) {
  const std::string rule = "The fraction of " + function.name + " must be a constant from 0 to 1, or a list of them";
  const std::optional<std::vector<double>> fractions = FractionsIn(ConstantsIn(context, *arguments[1], rule));
  if (!fractions) {
    throw dd::BinderException(rule);
  }
  function.arguments.resize(1);
  return dd::make_uniq<SketchData>(
      measure::State{.kind = &measure::kQuantilesKind, .parameter = measure::kDefaultQuantileError},
      measure::Question{&measure::kPercentileFunction, *fractions}, false);
}

/// Whether `value` is the listed one. As in Kylin, the text 'a|b' also stands for either a or b.
ExpressionPointer IsListed(dd::ClientContext& context, const dd::Expression& value, const dd::Value& listed) {
  const bool is_text = !listed.IsNull() && listed.type().id() == TypeId::VARCHAR;
  Type type = value.return_type;
  if (!is_text && !dd::BoundComparisonExpression::TryBindComparison(context, value.return_type, listed.type(), type,
                                                                    dd::ExpressionType::COMPARE_EQUAL)) {
    throw dd::BinderException("intersect_count cannot compare %s with %s", type.ToString(), listed.type().ToString());
  }
  dd::vector<dd::Value> choices;
  if (is_text && listed.ToString().find('|') != std::string::npos) {
    std::ranges::copy(dd::StringUtil::Split(listed.ToString(), '|'), std::back_inserter(choices));
  }
  if (choices.empty() || type.id() == TypeId::VARCHAR) {
    choices.push_back(listed);
  }
  auto any = dd::make_uniq<dd::BoundConjunctionExpression>(dd::ExpressionType::CONJUNCTION_OR);
  for (const dd::Value& choice : choices) {
    any->children.push_back(MakeComparison(dd::ExpressionType::COMPARE_EQUAL,
                                           dd::BoundCastExpression::AddCastToType(context, value.Copy(), type),
                                           MakeConstant(choice.CastAs(context, type))));
  }
  return any->children.size() == 1 ? std::move(any->children.front()) : std::move(any);
}

dd::unique_ptr<dd::FunctionData> BindIntersectCount(dd::ClientContext& context, dd::AggregateFunction& function,
                                                    Children& arguments) {
  constexpr size_t kMaxListed = 1000;
  const std::string rule = fmt::format("intersect_count takes a constant list of 1 to {} values", kMaxListed);
  const dd::vector<dd::Value> listed = ConstantsIn(context, *arguments[2], rule);
  if (listed.empty() || listed.size() > kMaxListed) {
    throw dd::BinderException(rule);
  }
  measure::State state = TakeValues(function, arguments, &measure::kSetKind);
  state.kind = measure::FitsBitmap(state.argument.type) ? &measure::kBitmapKind : &measure::kSetKind;
  const ExpressionPointer dimension = std::move(arguments[1]);
  arguments.resize(1);
  for (const dd::Value& value : listed) {
    arguments.push_back(IsListed(context, *dimension, value));
  }
  function.arguments.resize(1);
  function.arguments.resize(arguments.size(), Type::BOOLEAN);
  return dd::make_uniq<SketchData>(std::move(state), measure::Question{&measure::kCountDistinctFunction}, false);
}

/// DuckDB's own quantiles keep their fractions to themselves, so their binding is wrapped to note them.
struct QuantileNote final : dd::AggregateFunctionInfo {
  dd::bind_aggregate_function_t bind = nullptr;
  SketchCall call;
};

dd::unique_ptr<dd::FunctionData> BindAndNote(dd::ClientContext& context, dd::AggregateFunction& function,
                                             Children& arguments) {
  const auto note = dd::make_shared_ptr<QuantileNote>(function.function_info->Cast<QuantileNote>());
  const ExpressionPointer fraction = arguments.size() == 2 ? arguments[1]->Copy() : MakeConstant(dd::Value(0.5));
  dd::unique_ptr<dd::FunctionData> data = note->bind(context, function, arguments);
  note->call.question.fractions = FractionsIn(ConstantsIn(context, *fraction, "")).value_or(std::vector<double>());
  note->call.fraction = *Fold(context, *fraction);
  function.function_info = note;
  return data;
}

dd::vector<dd::AggregateFunction>& OverloadsOf(dd::DatabaseInstance& database, const std::string& name) {
  const auto transaction = dd::CatalogTransaction::GetSystemTransaction(database);
  return dd::Catalog::GetSystemCatalog(database)
      .GetSchema(transaction, DEFAULT_SCHEMA)
      .GetEntry(transaction, dd::CatalogType::AGGREGATE_FUNCTION_ENTRY, name)
      ->Cast<dd::AggregateFunctionCatalogEntry>()
      .functions.functions;
}

void NoteFractions(dd::DatabaseInstance& database, const std::string& name, const SketchCall& call) {
  for (dd::AggregateFunction& overload : OverloadsOf(database, name)) {
    auto note = dd::make_shared_ptr<QuantileNote>();
    note->bind = std::exchange(overload.bind, BindAndNote);
    note->call = call;
    overload.function_info = std::move(note);
  }
}

}  // namespace

std::optional<SketchCall> AsSketchCall(const dd::BoundAggregateExpression& call) {
  if (call.function.update == Update) {
    const measure::Question& question = call.bind_info->Cast<SketchData>().question;
    const bool is_exact =
        question.function == &measure::kCountDistinctFunction || question.function == &measure::kCollectSetFunction;
    return call.IsDistinct() && question.function == &measure::kPercentileFunction
               ? std::nullopt
               : std::optional(SketchCall{question, is_exact});
  }
  if (const auto* note = dynamic_cast<const QuantileNote*>(call.function.function_info.get())) {
    return call.IsDistinct() || note->call.question.fractions.empty() ? std::nullopt : std::optional(note->call);
  }
  const measure::MeasureFunction* function = measure::FindMeasureFunction(call.function.name, call.IsDistinct());
  return function != nullptr && function->is_sketch() && function != &measure::kPercentileFunction
             ? std::optional(SketchCall{{function}})
             : std::nullopt;
}

ExpressionPointer MergeSketches(const measure::State& state, const measure::Question& question, const Type& result,
                                ExpressionList children, ExpressionPointer filter) {
  dd::vector<Type> types(children.size(), Type::BOOLEAN);
  types.front() = Type::BLOB;
  Children arguments;
  std::ranges::move(children, std::back_inserter(arguments));
  return dd::make_uniq<dd::BoundAggregateExpression>(
      MakeAggregate("merge_sketches", types, result, nullptr), std::move(arguments), std::move(filter),
      dd::make_uniq<SketchData>(state, question, true), dd::AggregateType::NON_DISTINCT);
}

void RegisterSketchAggregates(dd::DatabaseInstance& database) {
  dd::ExtensionLoader loader(database, kCatalogName);
  OverloadsOf(database, "approx_count_distinct") = {
      MakeAggregate("approx_count_distinct", {Type::ANY}, Type::BIGINT, BindApproxCount)};
  loader.RegisterFunction(MakeAggregate("collect_set", {Type::ANY}, Type::LIST(Type::ANY), BindCollectSet));
  loader.RegisterFunction(
      MakeAggregate("intersect_count", {Type::ANY, Type::ANY, Type::ANY}, Type::BIGINT, BindIntersectCount));
  for (const char* name : {"percentile_approx", "percentile"}) {
    dd::AggregateFunctionSet overloads(name);
    for (const Type& fraction : {Type(Type::DOUBLE), Type::LIST(Type::DOUBLE)}) {
      overloads.AddFunction(MakeAggregate(name, {Type::DOUBLE, fraction}, fraction, BindPercentile));
      overloads.AddFunction(MakeAggregate(name, {Type::DOUBLE, fraction, Type::BIGINT}, fraction, BindPercentile));
    }
    loader.RegisterFunction(std::move(overloads));
  }
  // Its overload for decimals rounds them to integers, so they take the one for doubles.
  std::erase_if(OverloadsOf(database, "approx_quantile"), [](const dd::AggregateFunction& overload) {
    return overload.arguments.front().id() == dd::LogicalTypeId::DECIMAL;
  });
  NoteFractions(database, "approx_quantile", {{&measure::kPercentileFunction}, false});
  for (const char* name : {"median", "quantile_cont"}) {
    NoteFractions(database, name, {{&measure::kPercentileFunction}});
  }
  for (const char* name : {"quantile", "quantile_disc"}) {
    NoteFractions(database, name, {{&measure::kDiscretePercentileFunction}});
  }
}

}  // namespace kyanite::sql
