#include "sql/dialects/postgres_rewriter.h"

#include <duckdb/parser/parsed_expression_iterator.hpp>
#include <duckdb/parser/parser.hpp>
#include <duckdb/parser/query_node/select_node.hpp>
#include <duckdb/parser/tableref/table_function_ref.hpp>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "dialect/arrays.h"
#include "dialect/functions.h"
#include "dialect/tokens.h"
#include "sql/dialects/scoped_walker.h"

namespace kyanite::sql {
namespace {

using Class = dd::ExpressionClass;
using Test = dd::ExpressionType;
using Slot = QueryWalker::Slot;
using Synonym = std::pair<std::string_view, std::string_view>;

/// Without a precision, DuckDB's float has four bytes, and its numeric rounds to three places.
constexpr auto kTypes = std::to_array<Synonym>({{"decimal", "DECIMAL(38,10)"},
                                                {"float", "DOUBLE"},
                                                {"int2vector", "SMALLINT[]"},
                                                {"jsonb", "JSON"},
                                                {"name", "VARCHAR"},
                                                {"oidvector", "BIGINT[]"},
                                                {"unknown", "VARCHAR"}});

ParsedPointer TypeNamed(std::string_view name) {
  const ParsedList cast = dd::Parser::ParseExpressionList(fmt::format("NULL::{}", name));
  return WrittenType(cast.front()->Cast<dd::CastExpression>())->Copy();
}

ParsedPointer ArrayOf(ParsedList elements) {
  return dd::make_uniq<dd::OperatorExpression>(Test::ARRAY_CONSTRUCTOR, std::move(elements));
}

/// For a constant whose text decides how it is rewritten. It loses its position, so that the plan cache puts no other
/// text in its place.
std::optional<std::string> DecidingText(dd::ParsedExpression& expression) {
  std::optional<std::string> text = ConstantText(expression);
  if (text) {
    dd::ParsedExpressionIterator::VisitExpressionMutable<dd::ConstantExpression>(
        expression, [](dd::ConstantExpression& constant) { constant.SetQueryLocation({}); });
  }
  return text;
}

/// Turns the text '{a,b}' into ARRAY['a', 'b'].
void ReadArrayText(Slot& slot) {
  if (const std::optional<std::string> text = DecidingText(*slot); text && text->starts_with('{')) {
    ParsedList elements;
    for (const std::optional<std::string>& element : dialect::SplitPostgresArray(*text)) {
      elements.push_back(ConstantOf(element ? dd::Value(*element) : dd::Value()));
    }
    slot = ArrayOf(std::move(elements));
  }
}

/// The array of x = ANY(array), which the parser has made x = ANY(SELECT unnest(array)). Null for another subquery.
ParsedPointer* ArrayIn(dd::SubqueryExpression& subquery) {
  dd::QueryNode& query = *subquery.subquery->node;
  if (subquery.subquery_type != dd::SubqueryType::ANY || query.type != dd::QueryNodeType::SELECT_NODE) {
    return nullptr;
  }
  auto* call = As<dd::FunctionExpression>(*query.Cast<dd::SelectNode>().select_list.front());
  const bool is_unwritten = call != nullptr && call->function_name == "unnest" && !call->GetQueryLocation().IsValid();
  return is_unwritten ? &call->children.front() : nullptr;
}

class PostgresRewriter final : public ScopedWalker {
 public:
  PostgresRewriter(dd::ClientContext& context, const PostgresQuery& source)
      : ScopedWalker(context), source_(source), surroundings_(source.surroundings) {}

  [[nodiscard]] bool reads_surroundings() const { return reads_surroundings_; }

  void VisitTable(dd::TableRef& table) override {
    if (table.type == dd::TableReferenceType::BASE_TABLE) {
      auto& named = table.Cast<dd::BaseTableRef>();
      if (named.schema_name.empty() && !source_.reads_catalog && !IsWithQuery(named)) {
        named.schema_name = SchemaOnPath(named.table_name);
      } else {
        Requalify(named.catalog_name, named.schema_name);
      }
    } else if (table.type == dd::TableReferenceType::TABLE_FUNCTION) {
      auto& call = table.Cast<dd::TableFunctionRef>().function->Cast<dd::FunctionExpression>();
      Requalify(call.catalog, call.schema);
      // The alias of such a function names its column too.
      if (!table.alias.empty() && table.column_name_alias.empty() &&
          (call.function_name == "generate_series" || (call.function_name == "unnest" && source_.reads_catalog))) {
        table.column_name_alias.push_back(table.alias);
      }
    }
    ScopedWalker::VisitTable(table);
  }

