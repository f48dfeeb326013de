#include "source/lake/rest_catalog.h"

#include <httplib.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "base/activity.h"
#include "source/connections.h"
#include "source/lake/iceberg_table.h"
#include "source/lake/metadata_files.h"

namespace kyanite::source {
namespace {

class RestCatalog {
 public:
  explicit RestCatalog(const model::ConnectionDefinition& connection)
      : connection_(connection),
        address_(model::AddressOf(connection)),
        client_(fmt::format("http{}://{}", address_.is_https ? "s" : "", address_.hosts)),
        root_(address_.path.empty() ? "/v1" : "/" + address_.path + "/v1") {
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    client_.set_connection_timeout(std::chrono::seconds(5));
    client_.set_read_timeout(std::chrono::seconds(30));
    client_.set_keep_alive(true);
    client_.set_path_encode(false);
    if (address_.options.contains("sslrootcert")) {
      client_.set_ca_cert_path(address_.Option("sslrootcert"));
    }
    if (const std::string token = SecretOf(connection); !token.empty()) {
      client_.set_bearer_token_auth(token);
    }
    const std::string warehouse = address_.Option("warehouse");
    const Json settings =
        Get("/config" + (warehouse.empty() ? "" : "?warehouse=" + httplib::encode_uri_component(warehouse)));
    for (const char* source : {"overrides", "defaults"}) {
      if (const Json prefix = settings.value(source, Json::object()).value("prefix", Json()); prefix.is_string()) {
        root_ += "/" + prefix.get<std::string>();
        break;
      }
    }
  }

  std::string Metadata(const std::string& table) {
    const size_t dot = table.rfind('.');
    if (dot == std::string::npos) {
      throw FaultOf(connection_, ErrorCode::kInvalidDefinition,
                    fmt::format("name the table {} as NAMESPACE.NAME.", table));
    }
    return Get(fmt::format("/namespaces/{}/tables/{}", Encoded(table.substr(0, dot)),
                           httplib::encode_uri_component(table.substr(dot + 1))))
        .at("metadata")
        .dump();
  }

  void ListTables(const std::string& parent, std::vector<std::string>& names) {
    constexpr int kMostDepth = 8;
    for (const Json& levels :
         Pages("/namespaces?" + (parent.empty() ? "" : "parent=" + Encoded(parent) + "&"), "namespaces")) {
      std::string space;
      std::ranges::for_each(
          levels, [&space](const Json& level) { space += (space.empty() ? "" : ".") + level.get<std::string>(); });
      if (!parent.empty() && !space.starts_with(parent + ".")) {  // A catalog without nesting ignores the parent.
        continue;
      }
      for (const Json& table : Pages(fmt::format("/namespaces/{}/tables?", Encoded(space)), "identifiers")) {
        names.push_back(space + "." + table.at("name").get<std::string>());
      }
      if (std::ranges::count(space, '.') < kMostDepth) {
        ListTables(space, names);
      }
    }
  }

 private:
  static std::string Encoded(std::string space) {
    std::ranges::replace(space, '.', '\x1f');
    return httplib::encode_uri_component(space);
  }

  Json Get(const std::string& path) {
    CheckStopped();
    const httplib::Result reply = client_.Get(root_ + path);
    if (!reply) {
      throw FaultOf(connection_, ErrorCode::kBusy, httplib::to_string(reply.error()));
    }
    if (reply->status != httplib::OK_200) {
      const Json body = Json::parse(reply->body.substr(0, 10'000), nullptr, false);
      const Json::json_pointer message("/error/message");
      throw FaultOf(
          connection_, reply->status == httplib::NotFound_404 ? ErrorCode::kNotFound : ErrorCode::kBusy,
          fmt::format("it answers with HTTP status {}. {}", reply->status,
                      body.contains(message) && body[message].is_string() ? body[message].get<std::string>() : ""));
    }
    return ParseJson(reply->body);
  }

  std::vector<Json> Pages(const std::string& path, const char* member) {
    std::vector<Json> items;
    std::string token;
    do {
      const Json page = Get(token.empty() ? path.substr(0, path.size() - 1)
                                          : path + "pageToken=" + httplib::encode_uri_component(token));
      std::ranges::copy(page.value(member, Json::array()), std::back_inserter(items));
      const Json next = page.value("next-page-token", Json());
      token = next.is_string() && next != token ? next.get<std::string>() : "";
    } while (!token.empty());
    return items;
  }

  const model::ConnectionDefinition& connection_;
  model::Address address_;
  httplib::Client client_;
  std::string root_;
};

/// What a reply holds may be a secret, so a fault in one does not quote it.
template <typename Ask>
auto Asking(const model::ConnectionDefinition& connection, Ask ask) {
  try {
    RestCatalog catalog(connection);
    return ask(catalog);
  } catch (const Json::exception&) {
    throw FaultOf(connection, ErrorCode::kBusy, "its reply is not that of an Iceberg REST catalog.");
  }
}

class RestSource final : public Source {
 public:
  RestSource(model::ConnectionDefinition connection, std::string table)
      : connection_(std::move(connection)), table_(std::move(table)) {}

  [[nodiscard]] Sight Look() const override {
    return SeeIcebergMetadata("Table " + table_, CallInTime([connection = connection_, table = table_] {
                                return Asking(connection,
                                              [&table](RestCatalog& catalog) { return catalog.Metadata(table); });
                              }));
  }

 private:
  model::ConnectionDefinition connection_;
  std::string table_;
};

}  // namespace

std::unique_ptr<Source> OpenRestTable(const model::ConnectionDefinition& connection, const std::string& table) {
  return std::make_unique<RestSource>(connection, table);
}

std::vector<std::string> ListRestTables(const model::ConnectionDefinition& connection) {
  return Asking(connection, [](RestCatalog& catalog) {
    std::vector<std::string> names;
    catalog.ListTables("", names);
    return names;
  });
}

}  // namespace kyanite::source
