#include "source/lake/delta_table.h"

#include <algorithm>
#include <atomic>
#include <ranges>
#include <regex>

#include "base/number_text.h"
#include "base/text.h"
#include "model/connection.h"
#include "source/lake/deletions.h"
#include "source/lake/metadata_files.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

constexpr int64_t kNoVersion = -1;

std::string CommitPath(const std::string& folder, int64_t version) {
  return fmt::format("{}/_delta_log/{:020}.json", folder, version);
}

int64_t VersionIn(const model::Table* known) {
  const std::string_view state = known != nullptr ? std::string_view(known->state) : "";
  const std::string_view rest = state.starts_with(kDeltaState) ? state.substr(kDeltaState.size()) : "";
  return ParseNumber<int64_t>(rest.substr(0, rest.find(' '))).value_or(kNoVersion);
}

struct LogFiles {
  std::map<int64_t, FileStamp> commits;
  std::map<int64_t, std::vector<FileStamp>> checkpoints;  // Those that have all their parts.
};

LogFiles ListLog(const std::string& folder) {
  static const std::regex kCheckpoint(
      R"(\.checkpoint(?:\.\d{10}\.(\d{10})\.parquet|\.parquet|\.[0-9a-fA-F-]{36}\.(?:json|parquet)))");
  constexpr size_t kDigits = 20;
  const std::string log = folder + "/_delta_log";
  LogFiles files;
  std::map<std::pair<int64_t, uint64_t>, std::vector<FileStamp>> parts;
  for (FileStamp& file : storage::ListFiles(log)) {
    const std::string name = file.path.substr(log.size() + 1);
    const std::optional<int64_t> version =
        name.size() > kDigits ? ParseNumber<int64_t>(name.substr(0, kDigits)) : std::nullopt;
    const std::string rest = version ? name.substr(kDigits) : "";
    if (std::smatch match; rest == ".json") {
      files.commits[*version] = std::move(file);
    } else if (std::regex_match(rest, match, kCheckpoint)) {
      const uint64_t count = match[1].matched ? std::stoull(match[1]) : 1;
      std::vector<FileStamp>& own = parts[{*version, count}];
      own.push_back(std::move(file));
      if (own.size() == count) {
        files.checkpoints.emplace(*version, own);
      }
    }
  }
  if (files.commits.empty() && files.checkpoints.empty()) {
    throw UserError(ErrorCode::kNotFound, "{} has no commit, so there is no table in Delta Lake's format.", log);
  }
  return files;
}

void ReadActions(const std::string& path, const RecordVisitor& visit) {
  if (path.ends_with(".parquet")) {
    const auto is_wanted = [](const std::string& column) {
      return column.starts_with("metaData.") || column.starts_with("protocol.") || column == "sidecar.path" ||
             column == "add.path" || column == "add.size" || column.starts_with("add.partitionValues.") ||
             column.starts_with("add.deletionVector.");
    };
    ReadParquet(path, is_wanted, visit);
    return;
  }
  const std::string text = storage::ReadBytes(path);
  if (text.empty()) {
    throw Damaged(path, "it is empty");
  }
  for (const auto line : std::views::split(text, '\n')) {
    if (const std::string_view own(line.begin(), line.end()); own.find_first_not_of(" \r") != std::string_view::npos) {
      Reading(path, [&] { visit(ParseJson(own)); });
    }
  }
}

/// Null if it is absent.
const Json& Member(const Json& object, const char* name) {
  static const Json none;
  return object.contains(name) ? object.at(name) : none;
}

/// A file with one set of deleted rows.
std::string KeyOf(const Json& action) {
  const Json& vector = Member(action, "deletionVector");
  return model::DecodeUrl(action.at("path").get<std::string>()) +
         (vector.is_null() ? ""
                           : fmt::format("\n{}@{}", vector.at("pathOrInlineDv").get<std::string>(),
                                         Member(vector, "offset").dump()));
}

/// The table at one version.
class DeltaLog {
 public:
  explicit DeltaLog(std::string folder) : folder_(std::move(folder)), log_(ListLog(folder_)) {}

  Layout Read(int64_t version, const model::Table* known) && {
    int64_t next = 0;
    if (const auto after = log_.checkpoints.upper_bound(version); after != log_.checkpoints.begin()) {
      next = std::prev(after)->first + 1;
      std::ranges::for_each(std::prev(after)->second, [this](const FileStamp& part) { Replay(part.path); });
    }
    for (; next <= version; ++next) {
      if (!log_.commits.contains(next)) {
        throw Damaged(folder_, fmt::format("its Delta log lacks version {}", next));
      }
      Replay(CommitPath(folder_, next));
    }
    return Reading(folder_, [&] {
      CheckProtocol();
      ReadSchema();
      std::ranges::for_each(files_, [this](const auto& entry) { AddFile(entry.first, entry.second); });
      if (const int64_t since = VersionIn(known); since != kNoVersion) {
        layout_.rewrites = known->rewrites;
        for (auto commit = log_.commits.upper_bound(since); commit != log_.commits.end() && commit->first <= version;
             ++commit) {
          AddRewrites(layout_.rewrites, RewritesIn(commit->second.path));
        }
      }
      return std::move(layout_);
    });
  }

