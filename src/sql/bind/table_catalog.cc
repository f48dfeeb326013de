#include "sql/bind/table_catalog.h"

#include <duckdb/catalog/catalog.hpp>
#include <duckdb/catalog/catalog_entry/schema_catalog_entry.hpp>
#include <duckdb/catalog/catalog_entry/table_catalog_entry.hpp>
#include <duckdb/main/attached_database.hpp>
#include <duckdb/main/client_context_state.hpp>
#include <duckdb/parser/parsed_data/create_schema_info.hpp>
#include <duckdb/parser/parsed_data/create_table_info.hpp>
#include <duckdb/storage/database_size.hpp>
#include <duckdb/storage/storage_extension.hpp>
#include <duckdb/storage/table_storage_info.hpp>
#include <duckdb/transaction/transaction.hpp>
#include <duckdb/transaction/transaction_manager.hpp>

#include <map>
#include <set>
#include <utility>

#include "base/text.h"
#include "sql/access/guard.h"
#include "sql/access/visible_columns.h"
#include "sql/duckdb/extensions.h"

// The tables here have columns and no rows, so binding a query opens no file. Every scan of one is replaced before the
// plan runs. The catalog reports no version, so DuckDB binds a prepared statement again each time.

namespace kyanite::sql {
namespace {

constexpr const char* kStateKey = "kyanite_tables";
constexpr const char* kScanName = "kyanite_table";
/// PostgreSQL's clients take a name in this schema, and the bare name, for the same.
constexpr const char* kPublicSchema = "public";

[[noreturn]] void RefuseChange() {
  throw dd::PermissionException("Kyanite's tables are read-only. Define them in a file, and run `kyanite apply`.");
}

std::string SchemaOf(const std::string& table) {
  const size_t dot = table.find('.');
  return dot == std::string::npos ? DEFAULT_SCHEMA : table.substr(0, dot);
}

class TableEntry;

struct ScanData final : dd::TableFunctionData {
  explicit ScanData(TableEntry& scanned) : entry(scanned) {}
  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override { return dd::make_uniq<ScanData>(entry); }

  TableEntry& entry;
};

class TableEntry final : public dd::TableCatalogEntry {
 public:
  TableEntry(dd::SchemaCatalogEntry& owner, dd::CreateTableInfo& info, std::shared_ptr<const model::Table> table,
             const catalog::Grant* grant)
      : TableCatalogEntry(owner.ParentCatalog(), owner, info), table_(std::move(table)), grant_(grant) {}

  [[nodiscard]] const model::Table& table() const { return *table_; }
  [[nodiscard]] const catalog::Grant* partial_grant() const { return grant_; }

  dd::unique_ptr<dd::BaseStatistics> GetStatistics(dd::ClientContext&, dd::column_t) override { return nullptr; }
  dd::TableStorageInfo GetStorageInfo(dd::ClientContext&) override { return {}; }
  dd::virtual_column_map_t GetVirtualColumns() const override { return {}; }
  dd::vector<dd::column_t> GetRowIdColumns() const override { return {}; }

  using TableCatalogEntry::GetScanFunction;
  dd::TableFunction GetScanFunction(dd::ClientContext&, dd::unique_ptr<dd::FunctionData>& data) override {
    data = dd::make_uniq<ScanData>(*this);
    dd::TableFunction scan(kScanName, {}, [](dd::ClientContext&, dd::TableFunctionInput&, dd::DataChunk&) {
      throw dd::InvalidInputException("Kyanite's tables cannot be read while DuckDB's optimizer is turned off.");
    });
    RefuseCopies(scan);
    scan.projection_pushdown = true;
    scan.get_bind_info = [](const dd::optional_ptr<dd::FunctionData> bound) {
      return dd::BindInfo(bound->Cast<ScanData>().entry);
    };
    return scan;
  }

 private:
  std::shared_ptr<const model::Table> table_;
  const catalog::Grant* grant_;
};

/// The tables that one connection sees.
class ShownTables final : public dd::ClientContextState {
 public:
  explicit ShownTables(ProjectView& view) : view_(view) {}

