#include "server/postgres/query_runner.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "server/postgres/decoding.h"
#include "sql/dialects/catalog_query.h"

namespace kyanite::server::postgres {
namespace {

constexpr double kCatalogSeconds = 20;

}  // namespace

QueryRunner::QueryRunner(const Services& services, SystemCatalogs& catalogs, Client client, const Settings& settings)
    : services_(services), catalogs_(catalogs), client_(std::move(client)), settings_(settings) {}

bool QueryRunner::RefreshUser() {
  UserPointer user = services_.accounts.Find(client_.user->name);
  if (!user || user->password.stored_key != client_.user->password.stored_key) {
    throw UserError(ErrorCode::kUnauthenticated, "The user '{}' was removed, or has a new password.",
                    client_.user->name);
  }
  const UserPointer before = std::exchange(client_.user, user);
  return user != before && user->AccessTo(client_.project).Key() != before->AccessTo(client_.project).Key();
}

const std::vector<Relation>& QueryRunner::Relations() {
  if (!relations_) {
    relations_ = RelationsOf(services_.queries.Tables(*client_.user, client_.project), settings_);
  }
  return *relations_;
}

bool QueryRunner::Begin(std::string_view sql) {
  relations_.reset();
  const auto setting = [this](const std::string& name) {
    const std::optional<Setting> found = settings_.Find(name);
    return found ? std::optional(found->value) : std::nullopt;
  };
  surroundings_ = {client_.user->name, client_.project, client_.process, settings_.SearchPath(), setting};
  if (!sql::MayReadSystemCatalog(sql)) {
    return false;
  }
  CheckSqlSize(sql);
  return sql::ReadsSystemCatalog(sql, [this](const std::string& table) {
    return std::ranges::any_of(Relations(), [&table](const Relation& relation) {
      return relation.is_visible && SameName(relation.table.name, table);
    });
  });
}

QueryRequest QueryRunner::RequestOf(std::string_view sql) const {
  return {.user = client_.user,
          .project = client_.project,
          .sql = std::string(sql),
          .channel = Channel::kPostgres,
          .dialect = dialect::Dialect::kPostgres,
          .surroundings = &surroundings_,
          .route = settings_.route(),
          .time_zone = std::string(settings_.time_zone()),
          .timeout_seconds = settings_.timeout_seconds(),
          .is_abandoned = client_.is_abandoned};
}

sql::ScratchDatabase::Query QueryRunner::CatalogQueryOf(std::string_view sql) {
  const double seconds = std::min(kCatalogSeconds, services_.options.query_timeout_seconds);
  return {
      std::string(sql), &surroundings_, CatalogVariables(Relations(), settings_, client_.user->name, client_.project),
      settings_.timeout_seconds() > 0 ? std::min(settings_.timeout_seconds(), seconds) : seconds, client_.is_abandoned};
}

std::shared_ptr<Rows> QueryRunner::Run(std::string_view sql, Replies& replies, bool scrolls) {
  sql::QueryResult result;
  if (Begin(sql)) {
    const sql::ScratchDatabase::Query asked = CatalogQueryOf(sql);
    catalogs_.Use(Relations(), asked, [&](const sql::ScratchDatabase& catalog) { result = catalog.Run(asked); });
  } else {
    result = services_.queries.Run(RequestOf(sql));
  }
  if (const std::optional<std::string>& warning = result.stats.stale_warning) {
    replies.Report(Severity::kWarning, sqlstate::kWarning, *warning);
  }
  return std::make_shared<Rows>(std::move(result), scrolls ? std::optional(services_.spill_folder) : std::nullopt);
}

sql::QueryDescription QueryRunner::DescribeOnce(std::string_view sql) {
  if (!Begin(sql)) {
    return services_.queries.Describe(RequestOf(sql));
  }
  sql::QueryDescription description;
  const sql::ScratchDatabase::Query asked = CatalogQueryOf(sql);
  catalogs_.Use(Relations(), asked,
                [&](const sql::ScratchDatabase& catalog) { description = catalog.Describe(asked); });
  return description;
}

Fields QueryRunner::Describe(std::string_view sql, std::vector<Oid>& parameters) {
  sql::QueryDescription description = DescribeOnce(CastPlaceholders(sql, parameters));
  description.parameter_types.resize(parameters.size());
  for (size_t position = 0; position < parameters.size(); ++position) {
    if (parameters[position] == 0) {
      parameters[position] = Type::OfDuckDb(description.parameter_types[position]).oid();
    }
  }
  if (description.columns.empty()) {  // They depend on a parameter that has only now become text.
    description = DescribeOnce(CastPlaceholders(sql, parameters));
  }
  if (description.columns.empty()) {
    throw Fault(sqlstate::kOpenType, "The result's types depend on a parameter. Cast it, as in $1::integer.");
  }
  return FieldsOf(description.columns);
}

std::string QueryRunner::TimeZone(std::string_view zone) {
  try {
    return services_.queries.TimeZone(*client_.user, client_.project, ZoneName(zone));
  } catch (const UserError& error) {
    if (error.code() != ErrorCode::kInvalidDefinition && error.code() != ErrorCode::kBadRequest) {
      throw;
    }
    throw Fault(sqlstate::kBadSettingValue, "There is no time zone '{}'. Use a name such as Europe/Paris.", zone);
  }
}

}  // namespace kyanite::server::postgres
