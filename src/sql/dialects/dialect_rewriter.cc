#include "sql/dialects/dialect_rewriter.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "dialect/functions.h"
#include "sql/dialects/scoped_walker.h"
#include "sql/duckdb/extensions.h"
#include "sql/duckdb/internal.h"

namespace kyanite::sql {
namespace {

using Class = dd::ExpressionClass;
using Slot = QueryWalker::Slot;

constexpr const char* kKylinSchema = "default";
// Some expansions repeat an argument, so their size doubles as they nest.
constexpr size_t kMaxCopiedParts = 100'000;

struct PartCounter final : QueryWalker {
  void VisitExpression(Slot& expression) override {
    ++parts;
    QueryWalker::VisitExpression(expression);
  }

  size_t parts = 0;
};

/// Gives a parsed expansion the position of its call, and finds its parameters.
struct ExpansionWalker final : QueryWalker {
  void VisitExpression(Slot& expression) override {
    expression->SetQueryLocation(position);
    if (expression->GetExpressionClass() == Class::PARAMETER) {
      uses.at(std::stoul(expression->Cast<dd::ParameterExpression>().identifier) - 1).push_back(&expression);
    }
    QueryWalker::VisitExpression(expression);
  }

  dd::optional_idx position;
  std::vector<std::vector<Slot*>> uses;  // For each argument.
};

dialect::CallArgument Describe(const dd::ParsedExpression& argument) {
  using Kind = dialect::CallArgument::Kind;
  if (argument.GetExpressionClass() == Class::COLUMN_REF && !argument.Cast<dd::ColumnRefExpression>().IsQualified()) {
    return {Kind::kName, argument.Cast<dd::ColumnRefExpression>().GetColumnName()};
  }
  if (std::optional<std::string> text = ConstantText(argument)) {
    return {Kind::kText, *std::move(text)};
  }
  if (argument.GetExpressionClass() == Class::CONSTANT &&
      argument.Cast<dd::ConstantExpression>().value.type().IsNumeric()) {
    return {Kind::kNumber, argument.Cast<dd::ConstantExpression>().value.ToString()};
  }
  if (argument.GetExpressionClass() == Class::FUNCTION) {  // The parser's forms of INTERVAL n unit.
    const std::string& name = argument.Cast<dd::FunctionExpression>().function_name;
    if (name == "to_days" || name == "to_weeks" || name == "to_months" || name == "to_quarters" || name == "to_years") {
      return {Kind::kDaysOrMonths};
    }
  }
  return {argument.HasParameter() ? Kind::kParameter : Kind::kOther};
}

/// Makes the expression the first argument of `function`, whose other arguments are `rest`.
void Wrap(Slot& slot, const char* function, ParsedList rest = {}) {
  const std::string alias = slot->GetAlias();
  const dd::optional_idx position = slot->GetQueryLocation();
  slot->ClearAlias();
  rest.emplace(rest.begin(), slot.release());
  slot = dd::make_uniq<dd::FunctionExpression>(function, std::move(rest));
  slot->SetAlias(alias);
  slot->SetQueryLocation(position);
}

void PutNullsLowest(dd::vector<dd::OrderByNode>& keys) {
  for (dd::OrderByNode& key : keys) {
    if (key.null_order == dd::OrderByNullType::ORDER_DEFAULT) {
      key.null_order =
          key.type == dd::OrderType::DESCENDING ? dd::OrderByNullType::NULLS_LAST : dd::OrderByNullType::NULLS_FIRST;
    }
  }
}

class Rewriter final : public ScopedWalker {
 public:
  Rewriter(dd::ClientContext& context, dialect::Dialect dialect) : ScopedWalker(context), dialect_(dialect) {}

  [[nodiscard]] RewriteNotes TakeNotes() { return std::move(notes_); }

  void VisitQuery(dd::QueryNode& query) override {
    for (const auto& [name, cte] : query.cte_map.map) {
      notes_.written_labels.insert(cte->aliases.begin(), cte->aliases.end());
    }
    for (const auto& modifier : query.modifiers) {
      if (is_kylin() && modifier->type == dd::ResultModifierType::ORDER_MODIFIER) {
        PutNullsLowest(modifier->Cast<dd::OrderModifier>().orders);
      }
    }
    ScopedWalker::VisitQuery(query);
  }