  [[nodiscard]] static dd::shared_ptr<ShownTables> Of(dd::optional_ptr<dd::ClientContext> context) {
    return context ? context->registered_state->Get<ShownTables>(kStateKey) : nullptr;
  }

  [[nodiscard]] std::vector<std::string> Names(dd::ClientContext& context) const {
    std::vector<std::string> names = view_.TableNames();
    if (const catalog::Access* access = AccessOf(context)) {
      std::erase_if(names, [access](const std::string& name) { return access->Find(name) == nullptr; });
    }
    return names;
  }

  dd::CatalogEntry* Find(dd::ClientContext& context, dd::SchemaCatalogEntry& schema, const std::string& name) {
    if (name.find('.') != std::string::npos) {
      return nullptr;
    }
    std::shared_ptr<const model::Table> table = schema.name == DEFAULT_SCHEMA ? view_.FindTable(name) : nullptr;
    table = table ? table : view_.FindTable(schema.name + "." + name);
    if (!table && (schema.name == DEFAULT_SCHEMA || schema.name == kPublicSchema)) {
      table = view_.FindTable(schema.name == kPublicSchema ? name : fmt::format("{}.{}", kPublicSchema, name));
    }
    const catalog::Access* access = AccessOf(context);
    const catalog::Grant* grant = table && access != nullptr ? access->Find(*table) : nullptr;
    if (!table || (access != nullptr && grant == nullptr)) {
      return nullptr;
    }
    grant = grant != nullptr && grant->is_partial() ? grant : nullptr;
    std::unique_ptr<TableEntry>& entry = entries_[{&schema, table.get(), grant}];
    if (!entry) {
      dd::CreateTableInfo info(schema, table->name.substr(table->name.find('.') + 1));
      for (const model::TableColumn* column : VisibleColumns(*table, grant)) {
        info.columns.AddColumn(dd::ColumnDefinition(column->name, TypeNamed(context, column->type.name)));
      }
      entry = info.columns.empty() ? nullptr : std::make_unique<TableEntry>(schema, info, table, grant);
    }
    return entry.get();
  }

 private:
  static const catalog::Access* AccessOf(dd::ClientContext& context) {
    const Guard* guard = Guard::Of(context);
    return guard != nullptr ? guard->access() : nullptr;
  }

  const dd::LogicalType& TypeNamed(dd::ClientContext& context, const std::string& name) {
    if (!types_.contains(name)) {
      types_.emplace(name, dd::TransformStringToLogicalType(name, context));
    }
    return types_.at(name);
  }

  ProjectView& view_;
  // Never dropped: prepared plans point at them.
  std::map<std::tuple<const dd::SchemaCatalogEntry*, const model::Table*, const catalog::Grant*>,
           std::unique_ptr<TableEntry>>
      entries_;
  std::map<std::string, dd::LogicalType> types_;
};

// NOLINTBEGIN(readability-named-parameter): these classes refuse most of what they are asked.
class SchemaEntry final : public dd::SchemaCatalogEntry {
 public:
  using Entry = dd::optional_ptr<dd::CatalogEntry>;
  using SchemaCatalogEntry::SchemaCatalogEntry;

  Entry LookupEntry(dd::CatalogTransaction transaction, const dd::EntryLookupInfo& lookup) override {
    const auto shown =
        lookup.GetCatalogType() == dd::CatalogType::TABLE_ENTRY ? ShownTables::Of(transaction.context) : nullptr;
    return shown ? shown->Find(*transaction.context, *this, lookup.GetEntryName()) : nullptr;
  }

  void Scan(dd::ClientContext& context, dd::CatalogType wanted,
            const std::function<void(dd::CatalogEntry&)>& visit) override {
    const auto shown = wanted == dd::CatalogType::TABLE_ENTRY ? ShownTables::Of(context) : nullptr;
    for (const std::string& table : shown ? shown->Names(context) : std::vector<std::string>()) {
      if (dd::CatalogEntry* entry = SameName(SchemaOf(table), name)
                                        ? shown->Find(context, *this, table.substr(table.find('.') + 1))
                                        : nullptr) {
        visit(*entry);
      }
    }
  }