  void VisitOutput(dd::SelectNode& select, size_t position) override {
    Slot& output = select.select_list[position];
    const auto* call = As<dd::FunctionExpression>(*output);
    const std::string name = call != nullptr ? call->function_name : Lower(LabelOf(*output));
    const bool has_template = call != nullptr && call->children.size() == 2 &&
                              (name == "to_char" || name == "to_date" || name == "to_timestamp");
    ScopedWalker::VisitOutput(select, position);
    if (output->GetAlias().empty() && (has_template || output.get() == last_session_value_)) {
      output->SetAlias(name);
    }
    last_session_value_ = nullptr;
  }

  void VisitExpression(Slot& expression) override {
    ScopedWalker::VisitExpression(expression);
    switch (expression->GetExpressionClass()) {
      case Class::FUNCTION:
        RewriteCall(expression);
        break;
      case Class::WINDOW:
        Requalify(expression->Cast<dd::WindowExpression>().catalog, expression->Cast<dd::WindowExpression>().schema);
        break;
      case Class::COLUMN_REF:
        RewriteColumn(expression);
        break;
      case Class::CAST:
        RewriteCast(expression);
        break;
      case Class::COLLATE:
        DropCollation(expression);
        break;
      case Class::SUBQUERY:
        RewriteMembership(expression);
        break;
      case Class::OPERATOR:
        RewriteNegatedMatch(*expression);
        break;
      case Class::COMPARISON:
      case Class::BETWEEN:
        MarkComparedTimes(*expression);
        break;
      default:
        break;
    }
  }

 private:
  /// The first token of an expression, or its operator. It tells apart what the parser gives one form.
  [[nodiscard]] dialect::Token TokenOf(const dd::ParsedExpression& expression) const {
    const dd::optional_idx position = expression.GetQueryLocation();
    return position.IsValid() ? dialect::NextToken(source_.text, position.GetIndex()) : dialect::Token();
  }

  [[nodiscard]] bool IsDatabase(const std::string& name) const {
    return surroundings_ != nullptr && SameName(name, surroundings_->database);
  }

  void Requalify(std::string& catalog, std::string& schema) const {
    if (IsDatabase(catalog)) {
      catalog.clear();
    }
    if (SameName(schema, "pg_catalog")) {
      schema.clear();
    } else if (source_.reads_catalog && SameName(schema, "information_schema")) {
      schema = dialect::kInformationSchema;
    }
  }

  /// Empty if the table is to be sought in `public`.
  [[nodiscard]] std::string SchemaOnPath(const std::string& table) const {
    for (size_t number = 0; surroundings_ != nullptr && number < surroundings_->search_path.size(); ++number) {
      const std::string& schema = surroundings_->search_path[number];
      if (Find(dd::CatalogType::TABLE_ENTRY, schema, table)) {
        return schema == "public" ? "" : schema;
      }
    }
    return "";
  }

  void RewriteColumn(Slot& slot) {
    auto& names = slot->Cast<dd::ColumnRefExpression>().column_names;
    if (names.size() == 4 && IsDatabase(names.front())) {
      names.erase(names.begin());
    }
    if (names.size() > 1 && SameName(names.front(), "pg_catalog")) {
      names.erase(names.begin());
    } else if (std::string none; names.size() == 3) {
      Requalify(none, names.front());
    }
    if (const std::string name = Lower(names.front());
        names.size() == 1 && TokenOf(*slot).kind == dialect::TokenKind::kWord &&
        (name == "session_user" || (name.starts_with("current_") && name != "current_database"))) {
      PutSessionValue(slot, name);
    }
  }

  void RewriteCall(Slot& slot) {
    auto& call = slot->Cast<dd::FunctionExpression>();
    Requalify(call.catalog, call.schema);
    const std::string name = call.function_name;
    if (!call.schema.empty()) {
      return;
    }
    if (call.children.empty()) {
      PutSessionValue(slot, name);
    } else if (name == "regexp_full_match" && TokenOf(call).Is("~")) {
      MatchAnywhere(call, false);
    } else if ((name == "~*" || name == "!~*") && call.children.size() == 2) {
      MatchAnywhere(call, true);
      if (name == "!~*") {
        ParsedPointer match = call.Copy();
        match->ClearAlias();
        Replace(slot, dd::make_uniq<dd::OperatorExpression>(Test::OPERATOR_NOT, std::move(match)));
      }
    } else if (name == "current_setting" && surroundings_ != nullptr) {
      PutSetting(slot);
    } else if (name == "generate_series" && source_.reads_catalog) {
      ParsedPointer series = dd::make_uniq<dd::FunctionExpression>(name, std::move(call.children));
      Replace(slot, CallOf("unnest", std::move(series)));
    } else if (name == "json_build_object") {
      call.function_name = "json_object";
    }
  }

