// All that is known of format 1. Its documents are reshaped as JSON, and then read and stored as any others.

#include "catalog/format1.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "catalog/administration_rows.h"
#include "catalog/project_rows.h"
#include "catalog/serialization.h"
#include "catalog/tables.h"
#include "model/definition_reader.h"

namespace kyanite::catalog {
namespace {

using Json = nlohmann::json;

template <typename T>
T As(Json document) {
  document["format"] = kFormatVersion;
  return Deserialize<T>(document.dump());
}

/// Of one table. Format 1 knew a file by its stamp, in which an identity of 0 matched any. Its bytes may be archived,
/// so the stamp is what the version has to be made of.
class Stamps {
 public:
  explicit Stamps(const Json& described) {
    for (const Json& stamp : described) {
      identities_[KeyOf(stamp)] = stamp.value("identity", uint64_t{0});
    }
  }

  Json PieceOf(const Json& stamp) {
    std::string key = KeyOf(stamp);
    const auto identity = stamp.value("identity", uint64_t{0});
    uint64_t& usual = identities_[key];
    usual = usual == 0 ? identity : usual;
    key += identity == 0 || identity == usual ? "" : fmt::format(" {}", identity);
    return Json::array({stamp.at("path"), stamp.at("size"), std::stoull(StableDigest(key), nullptr, 16),
                        stamp.at("modified_ns"), identity, Piece::kClosed});
  }

  void Convert(Json& stamps) {
    std::ranges::for_each(stamps, [this](Json& stamp) { stamp = PieceOf(stamp); });
    std::ranges::sort(stamps.get_ref<Json::array_t&>(), std::less());
  }

 private:
  static std::string KeyOf(const Json& stamp) {
    return fmt::format("format 1 {} {} {}", stamp.at("size").dump(), stamp.at("modified_ns").dump(),
                       stamp.at("path").get<std::string>());
  }

  std::map<std::string, uint64_t> identities_;
};

class ProjectMigration {
 public:
  ProjectMigration(SqlConnection& sql, const std::string& name) : sql_(sql), project_{.name = name} {}

  void Run() && {
    const std::string& name = project_.name;
    for (const auto& row : sql_.Run("SELECT time_zone FROM format1_projects WHERE project = $1", {name})) {
      project_.time_zone = row[0];
    }
    for (const auto& row :
         sql_.Run("SELECT name, definition, description, statistics FROM format1_tables WHERE project = $1", {name})) {
      Json table = Json::parse(row[2]);
      stamps_.try_emplace(row[0], table.at("files")).first->second.Convert(table.at("files"));
      project_.tables[row[0]] = {model::ReadDefinition(row[1], "format 1", "/").tables.at(0),
                                 std::make_shared<model::Table>(As<model::Table>(std::move(table))),
                                 StatisticsIn<TableStatistics>(row[3])};
    }
    for (const auto& row :
         sql_.Run("SELECT name, definition, statistics, ledger FROM format1_models WHERE project = $1", {name})) {
      const model::Definition definition = model::ReadDefinition(row[1], "format 1", "/");
      project_.models[row[0]] = {.definition = definition.models.at(0),
                                 .time_zone = definition.time_zone.text,
                                 .ledger = LedgerOf(Json::parse(row[3]), definition.models.at(0).fact.text),
                                 .statistics = StatisticsIn<ModelStatistics>(row[2])};
    }
    // The upper levels of a range had a line feed and their number after the model's name.
    for (const auto& row : sql_.Run("SELECT model, manifest FROM format1_segments WHERE project = $1", {name})) {
      Json manifest = Json::parse(row[1]);
      ProjectModel& model =
          project_.models.at(manifest.value("level", 0) == 0 ? row[0] : row[0].substr(0, row[0].rfind('\n')));
      model.segments.push_back(SegmentOf(std::move(manifest), model.definition.fact.text));
    }
    StoredProject stored;
    ProjectRows(sql_, name).Write({}, project_, stored);
  }

 private:
  template <typename T>
  static std::shared_ptr<const T> StatisticsIn(const std::string& document) {
    return document.empty() ? nullptr : std::make_shared<T>(Deserialize<T>(document));
  }

  /// One object for equal documents.
  template <typename T>
  static std::shared_ptr<const T> Shared(const Json& document, std::map<Json, std::shared_ptr<const T>>& known) {
    std::shared_ptr<const T>& value = known[document];
    return value = value ? value : std::make_shared<T>(As<T>(document));
  }

  void ConvertLookups(Json& lookups) {
    for (Json& lookup : lookups) {
      stamps_.at(Lower(lookup.at("table").get<std::string>())).Convert(lookup.at("files"));
    }
  }