  void Scan(dd::CatalogType, const std::function<void(dd::CatalogEntry&)>&) override {}

  Entry CreateIndex(dd::CatalogTransaction, dd::CreateIndexInfo&, dd::TableCatalogEntry&) override { RefuseChange(); }
  Entry CreateFunction(dd::CatalogTransaction, dd::CreateFunctionInfo&) override { RefuseChange(); }
  Entry CreateTable(dd::CatalogTransaction, dd::BoundCreateTableInfo&) override { RefuseChange(); }
  Entry CreateView(dd::CatalogTransaction, dd::CreateViewInfo&) override { RefuseChange(); }
  Entry CreateSequence(dd::CatalogTransaction, dd::CreateSequenceInfo&) override { RefuseChange(); }
  Entry CreateTableFunction(dd::CatalogTransaction, dd::CreateTableFunctionInfo&) override { RefuseChange(); }
  Entry CreateCopyFunction(dd::CatalogTransaction, dd::CreateCopyFunctionInfo&) override { RefuseChange(); }
  Entry CreatePragmaFunction(dd::CatalogTransaction, dd::CreatePragmaFunctionInfo&) override { RefuseChange(); }
  Entry CreateCollation(dd::CatalogTransaction, dd::CreateCollationInfo&) override { RefuseChange(); }
  Entry CreateType(dd::CatalogTransaction, dd::CreateTypeInfo&) override { RefuseChange(); }
  void DropEntry(dd::ClientContext&, dd::DropInfo&) override { RefuseChange(); }
  void Alter(dd::CatalogTransaction, dd::AlterInfo&) override { RefuseChange(); }
};

class TableCatalog final : public dd::Catalog {
 public:
  using Physical = dd::PhysicalOperator;
  using Planner = dd::PhysicalPlanGenerator;
  using Catalog::Catalog;

  dd::optional_ptr<dd::SchemaCatalogEntry> LookupSchema(dd::CatalogTransaction transaction,
                                                        const dd::EntryLookupInfo& lookup,
                                                        dd::OnEntryNotFound if_absent) override {
    const std::string name = Lower(lookup.GetEntryName());
    if (name == DEFAULT_SCHEMA || name == kPublicSchema || SchemaNames(transaction.context).contains(name)) {
      return &SchemaNamed(name);
    }
    if (if_absent == dd::OnEntryNotFound::THROW_EXCEPTION) {
      throw dd::CatalogException("Schema with name %s does not exist!", lookup.GetEntryName());
    }
    return nullptr;
  }

  void ScanSchemas(dd::ClientContext& context, std::function<void(dd::SchemaCatalogEntry&)> visit) override {
    for (const std::string& name : SchemaNames(context)) {
      visit(SchemaNamed(name));
    }
  }

  void Initialize(bool) override {}
  std::string GetCatalogType() override { return kCatalogName; }
  dd::DatabaseSize GetDatabaseSize(dd::ClientContext&) override { return {}; }
  bool InMemory() override { return true; }
  std::string GetDBPath() override { return ""; }

  dd::optional_ptr<dd::CatalogEntry> CreateSchema(dd::CatalogTransaction, dd::CreateSchemaInfo&) override {
    RefuseChange();
  }
  Physical& PlanCreateTableAs(dd::ClientContext&, Planner&, dd::LogicalCreateTable&, Physical&) override {
    RefuseChange();
  }
  Physical& PlanInsert(dd::ClientContext&, Planner&, dd::LogicalInsert&, dd::optional_ptr<Physical>) override {
    RefuseChange();
  }
  Physical& PlanDelete(dd::ClientContext&, Planner&, dd::LogicalDelete&, Physical&) override { RefuseChange(); }
  Physical& PlanUpdate(dd::ClientContext&, Planner&, dd::LogicalUpdate&, Physical&) override { RefuseChange(); }

 private:
  void DropSchema(dd::ClientContext&, dd::DropInfo&) override { RefuseChange(); }