 private:
  void Replay(const std::string& path) {
    std::vector<Json> adds;  // A commit's removals do not undo its own.
    ReadActions(path, [&](Json action) {
      if (!Member(action, "add").is_null()) {
        action["add"].erase("stats");
        adds.push_back(std::move(action["add"]));
      } else if (!Member(action, "remove").is_null()) {
        files_.erase(KeyOf(action["remove"]));
      } else if (!Member(action, "metaData").is_null()) {
        metadata_ = std::move(action["metaData"]);
      } else if (!Member(action, "protocol").is_null()) {
        protocol_ = std::move(action["protocol"]);
      } else if (!Member(action, "sidecar").is_null()) {
        Replay(PathOf(action["sidecar"].at("path"), "/_delta_log/_sidecars/"));
      }
    });
    for (Json& add : adds) {
      const std::string key = Reading(path, [&add] { return KeyOf(add); });
      files_[key] = std::move(add);
    }
  }

  [[nodiscard]] std::string PathOf(const Json& uri, std::string_view within = "/") const {
    const auto& text = uri.get_ref<const std::string&>();
    const bool is_whole = text.starts_with('/') || text.starts_with("file:") || text.find("://") != std::string::npos;
    return is_whole ? PathOfUri(model::DecodeUrl(text))
                    : fmt::format("{}{}{}", folder_, within, model::DecodeUrl(text));
  }

  void CheckProtocol() const {
    constexpr int kNewest = 3;
    constexpr auto kFeatures = std::to_array<std::string_view>(
        {"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview", "v2Checkpoint",
         "vacuumProtocolCheck", "variantType", "variantType-preview"});
    if (protocol_.is_null() || metadata_.is_null()) {
      throw Damaged(folder_, "its Delta log lacks the protocol or the schema");
    }
    if (const int version = protocol_.at("minReaderVersion"); version > kNewest) {
      throw Unsupported(folder_, fmt::format("version {} of Delta's protocol", version));
    }
    for (const Json& feature : Member(protocol_, "readerFeatures")) {
      if (std::ranges::count(kFeatures, feature.get<std::string>()) == 0) {
        throw Unsupported(folder_, fmt::format("Delta's feature '{}'", feature.get<std::string>()));
      }
    }
  }

  [[nodiscard]] Field FieldOf(const std::string& name, const Json& type) const {
    static const std::map<std::string, std::string> kTypes{{"string", "VARCHAR"},
                                                           {"long", "BIGINT"},
                                                           {"integer", "INTEGER"},
                                                           {"short", "SMALLINT"},
                                                           {"byte", "TINYINT"},
                                                           {"float", "FLOAT"},
                                                           {"double", "DOUBLE"},
                                                           {"boolean", "BOOLEAN"},
                                                           {"binary", "BLOB"},
                                                           {"date", "DATE"},
                                                           {"timestamp", "TIMESTAMP WITH TIME ZONE"},
                                                           {"timestamp_ntz", "TIMESTAMP"},
                                                           {"void", "INTEGER"}};
    static const std::regex kDecimal(R"(decimal\(\d\d?, ?\d\d?\))");
    const auto kind = (type.is_object() ? type.at("type") : type).get<std::string>();
    if (kind == "array") {
      return {name, Field::kList, {FieldOf(name, type.at("elementType"))}};
    }
    if (kind == "map") {
      return {name, Field::kMap, {FieldOf(name, type.at("keyType")), FieldOf(name, type.at("valueType"))}};
    }
    if (kind != "struct") {
      return {name, kTypes.contains(kind) ? kTypes.at(kind)
                    : std::regex_match(kind, kDecimal)
                        ? kind
                        : throw Unsupported(folder_, fmt::format("the column '{}' of type {}", name, kind))};
    }
    Field all{name, Field::kStruct};
    for (const Json& child : type.at("fields")) {
      Field& field = all.children.emplace_back(FieldOf(child.at("name"), child.at("type")));
      field.stored_names = {mapping_ == "none"
                                ? field.name
                                : child.at("metadata").at("delta.columnMapping.physicalName").get<std::string>()};
      if (mapping_ == "id") {
        field.id = child.at("metadata").at("delta.columnMapping.id").get<int32_t>();
      }
    }
    return all;
  }

  void ReadSchema() {
    const Json& mode = Member(Member(metadata_, "configuration"), "delta.columnMapping.mode");
    const bool may_map = protocol_.at("minReaderVersion") >= 2;
    mapping_ = may_map && mode.is_string() ? Lower(mode.get<std::string>()) : "none";
    layout_.fields = FieldOf("", ParseJson(metadata_.at("schemaString").get<std::string>())).children;
    for (Field& field : layout_.fields) {
      field.is_partition = std::ranges::any_of(Member(metadata_, "partitionColumns"), [&field](const Json& name) {
        return SameName(name.get<std::string>(), field.name);
      });
    }
  }

