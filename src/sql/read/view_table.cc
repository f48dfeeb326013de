// Describes a view: its columns, and the pieces that those of its tables give it.

#include <duckdb/catalog/catalog_entry.hpp>
#include <duckdb/common/type_visitor.hpp>
#include <duckdb/planner/binder.hpp>
#include <duckdb/planner/expression_binder.hpp>
#include <duckdb/planner/logical_operator_visitor.hpp>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/duckdb/expression_parts.h"
#include "sql/read/describing.h"
#include "sql/read/view_binding.h"
#include "sql/read/view_inputs.h"

namespace kyanite::sql {
namespace {

UserError Invalid(const model::TableDefinition& view, std::string_view fault) {
  return model::ErrorAt(view.sql->place, ErrorCode::kInvalidDefinition, "In view '{}': {}", view.name.text, fault);
}

/// How often the view names each of the tables.
std::vector<size_t> CountUses(const model::TableDefinition& view, std::span<const std::string> tables) {
  std::vector<size_t> uses(tables.size());
  try {
    ForEachTableName(*ParseSelect(view.sql->text)->node, [&](const dd::unique_ptr<dd::TableRef>& table) {
      const auto& name = table->Cast<dd::BaseTableRef>();
      const std::optional<size_t> position = FindTableNamed(name, tables);
      if (!position) {
        throw Invalid(
            view, fmt::format("the project has no table '{}'.{}", name.table_name, Suggest(name.table_name, tables)));
      }
      ++uses[*position];
    });
  } catch (const dd::Exception& error) {
    throw Invalid(view, dd::ErrorData(error).RawMessage());
  }
  return uses;
}

/// A cube can stand for a view only if that gives the same rows each time, and analysts run it.
std::optional<UserError> FindRefusal(const model::TableDefinition& view, dd::CatalogEntry& used) {
  constexpr auto kTableFunctions = std::to_array<std::string_view>({"range", "generate_series", "unnest", "json_each"});
  constexpr auto kOfSession = std::to_array<std::string_view>({"current_user", "session_user", "current_role", "user"});
  if (ChangesOverTime(used) ||
      (used.type == dd::CatalogType::MACRO_ENTRY && std::ranges::count(kOfSession, used.name) != 0)) {
    return Invalid(view, fmt::format("{} does not give the same value every time.", used.name));
  }
  if (EndangersServer(used) ||
      (used.type == dd::CatalogType::TABLE_FUNCTION_ENTRY && std::ranges::count(kTableFunctions, used.name) == 0)) {
    return Invalid(view, fmt::format("it cannot use {}. Define what it reads as a table of the project.", used.name));
  }
  return std::nullopt;
}

bool TakesSample(const dd::LogicalOperator& node) {
  return node.type == dd::LogicalOperatorType::LOGICAL_SAMPLE ||
         std::ranges::any_of(node.children, [](const OperatorPointer& child) { return TakesSample(*child); });
}

bool IsCollated(const dd::LogicalType& type) {
  return !dd::StringType::GetCollation(type).empty();
}

/// Passing an instant on does not count.
bool WorksByZone(dd::LogicalOperator& node) {
  bool works = false;
  dd::LogicalOperatorVisitor::EnumerateExpressions(node, [&works](const ExpressionPointer* value) {
    works |= (*value)->GetExpressionClass() != dd::ExpressionClass::BOUND_COLUMN_REF &&
             !(*value)->ToString().starts_with("CAST(NULL ") && TouchesTimeZone(**value);
  });
  return works || std::ranges::any_of(node.children, [](const OperatorPointer& child) { return WorksByZone(*child); });
}

class ViewDescriber {
 public:
  ViewDescriber(const Database& database, const DescriptionRequest& request)
      : database_(database),
        request_(request),
        definition_(request.definition),
        lower_sql_(Lower(definition_.sql->text)),
        table_{.name = definition_.name.text, .time_zone = request.time_zone, .sql = definition_.sql->text} {
    std::ranges::for_each(request.inputs, [this](const auto& input) { table_.inputs.push_back({input}); });
  }

  model::Table Describe() && {
    try {
      Bind();
    } catch (const dd::Exception& error) {
      throw Invalid(definition_, dd::ErrorData(error).RawMessage());
    }
    const TableProfile stored = ProfileOf(request_.stored);
    RefuseRenaming(stored);
    AddPieces();
    AddComputedColumns(database_, request_, stored, profile_, table_);
    table_.select = table_.SelectFrom(table_.files, false);
    table_.profile = ProfileText(profile_);
    return std::move(table_);
  }