  static std::set<std::string> SchemaNames(dd::optional_ptr<dd::ClientContext> context) {
    std::set<std::string> names{DEFAULT_SCHEMA};
    if (const auto shown = ShownTables::Of(context)) {
      for (const std::string& table : shown->Names(*context)) {
        names.insert(Lower(SchemaOf(table)));
      }
    }
    return names;
  }

  SchemaEntry& SchemaNamed(const std::string& name) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<SchemaEntry>& schema = schemas_[name];
    if (!schema) {
      dd::CreateSchemaInfo info;
      info.schema = name;
      schema = std::make_unique<SchemaEntry>(*this, info);
    }
    return *schema;
  }

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<SchemaEntry>> schemas_;
};

class ReadOnlyTransactions final : public dd::TransactionManager {
 public:
  using TransactionManager::TransactionManager;

  dd::Transaction& StartTransaction(dd::ClientContext& context) override {
    auto transaction = std::make_unique<dd::Transaction>(*this, context);
    dd::Transaction* started = transaction.get();
    const std::scoped_lock lock(mutex_);
    open_.emplace(started, std::move(transaction));
    return *started;
  }

  dd::ErrorData CommitTransaction(dd::ClientContext&, dd::Transaction& transaction) override {
    RollbackTransaction(transaction);
    return {};
  }

  void RollbackTransaction(dd::Transaction& transaction) override {
    const std::scoped_lock lock(mutex_);
    open_.erase(&transaction);
  }

  void Checkpoint(dd::ClientContext&, bool) override {}

 private:
  std::mutex mutex_;
  std::map<dd::Transaction*, std::unique_ptr<dd::Transaction>> open_;
};
// NOLINTEND(readability-named-parameter)

}  // namespace

void RefuseCopies(dd::TableFunction& scan) {
  scan.verify_serialization = false;
  scan.serialize = [](dd::Serializer&, const dd::optional_ptr<dd::FunctionData>, const dd::TableFunction&) {
    throw dd::NotImplementedException("A scan of Kyanite's cannot be serialized");
  };
  scan.deserialize = [](dd::Deserializer&, dd::TableFunction&) {
    return dd::unique_ptr<dd::FunctionData>();
  };  // Or neither is used.
}

void AttachTableCatalog(dd::DuckDB& database) {
  auto extension = dd::make_shared_ptr<dd::StorageExtension>();
  extension->attach = [](dd::optional_ptr<dd::StorageExtensionInfo>, dd::ClientContext&, dd::AttachedDatabase& attached,
                         const std::string&, dd::AttachInfo&, dd::AttachOptions&) -> dd::unique_ptr<dd::Catalog> {
    return dd::make_uniq<TableCatalog>(attached);
  };
  extension->create_transaction_manager = [](dd::optional_ptr<dd::StorageExtensionInfo>, dd::AttachedDatabase& attached,
                                             dd::Catalog&) -> dd::unique_ptr<dd::TransactionManager> {
    return dd::make_uniq<ReadOnlyTransactions>(attached);
  };
  dd::StorageExtension::Register(dd::DBConfig::GetConfig(*database.instance), kCatalogName, std::move(extension));
  dd::Connection connection(database);
  RunSql(connection, fmt::format("ATTACH '' AS {0} (TYPE {0})", kCatalogName), ErrorCode::kStorage);
}

void ShowTables(dd::Connection& connection, ProjectView& view) {
  connection.context->registered_state->Insert(kStateKey, dd::make_shared_ptr<ShownTables>(view));
  RunSql(connection, fmt::format("USE {}.{}", kCatalogName, DEFAULT_SCHEMA), ErrorCode::kStorage);
}

const model::Table* TableOf(const dd::CatalogEntry& entry) {
  const auto* own = dynamic_cast<const TableEntry*>(&entry);
  return own != nullptr ? &own->table() : nullptr;
}

const model::Table* ScannedTable(const dd::LogicalGet& scan) {
  return scan.function.name == kScanName ? &scan.bind_data->Cast<ScanData>().entry.table() : nullptr;
}

const catalog::Grant* PartialGrantOf(const dd::LogicalGet& scan) {
  return scan.function.name == kScanName ? scan.bind_data->Cast<ScanData>().entry.partial_grant() : nullptr;
}

}  // namespace kyanite::sql
