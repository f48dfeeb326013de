#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "report/json_values.h"
#include "server/http/fields.h"
#include "server/services.h"

// What the files of the REST API share. docs/openapi.yaml describes every route.

namespace kyanite::server::rest {

inline constexpr std::string_view kPrefix = "/api/v1";

/// One request, as its handler sees it.
struct Call {
  const Services& services;
  const HttpRequest& request;
  Fields fields;  ///< Of the query string for GET and DELETE, else of the body.

  [[nodiscard]] const catalog::User& user() const { return *request.user; }
  [[nodiscard]] bool is_admin() const { return user().role == catalog::Role::kAdmin; }
  [[nodiscard]] const std::string& capture(const std::string& name) const { return request.captures.at(name); }
  [[nodiscard]] const std::string& project() const { return capture("project"); }
  /// Throws kNotFound unless the project exists and is open to the user.
  [[nodiscard]] std::unique_ptr<engine::Engine> OpenProject() const;
};

class Routes {
 public:
  using Handler = std::function<HttpResponse(const Call&)>;

  explicit Routes(const Services& services) : services_(services) {}

  /// `path` follows the prefix. A request with a field that is not among `keys` is refused.
  void Add(const std::string& method, const std::string& path, Audience audience, Handler handle,
           std::vector<std::string> keys = {});

  [[nodiscard]] std::vector<HttpRoute> Take() && { return std::move(routes_); }

 private:
  Services services_;
  std::vector<HttpRoute> routes_;
};

[[nodiscard]] HttpResponse Reply(const report::Json& body, int status = 200);
[[nodiscard]] report::Json ChangeJson(const engine::Change& change);
/// From the fields `yaml` and `folder`.
[[nodiscard]] engine::DefinitionFile DefinitionOf(const Call& call);

void AddQueryRoutes(Routes& routes);
void AddSchemaRoutes(Routes& routes);
void AddDefinitionRoutes(Routes& routes);
void AddConnectionRoutes(Routes& routes);
void AddBuildRoutes(Routes& routes);
void AddAdvisorRoutes(Routes& routes);
void AddHistoryRoutes(Routes& routes);
void AddUserRoutes(Routes& routes);

/// The text of docs/openapi.yaml.
extern const std::string_view kOpenApiText;

}  // namespace kyanite::server::rest
