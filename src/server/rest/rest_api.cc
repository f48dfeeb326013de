#include "server/rest/rest_api.h"

#include <nlohmann/json.hpp>

#include <array>

#include "server/rest/routes.h"

namespace kyanite::server {
namespace rest {
namespace {

constexpr auto kCodeWords = std::to_array<std::string_view>(
    {"invalid_definition", "not_supported", "limit_exceeded", "not_found", "bad_source", "duplicate_lookup_key",
     "invalid_query", "no_route", "data_loss", "conflict", "storage", "stopped", "bad_request", "unauthenticated",
     "forbidden", "throttled", "busy", "timed_out"});
static_assert(kCodeWords.size() == Position(ErrorCode::kTimedOut) + 1);

constexpr std::array<std::string_view, 3> kAudienceWords = {"anyone", "user", "admin"};

HttpResponse Fault(int status, std::string_view code, std::string_view message) {
  return Reply({{"error", {{"message", message}, {"code", code}}}}, status);
}

/// For the faults that the listener finds.
std::string_view CodeOf(int status) {
  for (const ErrorCode code : {ErrorCode::kBadRequest, ErrorCode::kUnauthenticated, ErrorCode::kForbidden,
                               ErrorCode::kNotFound, ErrorCode::kThrottled, ErrorCode::kBusy}) {
    if (StatusOf(code) == status) {
      return kCodeWords.at(Position(code));
    }
  }
  return status == 405 ? "method_not_allowed" : status < 500 ? "limit_exceeded" : "internal";
}

Fields FieldsOf(const HttpRequest& request, const std::vector<std::string>& keys) {
  const Fields query = Fields::OfQuery(request);
  const Fields body = Fields::OfBody(request, Fields::Typing::kStrict);
  const bool in_query = request.method == "GET" || request.method == "DELETE";
  if (const std::vector<std::string> stray = (in_query ? body : query).Keys(); !stray.empty()) {
    throw UserError(ErrorCode::kBadRequest, "A {} takes its values in the {}, and `{:.200}` is not there.",
                    request.method, in_query ? "query string" : "body", stray.front());
  }
  const Fields& fields = in_query ? query : body;
  fields.RefuseAllBut(keys);
  return fields;
}

report::Json ListOf(const std::vector<HttpRoute>& routes) {
  report::Json list = report::Json::array();
  for (const HttpRoute& route : routes) {
    list.push_back({{"method", route.method},
                    {"path", route.pattern.substr(kPrefix.size())},
                    {"audience", kAudienceWords.at(Position(route.audience))}});
  }
  return {{"routes", std::move(list)}};
}

}  // namespace

std::unique_ptr<engine::Engine> Call::OpenProject() const {
  services.queries.CheckProject(user(), project());
  return services.engine.In(project());
}

void Routes::Add(const std::string& method, const std::string& path, Audience audience, Handler handle,
                 std::vector<std::string> keys) {
  routes_.push_back(
      {method, std::string(kPrefix) + path, audience,
       [services = services_, handle = std::move(handle), keys = std::move(keys)](const HttpRequest& request) {
         try {
           return handle({services, request, FieldsOf(request, keys)});
         } catch (const UserError& error) {
           return Fault(StatusOf(error.code()), kCodeWords.at(Position(error.code())), error.what());
         }
       }});
}

HttpResponse Reply(const report::Json& body, int status) {
  return {.status = status, .body = report::Dump(body) + '\n'};
}

}  // namespace rest

HttpApi RestApi(const Services& services) {
  rest::Routes routes(services);
  rest::AddQueryRoutes(routes);
  rest::AddSchemaRoutes(routes);
  rest::AddDefinitionRoutes(routes);
  rest::AddConnectionRoutes(routes);
  rest::AddBuildRoutes(routes);
  rest::AddAdvisorRoutes(routes);
  rest::AddHistoryRoutes(routes);
  rest::AddUserRoutes(routes);
  routes.Add("GET", "/openapi.yaml", Audience::kUser, [](const rest::Call&) {
    return HttpResponse{.content_type = "application/yaml", .body = std::string(rest::kOpenApiText)};
  });
  const auto list = std::make_shared<HttpResponse>();
  routes.Add("GET", "/routes", Audience::kUser, [list](const rest::Call&) { return *list; });

  HttpApi api{std::string(rest::kPrefix), std::move(routes).Take(),
              [](const HttpRequest&, int status, std::string_view message) {
                return rest::Fault(status, rest::CodeOf(status), message);
              }};
  *list = rest::Reply(rest::ListOf(api.routes));
  return api;
}

}  // namespace kyanite::server