 private:
  /// Over tables without rows. Those that it names once, and so may be split, name their files.
  void Bind() {
    std::vector<std::string> names(table_.inputs.size());
    std::ranges::transform(table_.inputs, names.begin(),
                           [](const model::ViewInput& input) { return input.table->name; });
    const std::vector<size_t> uses = CountUses(definition_, names);
    std::vector<std::string> selects;
    bool reads_by_zone = false;
    for (const model::ViewInput& input : table_.inputs) {
      std::string columns = uses[selects.size()] == 1 ? fmt::format("'' AS {}", model::kFileColumn) : "";
      for (const model::TableColumn& column : input.table->columns) {
        columns += fmt::format("{}CAST(NULL AS {}) AS {}", columns.empty() ? "" : ", ", column.type.name,
                               QuoteName(column.name));
        reads_by_zone |= column.zone_dependent;
      }
      selects.push_back("SELECT " + columns);
    }
    const auto connection = database_.Connect(table_.time_zone);
    dd::BoundStatement bound;
    std::optional<UserError> refusal;  // The binder catches some exceptions to try another reading.
    connection->context->RunFunctionInTransaction([&] {
      const auto binder = dd::Binder::CreateBinder(*connection->context);
      binder->SetCatalogLookupCallback([&](dd::CatalogEntry& used) {
        refusal = refusal ? refusal : FindRefusal(definition_, used);
        if (refusal && used.type == dd::CatalogType::TABLE_FUNCTION_ENTRY) {
          throw UserError(*refusal);
        }
      });
      bound = BindView(*binder, table_.sql, names, selects);
    });
    if (refusal || TakesSample(*bound.plan)) {
      throw refusal.value_or(Invalid(definition_, "a sample is not the same every time."));
    }
    const bool is_by_zone = reads_by_zone || WorksByZone(*bound.plan);
    for (size_t column = 0; column < bound.names.size(); ++column) {
      if (table_.FindColumn(bound.names[column]) != nullptr) {
        throw Invalid(definition_,
                      fmt::format("it has two columns '{}'. Give one another name with AS.", bound.names[column]));
      }
      if (dd::TypeVisitor::Contains(bound.types[column], IsCollated)) {
        throw Invalid(definition_, fmt::format("a table's column has no collation, but '{}' does. Use lower() instead.",
                                               bound.names[column]));
      }
      table_.columns.push_back(
          {bound.names[column], TypeOf(dd::ExpressionBinder::ExchangeNullType(bound.types[column])), is_by_zone});
    }
    for (const size_t input :
         FindRowSources(*bound.plan, [this](size_t position) { return BytesOf(*table_.inputs[position].table); })) {
      table_.inputs[input].is_split = true;
    }
  }

  static uint64_t BytesOf(const model::Table& table) {
    uint64_t bytes = 0;
    std::ranges::for_each(table.files, [&bytes](const Piece& file) { bytes += file.size; });
    return bytes;
  }

  [[nodiscard]] bool Names(const std::string& column) const {
    return lower_sql_.find(Lower(column)) != std::string::npos;
  }

  /// As for a column that a model reads: a new file may have it under another name, and would give it as NULL.
  void RefuseRenaming(const TableProfile& stored) {
    for (const model::ViewInput& input : table_.inputs) {
      for (const std::string& column : input.table->maybe_renamed) {
        const std::string key = *profile_.applied_columns.insert(Lower(input.table->name + "." + column)).first;
        if (request_.stored != nullptr && !request_.is_applied && !stored.applied_columns.contains(key) &&
            (request_.stored->FindColumn(column) != nullptr || Names(column))) {
          throw model::ErrorAt(definition_.sql->place, ErrorCode::kBadSource,
                               "Some files of {} lack the column '{}', which view '{}' reads, and have another. If "
                               "that is its new name, "
                               "say so in the table's `renamed`. If it was dropped, run `kyanite apply` again.",
                               input.table->name, column, table_.name);
        }
      }
    }
  }

  /// A digest of all that a split input's piece gives other rows by, besides its own.
  [[nodiscard]] uint64_t Salt() const {
    std::string text = table_.time_zone;
    for (const auto& [input, is_split] : table_.inputs) {
      for (const model::TableColumn& column : input->columns) {  // A view can use one without naming it.
        text += fmt::format(" {} {}", QuoteName(column.name), column.Signature());
      }
      uint64_t sum = 0;  // Whatever their paths are.
      std::ranges::for_each(is_split ? std::span<const Piece>() : input->files,
                            [&sum](const Piece& file) { sum += file.version; });
      text += fmt::format(" {};", sum);
    }
    return StableHash(text);
  }

  void AddPieces() {
    const uint64_t salt = Salt();
    for (const auto& [input, is_split] : table_.inputs) {
      if (!is_split) {
        continue;
      }
      for (const Piece& piece : input->files) {
        table_.files.emplace_back(piece).version += salt;
      }
      for (const Rewrite& rewrite : input->rewrites) {
        Rewrite& own = table_.rewrites.emplace_back(rewrite);
        std::ranges::for_each(own.before, [salt](uint64_t& version) { version += salt; });
        std::ranges::for_each(own.after, [salt](uint64_t& version) { version += salt; });
      }
    }
    std::ranges::sort(table_.files);
    if (table_.files.empty() || std::ranges::adjacent_find(table_.files, {}, &Piece::path) != table_.files.end()) {
      uint64_t bytes = 0;
      for (model::ViewInput& input : table_.inputs) {
        input.is_split = false;
        bytes += BytesOf(*input.table);
      }
      table_.files = {{.path = "the view " + table_.name, .size = bytes, .version = Salt(), .is_listed = true}};
      table_.rewrites.clear();
    }
  }

  const Database& database_;
  const DescriptionRequest& request_;
  const model::TableDefinition& definition_;
  std::string lower_sql_;
  model::Table table_;
  TableProfile profile_;
};

}  // namespace

std::vector<std::string> TablesReadBy(const model::TableDefinition& view, std::span<const std::string> tables) {
  const std::vector<size_t> uses = CountUses(view, tables);
  std::vector<std::string> read;
  std::ranges::copy_if(tables, std::back_inserter(read),
                       [&](const std::string& table) { return uses[&table - tables.data()] != 0; });
  return read;
}

model::Table DescribeView(const Database& database, const DescriptionRequest& request) {
  return ViewDescriber(database, request).Describe();
}

}  // namespace kyanite::sql