  /// The schemas DEFAULT and main stand for each other, for a table that only one of them has.
  void VisitTable(dd::TableRef& table) override {
    notes_.written_labels.insert(table.column_name_alias.begin(), table.column_name_alias.end());
    if (table.type == dd::TableReferenceType::BASE_TABLE && table.Cast<dd::BaseTableRef>().catalog_name.empty()) {
      std::string& schema = table.Cast<dd::BaseTableRef>().schema_name;
      const std::string& name = table.Cast<dd::BaseTableRef>().table_name;
      const bool is_bare = schema.empty() && !IsWithQuery(table.Cast<dd::BaseTableRef>());
      if (SameName(schema, kKylinSchema) && IsOnlyIn(DEFAULT_SCHEMA, schema, name)) {
        schema = DEFAULT_SCHEMA;
      } else if (is_bare && IsOnlyIn(kKylinSchema, schema, name)) {
        schema = kKylinSchema;
      } else if (is_kylin() && is_bare) {
        schema = OnlySchemaOf(name);
      }
    }
    ScopedWalker::VisitTable(table);
  }

  void VisitOutput(dd::SelectNode& select, size_t position) override {
    ParsedPointer& output = select.select_list[position];
    std::string label = output->GetAlias();
    const std::string written = LabelOf(*output);
    if (label.empty() && output->GetExpressionClass() == Class::COLUMN_REF) {
      notes_.written_labels.insert(written);
    } else if (label.empty() && !HasStar(*output)) {
      label = is_kylin() ? UnnamedLabel(select, position) : output->ToString();
    }
    const size_t earlier_changes = changes_;
    ScopedWalker::VisitOutput(select, position);
    if (is_kylin() || changes_ != earlier_changes) {
      output->SetAlias(label.empty() && changes_ != earlier_changes ? written : label);
      notes_.written_labels.insert(label);
    }
  }

  void VisitExpression(Slot& expression) override {
    const std::optional<dialect::Expansion> expansion = FindExpansion(*expression);
    const size_t depth = expansion && expansion->is_added ? 1 : 0;
    nesting_ += depth;
    if (nesting_ > dialect::kMaxDialectNesting) {
      throw UserError(ErrorCode::kLimitExceeded,
                      "Calls of the dialect's functions are nested more than {} deep. Use a subquery.",
                      dialect::kMaxDialectNesting);
    }
    ScopedWalker::VisitExpression(expression);
    nesting_ -= depth;

    const Class kind = expression->GetExpressionClass();
    notes_.divides |= kind == Class::FUNCTION && expression->Cast<dd::FunctionExpression>().function_name == "/";
    if (expansion) {
      Substitute(expression, expansion->sql);
    } else if (kind == Class::FUNCTION) {
      auto& call = expression->Cast<dd::FunctionExpression>();
      RewriteAggregate(expression, call, call.filter, call.order_bys->orders);
    } else if (kind == Class::WINDOW) {
      auto& call = expression->Cast<dd::WindowExpression>();
      if (is_kylin()) {
        PutNullsLowest(call.orders);
      }
      RewriteAggregate(expression, call, call.filter_expr, call.arg_orders);
    } else if (kind == Class::COLUMN_REF) {
      RewriteColumn(expression);
    } else if (kind == Class::CAST && is_kylin() && expression->GetQueryLocation().IsValid()) {
      RewriteCast(expression);  // A literal such as DATE '...' is a cast without a position, and must not give NULL.
    }
  }

 private:
  [[nodiscard]] bool is_kylin() const { return dialect_ == dialect::Dialect::kKylin; }

  static std::string UnnamedLabel(const dd::SelectNode& select, size_t position) {
    const bool after_star =
        std::any_of(select.select_list.begin(), select.select_list.begin() + position,
                    [](const ParsedPointer& output) { return output->GetExpressionClass() == Class::STAR; });
    return std::string(kUnnamedOutput) + (after_star ? "" : std::to_string(position));
  }

  [[nodiscard]] bool IsOnlyIn(const std::string& schema, const std::string& other, const std::string& table) const {
    return !Find(dd::CatalogType::TABLE_ENTRY, other, table) && Find(dd::CatalogType::TABLE_ENTRY, schema, table);
  }

  /// A project of Kylin's has a default database, which may be any. Empty if a bare name finds the table, or is
  /// ambiguous.
  [[nodiscard]] std::string OnlySchemaOf(const std::string& table) const {
    std::vector<std::string> schemas;
    if (!Find(dd::CatalogType::TABLE_ENTRY, "", table)) {
      for (const dd::SchemaCatalogEntry& schema :
           dd::Catalog::GetCatalog(context(), kCatalogName).GetSchemas(context())) {
        if (Find(dd::CatalogType::TABLE_ENTRY, schema.name, table)) {
          schemas.push_back(schema.name);
        }
      }
    }
    return schemas.size() == 1 ? schemas.front() : "";
  }

