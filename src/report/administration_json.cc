#include "report/administration_json.h"

#include <nlohmann/json.hpp>

#include "base/ids.h"

namespace kyanite::report {
namespace {

Json TextOrNull(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

void WriteList(const char* key, Json list, Output& out) {
  out.WriteLine(Dump({{key, std::move(list)}}));
}

}  // namespace

Json RecordJson(const catalog::QueryRecord& record) {
  return {{"id", record.id},
          {"at", record.at},
          {"user", TextOrNull(record.user)},
          {"channel", record.channel},
          {"dialect", record.dialect},
          {"sql", record.sql},
          {"truncated", record.is_truncated()},
          {"route", record.route},
          {"reason", TextOrNull(record.reason)},
          {"full_scan", record.is_full_scan()},
          {"indexes", record.indexes},
          {"rows", record.rows},
          {"files_scanned", record.files_scanned},
          {"rows_scanned", record.rows_scanned},
          {"bytes_scanned", record.bytes_scanned},
          {"elapsed_ms", record.elapsed_ms},
          {"cached", record.cached}};
}

void WriteUsersJson(const std::vector<std::shared_ptr<const catalog::User>>& users, Output& out) {
  Json all = Json::array();
  for (const auto& user : users) {
    Json grants = Json::array();
    for (const catalog::Grant& grant : user->grants) {
      grants.push_back({{"project", grant.project},
                        {"table", grant.table},
                        {"hidden_columns", grant.hidden_columns},
                        {"row_filter", TextOrNull(grant.row_filter)},
                        {"closed", grant.closed}});
    }
    Json tokens = Json::array();
    for (const catalog::AccessToken& token : user->tokens) {
      if (token.expires_at == 0) {
        tokens.push_back({{"id", token.id}, {"label", token.label}, {"created_at", token.created_at}});
      }
    }
    all.push_back({{"name", user->name},
                   {"role", catalog::kRoleWords.at(Position(user->role))},
                   {"grants", grants},
                   {"tokens", tokens}});
  }
  WriteList("users", std::move(all), out);
}

void WriteHistoryJson(const std::vector<catalog::QueryRecord>& records, Output& out) {
  Json all = Json::array();
  for (const catalog::QueryRecord& record : records) {
    all.push_back(RecordJson(record));
  }
  WriteList("queries", std::move(all), out);
}

}  // namespace kyanite::report
