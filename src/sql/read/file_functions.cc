#include "sql/read/file_functions.h"

#include <duckdb/common/serializer/deserializer.hpp>
#include <duckdb/common/serializer/serializer.hpp>
#include <duckdb/execution/expression_executor_state.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "model/table.h"
#include "source/lake/deletions.h"
#include "sql/duckdb/expressions.h"
#include "sql/duckdb/extensions.h"

namespace kyanite::sql {
namespace {

constexpr const char* kFileText = "kyanite_file_text";
constexpr const char* kIsDeleted = "kyanite_is_deleted";

struct Lookup {
  explicit Lookup(std::string json) : text(std::move(json)), by_path(nlohmann::json::parse(text)) {}

  std::string text;
  nlohmann::json by_path;
  source::DeletedRows deleted;
};

struct LookupData final : dd::FunctionData {
  explicit LookupData(std::shared_ptr<Lookup> own) : lookup(std::move(own)) {}

  [[nodiscard]] dd::unique_ptr<FunctionData> Copy() const override { return dd::make_uniq<LookupData>(lookup); }
  [[nodiscard]] bool Equals(const FunctionData& other) const override {
    return lookup->text == other.Cast<LookupData>().lookup->text;
  }

  std::shared_ptr<Lookup> lookup;
};

/// A thread reads one file after another.
struct CurrentFile final : dd::FunctionLocalState {
  std::string path;
  std::vector<bool> is_deleted;
};

Lookup& LookupOf(dd::ExpressionState& state) {
  return *state.expr.Cast<dd::BoundFunctionExpression>().bind_info->Cast<LookupData>().lookup;
}

dd::unique_ptr<dd::FunctionData> Bind(dd::ClientContext& context, dd::ScalarFunction& /*function*/,
                                      dd::vector<ExpressionPointer>& arguments) {
  const std::optional<dd::Value> json = Fold(context, *arguments.front());
  if (!json || json->IsNull()) {
    throw dd::BinderException("This function is for Kyanite's own use");
  }
  arguments.front() = MakeConstant(dd::Value(""));  // DuckDB would copy the text for each chunk.
  return dd::make_uniq<LookupData>(std::make_shared<Lookup>(json->ToString()));
}

void FileText(dd::DataChunk& arguments, dd::ExpressionState& state, dd::Vector& result) {
  const nlohmann::json& texts = LookupOf(state).by_path;
  dd::UnaryExecutor::ExecuteWithNulls<dd::string_t, dd::string_t>(
      arguments.data[1], result, arguments.size(),
      [&](const dd::string_t& path, dd::ValidityMask& mask, dd::idx_t row) {
        const auto found = texts.find(std::string_view(path.GetData(), path.GetSize()));
        if (found == texts.end()) {
          throw dd::InvalidInputException("The file %s is not one of the table's", path.GetString());
        }
        if (found->is_null()) {
          mask.SetInvalid(row);
          return dd::string_t("");
        }
        return dd::StringVector::AddString(result, found->get_ref<const std::string&>());
      });
}

void IsDeleted(dd::DataChunk& arguments, dd::ExpressionState& state, dd::Vector& result) {
  Lookup& lookup = LookupOf(state);
  auto& current = dd::ExecuteFunctionState::GetFunctionState(state)->Cast<CurrentFile>();
  const char* last = nullptr;  // A chunk's rows mostly share one path, and its address.
  dd::BinaryExecutor::Execute<dd::string_t, int64_t, bool>(
      arguments.data[1], arguments.data[2], result, arguments.size(), [&](const dd::string_t& path, int64_t row) {
        if ((path.IsInlined() || std::exchange(last, path.GetData()) != path.GetData()) &&
            current.path != path.GetString()) {
          std::vector<source::Deletion> deletions;
          for (const nlohmann::json& one : lookup.by_path.at(path.GetString())) {
            deletions.push_back({one.at(0), one.at(1), one.at(2), one.at(3), one.at(4)});
          }
          current.is_deleted = lookup.deleted.Load(deletions);
          current.path = path.GetString();
          last = nullptr;
        }
        return static_cast<size_t>(row) < current.is_deleted.size() && current.is_deleted[row];
      });
}

void Register(dd::DatabaseInstance& database, dd::ScalarFunction function) {
  function.SetSerializeCallback(
      [](dd::Serializer& out, const dd::optional_ptr<dd::FunctionData> data, const dd::ScalarFunction& /*own*/) {
        out.WriteProperty(100, "lookup", data->Cast<LookupData>().lookup->text);
      });
  function.SetDeserializeCallback(
      [](dd::Deserializer& in, dd::ScalarFunction& /*own*/) -> dd::unique_ptr<dd::FunctionData> {
        return dd::make_uniq<LookupData>(std::make_shared<Lookup>(in.ReadProperty<std::string>(100, "lookup")));
      });
  dd::ExtensionLoader(database, kCatalogName).RegisterFunction(std::move(function));
}

std::string JsonSql(const nlohmann::json& document) {
  try {
    return QuoteText(document.dump());
  } catch (const nlohmann::json::type_error& error) {
    throw UserError(ErrorCode::kBadSource, "Paths and partitions' values must be UTF-8: {}", error.what());
  }
}

}  // namespace

std::string FileTextSql(ListedFiles files, std::span<const std::optional<std::string>> texts) {
  if (std::ranges::count(texts, texts.front()) == std::ssize(texts)) {
    return texts.front() ? QuoteText(*texts.front()) : "CAST(NULL AS VARCHAR)";
  }
  nlohmann::json by_path;
  for (size_t file = 0; file < files.size(); ++file) {
    by_path[files[file]->piece.path] = texts[file] ? nlohmann::json(*texts[file]) : nlohmann::json();
  }
  return fmt::format("{}({}, {})", kFileText, JsonSql(by_path), model::kFileColumn);
}

std::string IsDeletedSql(ListedFiles files) {
  nlohmann::json by_path;
  for (const source::ListedFile* file : files) {
    for (const source::Deletion& one : file->deletions) {
      by_path[file->piece.path].push_back(std::tie(one.kind, one.path, one.offset, one.size, one.data_file));
    }
  }
  return fmt::format("{}({}, {}, file_row_number)", kIsDeleted, JsonSql(by_path), model::kFileColumn);
}

void RegisterFileFunctions(dd::DatabaseInstance& database) {
  using Type = dd::LogicalType;
  Register(database, {kFileText, {Type::VARCHAR, Type::VARCHAR}, Type::VARCHAR, FileText, Bind});
  dd::ScalarFunction is_deleted(kIsDeleted, {Type::VARCHAR, Type::VARCHAR, Type::BIGINT}, Type::BOOLEAN, IsDeleted,
                                Bind);
  is_deleted.init_local_state = [](dd::ExpressionState& /*state*/, const dd::BoundFunctionExpression& /*call*/,
                                   dd::FunctionData* /*data*/) -> dd::unique_ptr<dd::FunctionLocalState> {
    return dd::make_uniq<CurrentFile>();
  };
  Register(database, std::move(is_deleted));
}

}  // namespace kyanite::sql