  void RewriteNegatedMatch(dd::ParsedExpression& expression) const {
    if (expression.GetExpressionType() == Test::OPERATOR_NOT && TokenOf(expression).Is("!")) {
      auto* call = As<dd::FunctionExpression>(*expression.Cast<dd::OperatorExpression>().children.front());
      if (call != nullptr && call->function_name == "regexp_full_match" && !call->GetQueryLocation().IsValid()) {
        MatchAnywhere(*call, false);
      }
    }
  }

  /// DuckDB's ~ matches the whole text, and PostgreSQL's any part.
  static void MatchAnywhere(dd::FunctionExpression& match, bool ignores_case) {
    match.function_name = "regexp_matches";
    match.is_operator = false;
    match.children.push_back(ConstantOf(ignores_case ? "is" : "s"));
  }

  static void MarkComparedTimes(dd::ParsedExpression& comparison) {
    dd::ParsedExpressionIterator::EnumerateChildren(comparison, [](dd::ParsedExpression& side) {
      auto* call = As<dd::FunctionExpression>(side);
      if (call != nullptr && call->function_name == "to_timestamp" && call->children.size() == 2) {
        call->function_name = dialect::kComparedTimestamp;
      }
    });
  }

  /// Text always compares by its bytes.
  static void DropCollation(Slot& slot) {
    auto& collate = slot->Cast<dd::CollateExpression>();
    const std::string name = Lower(collate.collation.substr(collate.collation.rfind('.') + 1));
    if (name == "default" || name == "c" || name == "posix") {
      Replace(slot, std::move(collate.child));
    }
  }

  [[nodiscard]] ParsedPointer OwnType(const dd::TypeExpression& type) const {
    const std::string name = Lower(type.GetTypeName());
    const dialect::Token token = TokenOf(type);
    const auto* known = std::ranges::find(kTypes, name, &Synonym::first);
    const bool is_real =
        name == "float" && (!token.Is("float") || dialect::NextToken(source_.text, token.end()).Is("("));
    if (known != kTypes.end() && type.GetChildren().empty() && !is_real) {
      return TypeNamed(known->second);
    }
    ParsedList parts;
    for (const ParsedPointer& part : type.GetChildren()) {
      const auto* inner = As<dd::TypeExpression>(*part);
      parts.push_back(inner != nullptr ? OwnType(*inner) : part->Copy());
      parts.back()->SetAlias(part->GetAlias());
    }
    std::string catalog = type.GetCatalog();
    std::string schema = type.GetSchema();
    Requalify(catalog, schema);
    return dd::make_uniq<dd::TypeExpression>(catalog, schema, type.GetTypeName(), std::move(parts));
  }

  void RewriteCast(Slot& slot) const {
    auto& cast = slot->Cast<dd::CastExpression>();
    const dd::TypeExpression* type = WrittenType(cast);
    if (type == nullptr) {
      return;
    }
    const std::string name = Lower(type->GetTypeName());
    if (source_.reads_catalog && IsOidAlias(name)) {
      RewriteOidAlias(cast, name);
      return;
    }
    if (name == "list") {
      ReadArrayText(cast.child);
    } else if (const auto text =
                   name == "blob" && !TokenOf(*type).Is("blob") ? DecidingText(*cast.child) : std::nullopt;
               text && text->starts_with("\\x")) {
      cast.child = CallOf("from_hex", ConstantOf(text->substr(2)));
    }
    cast.cast_type = dd::LogicalType::UNBOUND(OwnType(*type));
  }

  /// PostgreSQL's is a number that prints as a name. Ours is the number of a name, and the name of a number.
  static void RewriteOidAlias(dd::CastExpression& cast, const std::string& type) {
    bool is_name = false;
    dd::ParsedExpressionIterator::VisitExpression<dd::ConstantExpression>(
        *cast.child,
        [&is_name](const dd::ConstantExpression& constant) { is_name |= ConstantText(constant).has_value(); });
    cast.child = CallOf(fmt::format("{}_of_{}", is_name ? "oid" : "name", type), std::move(cast.child));
    cast.cast_type = is_name && type != "regproc" ? dd::LogicalType::BIGINT : dd::LogicalType::VARCHAR;
  }