  [[nodiscard]] uint64_t VersionOf(const std::string& key) const {
    return StableHash(metadata_.at("id").get<std::string>() + key);
  }

  [[nodiscard]] Deletion DeletionOf(const Json& vector) const {
    constexpr size_t kUuidLetters = 20;
    const auto kind = vector.at("storageType").get<std::string>();
    Deletion deletion{Deletion::Kind::kVector, vector.at("pathOrInlineDv"),
                      Member(vector, "offset").is_null() ? 1 : vector["offset"].get<uint64_t>(),
                      vector.at("sizeInBytes")};
    if (kind == "i") {
      deletion.kind = Deletion::Kind::kInlineVector;
    } else if (kind == "p") {
      deletion.path = PathOf(deletion.path);
    } else if (kind == "u" && deletion.path.size() >= kUuidLetters) {
      const std::string prefix = deletion.path.substr(0, deletion.path.size() - kUuidLetters);
      std::string uuid;
      for (const char byte : DecodeZ85(deletion.path.substr(prefix.size()))) {
        uuid += fmt::format("{}{:02x}",
                            uuid.size() == 8 || uuid.size() == 13 || uuid.size() == 18 || uuid.size() == 23 ? "-" : "",
                            static_cast<uint8_t>(byte));
      }
      deletion.path = fmt::format("{}/{}{}deletion_vector_{}.bin", folder_, prefix, prefix.empty() ? "" : "/", uuid);
    } else {
      throw Unsupported(folder_, fmt::format("a deletion vector of the kind '{}'", kind));
    }
    return deletion;
  }

  void AddFile(const std::string& key, const Json& add) {
    ListedFile& file = layout_.files.emplace_back(
        Piece{.path = PathOf(add.at("path")), .size = add.at("size"), .version = VersionOf(key), .is_listed = true});
    for (const Field& field : layout_.fields | std::views::filter(&Field::is_partition)) {
      std::optional<std::string>& constant = file.constants[field.name];
      for (const auto& [name, value] : Member(add, "partitionValues").items()) {
        if (SameName(name, field.stored_names.front()) && !value.is_null() &&
            !value.get_ref<const std::string&>().empty()) {
          constant = value.get<std::string>();
          *constant += field.type.ends_with("TIME ZONE") && !constant->ends_with('Z') ? "Z" : "";
        }
      }
    }
    if (const Json& vector = Member(add, "deletionVector"); !vector.is_null()) {
      file.deletions = {DeletionOf(vector)};
    }
  }

  /// None unless the commit says of each of its files that it changes no row.
  [[nodiscard]] std::vector<Rewrite> RewritesIn(const std::string& commit) const {
    std::vector<RewrittenPiece> pieces;
    bool changes_rows = false;
    ReadActions(commit, [&](const Json& action) {
      for (const char* kind : {"add", "remove"}) {
        if (const Json& file = Member(action, kind); !file.is_null()) {
          changes_rows |= Member(file, "dataChange") != false;
          pieces.push_back(
              {VersionOf(KeyOf(file)), std::string_view(kind) == "add", Member(file, "partitionValues").dump()});
        }
      }
    });
    return changes_rows ? std::vector<Rewrite>() : RewritesOf(pieces);
  }

  std::string folder_;
  LogFiles log_;
  Json protocol_;
  Json metadata_;
  std::string mapping_;
  std::map<std::string, Json> files_;  // By KeyOf.
  Layout layout_;
};

class DeltaSource final : public Source {
 public:
  DeltaSource(std::string folder, int64_t version) : folder_(std::move(folder)), version_(version) {}

  [[nodiscard]] Sight Look() const override {
    int64_t version = version_;
    // A log is cleaned from its start, so while this commit is there, a next one would be too.
    std::optional<FileStamp> last = version == kNoVersion || storage::StampOf(CommitPath(folder_, version + 1))
                                        ? std::nullopt
                                        : storage::StampOf(CommitPath(folder_, version));
    if (!last) {
      const LogFiles log = ListLog(folder_);
      version = std::max(log.commits.empty() ? 0 : log.commits.rbegin()->first,
                         log.checkpoints.empty() ? 0 : log.checkpoints.rbegin()->first);
      last = storage::StampOf(log.commits.contains(version) ? log.commits.at(version).path
                                                            : log.checkpoints.at(version).front().path);
      version_ = version;
    }
    const FileStamp stamp = last.value_or(FileStamp());
    return {.state = fmt::format("{}{} {} {} {} {}", kDeltaState, version, stamp.size, stamp.modified_ns,
                                 stamp.identity, folder_),
            .read = [folder = folder_, version](const model::Table* known) {
              return DeltaLog(folder).Read(version, known);
            }};
  }

 private:
  std::string folder_;
  mutable std::atomic<int64_t> version_;
};

}  // namespace

std::unique_ptr<Source> OpenDeltaTable(std::string folder, const model::Table* known) {
  return std::make_unique<DeltaSource>(std::move(folder), VersionIn(known));
}

}  // namespace kyanite::source