  [[nodiscard]] std::optional<dialect::Expansion> FindExpansion(const dd::ParsedExpression& expression) const {
    if (expression.GetExpressionClass() != Class::FUNCTION) {
      return std::nullopt;
    }
    const auto& function = expression.Cast<dd::FunctionExpression>();
    // Any other qualifier is the first argument, as in x.trunc(2). The parser itself writes main.
    const bool is_plain = function.catalog.empty() && (function.schema.empty() || function.schema == DEFAULT_SCHEMA) &&
                          !function.distinct && !function.filter && function.order_bys->orders.empty();
    if (!is_plain || !dialect::MayExpand(function.function_name, dialect_)) {
      return std::nullopt;
    }
    if (const auto known = Find(dd::CatalogType::SCALAR_FUNCTION_ENTRY, "", function.function_name);
        known && !known->internal) {
      return std::nullopt;  // The user's own macro.
    }
    dialect::Call call{function.function_name};
    for (const ParsedPointer& argument : function.children) {
      call.arguments.push_back(Describe(*argument));
    }
    try {
      return dialect::Expand(call, dialect_);
    } catch (const UserError& error) {
      if (error.code() != ErrorCode::kInvalidQuery) {
        throw;
      }
      throw dd::BinderException(expression, "%s", error.what());  // It shows the place.
    }
  }

  void CountCopy(Slot& expression) {
    copied_.VisitExpression(expression);
    if (copied_.parts > kMaxCopiedParts) {
      throw UserError(ErrorCode::kLimitExceeded,
                      "Calls of the dialect's functions expand to more than {} parts. Use a subquery.",
                      FormatCount(kMaxCopiedParts));
    }
  }

  ParsedPointer Copy(Slot& expression) {
    CountCopy(expression);
    return expression->Copy();
  }

  void Substitute(Slot& call, const std::string& sql) {
    ParsedList& arguments = call->Cast<dd::FunctionExpression>().children;
    ParsedPointer expansion = std::move(dd::Parser::ParseExpressionList(sql).at(0));
    ExpansionWalker walker;
    walker.position = call->GetQueryLocation();
    walker.uses.resize(arguments.size());
    walker.VisitExpression(expansion);
    for (size_t argument = 0; argument < arguments.size(); ++argument) {
      for (Slot* use : walker.uses[argument]) {
        *use = use == walker.uses[argument].back() ? std::move(arguments[argument]) : Copy(arguments[argument]);
      }
    }
    Replace(call, std::move(expansion));
    ++changes_;
  }

  template <typename Aggregate>
  void RewriteAggregate(Slot& slot, Aggregate& call, ParsedPointer& filter, dd::vector<dd::OrderByNode>& order) {
    if (call.function_name == "count" && call.children.size() > 1) {
      for (Slot& argument : call.children) {
        CountCopy(argument);
      }
      CountCompleteRows(call.children, filter);
      ++changes_;
    }
    if (is_kylin()) {
      PutNullsLowest(order);
      if (call.function_name == "sum") {
        Wrap(slot, "kylin_total");
      }
    }
  }

  void RewriteColumn(Slot& slot) {
    auto& column = slot->Cast<dd::ColumnRefExpression>();
    auto& names = column.column_names;
    if (names.size() == 3 && SameName(names[0], kKylinSchema) && IsOnlyIn(DEFAULT_SCHEMA, names[0], names[1])) {
      names[0] = DEFAULT_SCHEMA;
    } else if (names.size() == 1 && SameName(names[0], "pi") && !MayBeInScope(column)) {
      Replace(slot, CallOf("pi"));
      ++changes_;
    }
  }

  static void RewriteCast(Slot& slot) {
    auto& cast = slot->Cast<dd::CastExpression>();
    Slot value = std::exchange(cast.child, dd::make_uniq<dd::ConstantExpression>(dd::Value()));
    const std::string alias = cast.GetAlias();
    cast.ClearAlias();
    ParsedList type;
    type.emplace_back(slot.release());
    slot = std::move(value);
    slot->SetAlias(alias);
    Wrap(slot, "kylin_cast", std::move(type));
  }

  dialect::Dialect dialect_;
  RewriteNotes notes_;
  size_t nesting_ = 0;
  size_t changes_ = 0;
  PartCounter copied_;
};

}  // namespace

RewriteNotes RewriteQuery(dd::ClientContext& context, dd::QueryNode& query, dialect::Dialect dialect) {
  Rewriter rewriter(context, dialect);
  rewriter.VisitQuery(query);
  return rewriter.TakeNotes();
}

void CountCompleteRows(ParsedList& arguments, ParsedPointer& filter) {
  for (const ParsedPointer& argument : arguments) {
    ParsedPointer test =
        dd::make_uniq<dd::OperatorExpression>(dd::ExpressionType::OPERATOR_IS_NOT_NULL, argument->Copy());
    if (filter) {
      test = dd::make_uniq<dd::ConjunctionExpression>(dd::ExpressionType::CONJUNCTION_AND, std::move(filter),
                                                      std::move(test));
    }
    filter = std::move(test);
  }
  ParsedPointer row = dd::make_uniq<dd::FunctionExpression>("row", std::exchange(arguments, {}));
  arguments.push_back(std::move(row));
}

}  // namespace kyanite::sql