  /// = ANY(array) becomes IN, which the cube answers by its dictionaries. The parser has made <> ALL its negation.
  void RewriteMembership(Slot& slot) const {
    auto& subquery = slot->Cast<dd::SubqueryExpression>();
    ParsedPointer* array = ArrayIn(subquery);
    if (array == nullptr) {
      return;
    }
    ReadArrayText(*array);
    if (subquery.comparison_type != Test::COMPARE_EQUAL) {
      return;
    }
    const auto* column = As<dd::ColumnRefExpression>(**array);
    if ((*array)->GetExpressionType() == Test::ARRAY_CONSTRUCTOR &&
        !(*array)->Cast<dd::OperatorExpression>().children.empty()) {
      ParsedList operands = std::move((*array)->Cast<dd::OperatorExpression>().children);
      operands.insert(operands.begin(), std::move(subquery.child));
      Replace(slot, dd::make_uniq<dd::OperatorExpression>(Test::COMPARE_IN, std::move(operands)));
    } else if (source_.reads_catalog && column != nullptr && column->IsQualified()) {
      // The condition of an outer join cannot have a subquery.
      Replace(slot, CallOf("contains", CallOf("list_concat", std::move(*array)), std::move(subquery.child)));
    }
  }

  void PutSetting(Slot& slot) {
    const ParsedList& arguments = slot->Cast<dd::FunctionExpression>().children;
    const std::optional<std::string> name = ConstantText(*arguments.front());
    if (!name) {
      throw UserError(ErrorCode::kNotSupported, "current_setting takes a constant. Read pg_settings instead.");
    }
    const std::optional<std::string> value = surroundings_->setting(*name);
    const auto* flag = arguments.size() == 2 ? As<dd::CastExpression>(*arguments.back()) : nullptr;
    if (!value && (flag == nullptr || !ConstantText(*flag->child).value_or("").starts_with('t'))) {
      throw UserError(ErrorCode::kInvalidQuery, "There is no setting '{}'. SHOW ALL lists them.", *name)
          .WithSqlState("42704");
    }
    Put(slot, value ? dd::Value(*value) : dd::Value(dd::LogicalType::VARCHAR));
  }

  void PutSessionValue(Slot& slot, std::string_view name) {
    if (name == "version") {
      Put(slot, fmt::format("PostgreSQL {} on Kyanite, 64-bit", dialect::kPostgresVersion));
    } else if (surroundings_ == nullptr) {
      return;
    } else if (name == "current_user" || name == "session_user" || name == "current_role") {
      Put(slot, surroundings_->user);
    } else if (name == "current_database" || name == "current_catalog") {
      Put(slot, surroundings_->database);
    } else if (name == "current_schema") {
      Put(slot, surroundings_->search_path.empty() ? "public" : surroundings_->search_path.front());
    } else if (name == "pg_backend_pid") {
      Put(slot, dd::Value::INTEGER(static_cast<int32_t>(surroundings_->process)));
    }
  }

  void Put(Slot& slot, dd::Value value) {
    const dd::LogicalType type = value.type();  // A bare constant would be a position to ORDER BY.
    Replace(slot, dd::make_uniq<dd::CastExpression>(type, ConstantOf(std::move(value))));
    last_session_value_ = slot.get();
    reads_surroundings_ = true;
  }

  const PostgresQuery& source_;
  const dialect::Surroundings* surroundings_;
  const dd::ParsedExpression* last_session_value_ = nullptr;
  bool reads_surroundings_ = false;
};

}  // namespace

dialect::Respelling RespellPostgres(std::string_view sql) {
  std::string plain;  // The parser's positions are in the text without Unicode's spaces.
  return dialect::Respell(dd::Parser::StripUnicodeSpaces(std::string(sql), plain) ? plain : sql,
                          dialect::Dialect::kPostgres);
}

bool IsOidAlias(std::string_view type) {
  return type == "regclass" || type == "regnamespace" || type == "regproc" || type == "regtype";
}

RewriteNotes RewritePostgres(dd::ClientContext& context, dd::QueryNode& query, const PostgresQuery& source) {
  PostgresRewriter rewriter(context, source);
  rewriter.VisitQuery(query);
  RewriteNotes notes = RewriteQuery(context, query, dialect::Dialect::kPostgres);
  notes.reads_surroundings = rewriter.reads_surroundings();
  return notes;
}

}  // namespace kyanite::sql
