#include "sql/dialects/model_columns.h"

#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/joinref.hpp>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "sql/bind/table_catalog.h"
#include "sql/dialects/scoped_walker.h"

namespace kyanite::sql {
namespace {

using Slot = QueryWalker::Slot;
using Class = dd::ExpressionClass;

struct QueryTable {
  std::string alias;
  std::string name;                  ///< In the project.
  std::vector<std::string> columns;  ///< Those that the session sees.

  [[nodiscard]] bool Has(std::string_view column) const {
    return std::ranges::any_of(columns, [column](const std::string& own) { return SameName(own, column); });
  }
};

/// The project's tables in a SELECT's FROM, and the conditions that its rows meet.
struct From {
  std::vector<QueryTable> tables;
  /// With qualified columns. One of a left join holds only where the table of that alias has a row.
  std::vector<std::pair<Slot, std::optional<std::string>>> conditions;
};

std::string_view QualifierOf(const dd::ColumnRefExpression& column) {
  return column.IsQualified() ? column.column_names[column.column_names.size() - 2] : std::string_view();
}

/// Replaces each column with what `replace` returns. False if it returns null for one.
template <typename Replace>
bool ReplaceColumns(Slot& expression, const Replace& replace) {
  if (expression->GetExpressionClass() == Class::COLUMN_REF) {
    Slot other = replace(expression->Cast<dd::ColumnRefExpression>());
    return other && (expression = std::move(other));
  }
  bool replaced = true;
  dd::ParsedExpressionIterator::EnumerateChildren(
      *expression, [&](dd::unique_ptr<dd::ParsedExpression>& child) { replaced &= ReplaceColumns(child, replace); });
  return replaced;
}

std::vector<Slot> Conjuncts(const dd::ParsedExpression* condition) {
  std::vector<Slot> parts;
  if (condition != nullptr && condition->GetExpressionType() == dd::ExpressionType::CONJUNCTION_AND) {
    for (const auto& child : condition->Cast<dd::ConjunctionExpression>().children) {
      std::ranges::move(Conjuncts(child.get()), std::back_inserter(parts));
    }
  } else if (condition != nullptr) {
    parts.push_back(condition->Copy());
  }
  return parts;
}

bool IsSameCondition(const dd::ParsedExpression& one, const dd::ParsedExpression& other) {
  if (one.GetExpressionType() != dd::ExpressionType::COMPARE_EQUAL) {
    return one.Equals(other);
  }
  const auto& sides = one.Cast<dd::ComparisonExpression>();
  return one.Equals(other) ||
         dd::ComparisonExpression(one.GetExpressionType(), sides.right->Copy(), sides.left->Copy()).Equals(other);
}

/// Positions in a definition would be taken for positions in the query.
struct PositionEraser final : QueryWalker {
  void VisitExpression(Slot& expression) override {
    expression->SetQueryLocation({});
    QueryWalker::VisitExpression(expression);
  }
};

/// Tells which table of a SELECT stands for each of a model's, and writes the model's expressions in terms of those.
class ModelInQuery {
 public:
  ModelInQuery(const model::ModelDefinition& model, const QueryTable& fact, const From& from, ProjectView& view)
      : model_(model) {
    members_.push_back({BareName(fact.name), view.FindTable(fact.name), &fact});
    for (const model::JoinDefinition& join : model.joins) {
      members_.push_back({join.alias ? join.alias->text : BareName(join.table.text), view.FindTable(join.table.text)});
      for (const QueryTable& table : from.tables) {
        members_.back().in_query = &table;
        if (SameName(table.name, join.table.text) && IsJoined(join, table, from)) {
          break;
        }
        members_.back().in_query = nullptr;
      }
    }
  }

  /// Null if it is no computed column, or reads what the SELECT lacks.
  [[nodiscard]] Slot Computed(std::string_view name) {
    const model::NamedSql* column = FindComputed(name);
    if (column == nullptr) {
      return nullptr;
    }
    expanding_.insert(column);
    Slot expression = InQuery(column->sql.text);
    expanding_.erase(column);
    return expression;
  }

 private:
  struct Member {
    std::string alias;
    std::shared_ptr<const model::Table> table;
    const QueryTable* in_query = nullptr;
  };

  static std::string BareName(const std::string& table) { return table.substr(table.find('.') + 1); }

