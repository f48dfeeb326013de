#include <nlohmann/json.hpp>

#include "model/connection.h"
#include "model/definition_writer.h"
#include "server/lookup.h"
#include "server/rest/routes.h"

// Connections, what they have, and how far their copies are behind. A project may have one before it has a table.

namespace kyanite::server::rest {
namespace {

std::unique_ptr<engine::Engine> ProjectOf(const Call& call) {
  return call.services.engine.In(call.project());
}

report::Json TextOrNull(const std::optional<model::Located>& text) {
  return text ? report::Json(text->text) : report::Json();
}

model::ConnectionDefinition NamedConnection(const Call& call) {
  const std::string& name = call.capture("connection");
  for (model::ConnectionDefinition& connection : ProjectOf(call)->Summarize().connections) {
    if (SameName(connection.name.text, name)) {
      return std::move(connection);
    }
  }
  throw UserError(ErrorCode::kNotFound, "There is no connection '{}'.", name);
}

HttpResponse ListConnections(const Call& call) {
  const engine::ProjectSummary project = ProjectOf(call)->Summarize();
  report::Json connections = report::Json::array();
  for (const model::ConnectionDefinition& connection : project.connections) {
    report::Json tables = report::Json::array();
    for (const engine::TableSummary& table : project.tables) {
      if (SameName(table.connection, connection.name.text)) {
        tables.push_back(table.name);
      }
    }
    connections.push_back({{"name", connection.name.text},
                           {"url", connection.url.text},
                           {"password_env", TextOrNull(connection.password_env)},
                           {"token_env", TextOrNull(connection.token_env)},
                           {"tables", std::move(tables)}});
  }
  return Reply(
      {{"connections", std::move(connections)}, {"offered_variables", call.services.options.offered_variables}});
}

HttpResponse TestConnection(const Call& call) {
  const auto variable = [&call](std::string_view key) {
    const std::optional<std::string> name = call.fields.Text(key);
    return name ? std::optional(model::Located{*name}) : std::nullopt;
  };
  const model::ConnectionDefinition connection{
      {"test"}, {call.fields.NeededText("url"), {"url", 1}}, variable("password_env"), variable("token_env")};
  model::RefuseUnoffered(connection, call.services.options.offered_variables);
  return Reply({{"tables", ProjectOf(call)->Browse(connection)}});
}

HttpResponse Browse(const Call& call) {
  return Reply({{"tables", ProjectOf(call)->Browse(NamedConnection(call))}});
}

HttpResponse Propose(const Call& call) {
  const engine::TableProposal proposal =
      ProjectOf(call)->Propose(NamedConnection(call), call.fields.NeededText("name"));
  report::Json columns = report::Json::array();
  for (const model::TableColumn& column : proposal.columns) {
    columns.push_back({{"name", column.name}, {"type", column.type.name}});
  }
  return Reply({{"name", proposal.definition.name.text},
                {"columns", std::move(columns)},
                {"yaml", model::WriteDefinition({.tables = {proposal.definition}})},
                {"notes", proposal.notes}});
}

HttpResponse DropConnection(const Call& call) {
  return Reply(ChangeJson(ProjectOf(call)->Drop(NamedConnection(call).name.text, engine::Subject::kConnection, false)));
}

HttpResponse ListSources(const Call& call) {
  return Reply({{"sources", report::SourcesJson(ProjectOf(call)->Sources(std::nullopt))}});
}

}  // namespace

void AddConnectionRoutes(Routes& routes) {
  const std::string connections = "/projects/{project}/connections";
  routes.Add("GET", connections, Audience::kAdmin, ListConnections);
  routes.Add("POST", connections + "/test", Audience::kAdmin, TestConnection, {"url", "password_env", "token_env"});
  routes.Add("DELETE", connections + "/{connection}", Audience::kAdmin, DropConnection);
  routes.Add("GET", connections + "/{connection}/tables", Audience::kAdmin, Browse);
  routes.Add("GET", connections + "/{connection}/table", Audience::kAdmin, Propose, {"name"});
  routes.Add("GET", "/projects/{project}/sources", Audience::kAdmin, ListSources);
}

}  // namespace kyanite::server::rest