  std::shared_ptr<const Ledger> LedgerOf(Json ledger, const std::string& fact) {
    Stamps& facts = stamps_.at(Lower(fact));
    for (Json& file : ledger.at("files")) {
      file = Json::array({facts.PieceOf(file.at("stamp")), file.at("periods")});
    }
    ledger.emplace("digests", Json::array());
    for (Json& file : ledger.at("digests")) {
      file["piece"] = facts.PieceOf(file.at("stamp"));
    }
    ConvertLookups(ledger.at("lookups"));
    for (Json& period : ledger.at("bounds")) {
      const Json old = period.at(1);
      const Json& ends = old.at("numbers").is_null() ? old.at("texts") : old.at("numbers");
      period[1] =
          ends.is_null() ? Json::array({old.at("has_null")}) : Json::array({old.at("has_null"), ends[0], ends[1]});
    }
    for (Json& dictionary : ledger.at("dictionaries")) {
      dictionary["salt"] = "";
      std::ranges::for_each(dictionary.at("files"), [](Json& file) { file["finder"] = nullptr; });
    }
    auto converted = std::make_shared<Ledger>(As<Ledger>(std::move(ledger)));
    std::ranges::sort(converted->files, {}, &FilePeriods::piece);
    std::ranges::sort(converted->digests, {}, &DigestedFile::piece);
    return converted;
  }

  SegmentPointer SegmentOf(Json manifest, const std::string& fact) {
    stamps_.at(Lower(fact)).Convert(manifest.at("fact_files"));
    ConvertLookups(manifest.at("lookups"));
    for (Json& index : manifest.at("indexes")) {
      index["standing"] = "current";
      for (Json& copy : index.at("copies")) {
        for (Json& file : copy.at("files")) {
          file["part_ends"] = Json::array();
          std::ranges::for_each(file.at("bounds"),
                                [](Json& one) { one = Json::array({one.at("min"), one.at("max")}); });
        }
      }
    }
    manifest["parts"] = 1;
    manifest["part_bounds"] = Json::array();
    const auto fragment = As<Fragment>(manifest);
    return std::make_shared<Segment>(
        SegmentRows(fragment), manifest.at("built_at").get<std::string>(), manifest.at("frozen").get<bool>(),
        manifest.at("job").get<uint64_t>(), manifest.value("level", 0U),
        Shared({{"versions", manifest.at("lookups")}, {"snapshots", manifest.at("snapshots")}}, lookups_),
        std::make_shared<Pack>(Shared(manifest.at("schema"), schemas_), Manifest(fragment)));
  }

  SqlConnection& sql_;
  Project project_;
  std::map<std::string, Stamps> stamps_;  // By table.
  std::map<Json, SchemaPointer> schemas_;
  std::map<Json, LookupsPointer> lookups_;
};

Administration AdministrationOf(const Json& document) {
  Administration administration;
  for (const auto& [name, user] : document.at("users").items()) {
    User& own = administration.users[name] = As<User>(user);
    std::ranges::transform(user.at("tokens"), std::back_inserter(own.tokens), As<AccessToken>);
  }
  for (const Json& one : document.at("schedules")) {
    administration.schedules.emplace_back(one.at("project").get<std::string>(), one.at("model").get<std::string>(),
                                          one.at("every_seconds").get<uint32_t>(),
                                          one.at("offset_seconds").get<uint32_t>());
  }
  return administration;
}

}  // namespace

void MigrateFormat1(SqlConnection& sql) {
  for (const char* table :
       {"projects", "tables", "models", "segments", "jobs", "storage_notes", "administration", "version"}) {
    sql.Run(fmt::format("ALTER TABLE {0} RENAME TO format1_{0}", table));
  }
  CreateTables(sql);
  sql.Run("INSERT INTO storage_notes SELECT * FROM format1_storage_notes");
  sql.Run("UPDATE version SET last_job = (SELECT last_job FROM format1_version)");
  sql.Run(R"(INSERT INTO jobs SELECT id, project, CASE WHEN job LIKE '%"ended_at":""%' THEN 0 ELSE 1 END, job )"
          "FROM format1_jobs");
  try {
    for (const auto& row : sql.Run("SELECT project FROM format1_tables UNION SELECT project FROM format1_projects")) {
      ProjectMigration(sql, row[0]).Run();
    }
    WriteAdministration(sql, {},
                        AdministrationOf(Json::parse(sql.Run("SELECT document FROM format1_administration")[0][0])));
  } catch (const Json::exception& error) {
    throw UserError(ErrorCode::kStorage, "The catalog is damaged: {}", error.what());
  }
}

}  // namespace kyanite::catalog