  /// Inside its own expression, a computed column's name means a stored one.
  [[nodiscard]] const model::NamedSql* FindComputed(std::string_view name) const {
    const auto found = std::ranges::find_if(model_.computed_columns, [&](const model::NamedSql& column) {
      return SameName(column.name, name) && !expanding_.contains(&column);
    });
    return found == model_.computed_columns.end() ? nullptr : &*found;
  }

  [[nodiscard]] bool IsJoined(const model::JoinDefinition& join, const QueryTable& table, const From& from) {
    const Slot condition = InQuery(join.condition.text);
    return condition && std::ranges::all_of(Conjuncts(condition.get()), [&](const Slot& wanted) {
             return std::ranges::any_of(from.conditions, [&](const auto& held) {
               return held.second.value_or(table.alias) == table.alias && IsSameCondition(*wanted, *held.first);
             });
           });
  }

  [[nodiscard]] Slot InQuery(const std::string& sql) {
    Slot expression = std::move(dd::Parser::ParseExpressionList("(" + sql + "\n)").front());
    PositionEraser().VisitExpression(expression);
    const bool is_whole = ReplaceColumns(expression, [this](const dd::ColumnRefExpression& column) -> Slot {
      const std::string& name = column.GetColumnName();
      if ((!column.IsQualified() || SameName(QualifierOf(column), members_.front().alias)) &&
          FindComputed(name) != nullptr) {
        return Computed(name);
      }
      const auto owner = std::ranges::find_if(members_, [&](const Member& member) {
        return (!column.IsQualified() || SameName(QualifierOf(column), member.alias)) && member.table &&
               std::ranges::any_of(member.table->columns,
                                   [&](const model::TableColumn& own) { return SameName(own.name, name); });
      });
      return owner != members_.end() && owner->in_query != nullptr && owner->in_query->Has(name)
                 ? std::make_unique<dd::ColumnRefExpression>(name, owner->in_query->alias)
                 : nullptr;
    });
    return is_whole ? std::move(expression) : nullptr;
  }

  const model::ModelDefinition& model_;
  std::vector<Member> members_;
  std::set<const model::NamedSql*> expanding_;
};

class Speller final : public ScopedWalker {
 public:
  Speller(dd::ClientContext& context, ProjectView& view) : ScopedWalker(context), view_(view) {}

  void VisitQuery(dd::QueryNode& query) override {
    From outer = std::exchange(from_, {});
    ScopedWalker::VisitQuery(query);
    from_ = std::move(outer);
  }

  void VisitSelect(dd::SelectNode& select) override {
    from_ = FromOf(select);
    KeepOrderLabels(select);
    ScopedWalker::VisitSelect(select);
  }

  void VisitOutput(dd::SelectNode& select, size_t position) override {
    Slot& output = select.select_list[position];
    const dd::ParsedExpression* written = output.get();
    const bool is_column = output->GetExpressionClass() == Class::COLUMN_REF;
    const std::string label = is_column ? LabelOf(*output) : "";
    ScopedWalker::VisitOutput(select, position);
    if (is_column && output.get() != written) {
      output->SetAlias(label);
    }
  }

  void VisitExpression(Slot& expression) override {
    if (expression->GetExpressionClass() != Class::COLUMN_REF) {
      ScopedWalker::VisitExpression(expression);
    } else if (Slot spelled = labels_.erase(expression.get()) == 0 ? SpellOut(*expression) : nullptr) {
      expression = std::move(spelled);
    }
  }

 private:
  /// In ORDER BY and DISTINCT ON, an output's label comes before a column of that name.
  void KeepOrderLabels(dd::SelectNode& select) {
    dd::ParsedExpressionIterator::EnumerateQueryNodeModifiers(select, [&](dd::unique_ptr<dd::ParsedExpression>& key) {
      if (key->GetExpressionClass() == Class::COLUMN_REF && !key->Cast<dd::ColumnRefExpression>().IsQualified() &&
          std::ranges::any_of(select.select_list,
                              [&](const auto& output) { return SameName(LabelOf(*output), LabelOf(*key)); })) {
        labels_.insert(key.get());
      }
    });
  }

  /// False for anything but the project's tables and plain joins, since it might have any column.
  bool AddTables(dd::TableRef& source, From& from) const {
    if (source.type == dd::TableReferenceType::JOIN) {
      auto& join = source.Cast<dd::JoinRef>();
      if (!AddTables(*join.left, from) || !AddTables(*join.right, from)) {
        return false;
      }
      const bool is_left = join.type == dd::JoinType::LEFT && join.right->type == dd::TableReferenceType::BASE_TABLE;
      const bool holds = join.ref_type == dd::JoinRefType::REGULAR && (is_left || join.type == dd::JoinType::INNER);
      for (Slot& part : Conjuncts(holds ? join.condition.get() : nullptr)) {
        from.conditions.emplace_back(std::move(part), is_left ? std::optional(from.tables.back().alias) : std::nullopt);
      }
      return true;
    }
    if (source.type != dd::TableReferenceType::BASE_TABLE || !source.column_name_alias.empty()) {
      return false;
    }
    const auto& named = source.Cast<dd::BaseTableRef>();
    auto entry = IsWithQuery(named)
                     ? nullptr
                     : Find(dd::CatalogType::TABLE_ENTRY, named.schema_name, named.table_name, named.catalog_name);
    const model::Table* table = entry ? TableOf(*entry) : nullptr;
    if (table == nullptr) {
      return false;
    }
    from.tables.push_back({source.alias.empty() ? named.table_name : source.alias, table->name,
                           entry->Cast<dd::TableCatalogEntry>().GetColumns().GetColumnNames()});
    return true;
  }

  [[nodiscard]] From FromOf(dd::SelectNode& select) const {
    From from;
    if (!AddTables(*select.from_table, from)) {
      return {};
    }
    for (Slot& part : Conjuncts(select.where_clause.get())) {
      from.conditions.emplace_back(std::move(part), std::nullopt);
    }
    for (auto& [condition, alias] : from.conditions) {
      ReplaceColumns(condition, [&from](const dd::ColumnRefExpression& column) -> Slot {
        const QueryTable* owner = OwnerOf(column, from);
        return owner == nullptr ? nullptr
                                : std::make_unique<dd::ColumnRefExpression>(column.GetColumnName(), owner->alias);
      });
    }
    return from;
  }

  static const QueryTable* OwnerOf(const dd::ColumnRefExpression& column, const From& from) {
    const auto owner = std::ranges::find_if(from.tables, [&column](const QueryTable& table) {
      return (!column.IsQualified() || SameName(QualifierOf(column), table.alias)) && table.Has(column.GetColumnName());
    });
    return owner == from.tables.end() ? nullptr : &*owner;
  }

  /// Null too if the name has several meanings.
  [[nodiscard]] Slot SpellOut(const dd::ParsedExpression& reference) const {
    const auto& column = reference.Cast<dd::ColumnRefExpression>();
    if (OwnerOf(column, from_) != nullptr) {
      return nullptr;
    }
    Slot meaning;
    for (const QueryTable& fact : from_.tables) {
      if (column.IsQualified() && !SameName(QualifierOf(column), fact.alias)) {
        continue;
      }
      for (const ServedModel* model : view_.ModelsOfFact(fact.name)) {
        Slot found = model->is_former
                         ? nullptr
                         : ModelInQuery(model->definition, fact, from_, view_).Computed(column.GetColumnName());
        if (found && meaning && !found->Equals(*meaning)) {
          return nullptr;
        }
        meaning = found ? std::move(found) : std::move(meaning);
      }
    }
    return meaning;
  }

  ProjectView& view_;
  std::set<const dd::ParsedExpression*> labels_;
  From from_;
};

/// Looks for one of the names where nothing else has it.
struct NameSearch final : ScopedWalker {
  using ScopedWalker::ScopedWalker;

  std::set<std::string> names;
  bool found = false;

  void VisitExpression(Slot& expression) override {
    const auto* column = As<dd::ColumnRefExpression>(*expression);
    found = found || (column != nullptr && names.contains(Lower(column->GetColumnName())) && !MayBeInScope(*column));
    ScopedWalker::VisitExpression(expression);
  }
};

}  // namespace

void SpellOutModelColumns(dd::ClientContext& context, dd::QueryNode& query, ProjectView& view) {
  NameSearch search(context);
  for (const std::string& table : view.TableNames()) {
    for (const ServedModel* model : view.ModelsOfFact(table)) {
      for (const model::NamedSql& column : model->definition.computed_columns) {
        search.names.insert(Lower(column.name));
      }
    }
  }
  search.VisitQuery(query);
  if (search.found) {
    Speller(context, view).VisitQuery(query);
  }
}

}  // namespace kyanite::sql
