#include "catalog/serialization.h"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "catalog/administration.h"
#include "catalog/job.h"
#include "catalog/ledger.h"
#include "catalog/pack_head.h"
#include "catalog/project.h"
#include "catalog/segment.h"
#include "catalog/statistics.h"
#include "measure/registry.h"
#include "model/table.h"

// The names of the members below are the stored format's keys: renaming one takes a migration. A key may be absent from
// the types that are WITH_DEFAULT. What there is one of for each file or period is an array, which is quicker to read.

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  // NOLINTBEGIN(readability-identifier-naming)
  static void to_json(json& document, const std::optional<T>& value) { document = value ? json(*value) : json(); }
  static void from_json(const json& document, std::optional<T>& value) {
    value = document.is_null() ? std::nullopt : std::optional(document.get<T>());
  }
  // NOLINTEND(readability-identifier-naming)
};

namespace {

template <typename... Fields>
void ReadArray(const nlohmann::json& document, Fields&... fields) {
  size_t position = 0;
  (document.at(position++).get_to(fields), ...);
}

}  // namespace

// NOLINTBEGIN: the library finds these functions by their names, in the types' namespaces.
#define KYANITE_JSON_ARRAY(Type, ...)                           \
  void to_json(nlohmann::json& document, const Type& value) {   \
    document = nlohmann::json(std::tie(__VA_ARGS__));           \
  }                                                             \
  void from_json(const nlohmann::json& document, Type& value) { \
    ReadArray(document, __VA_ARGS__);                           \
  }

namespace kyanite {

void to_json(nlohmann::json& document, const ValueType& type) {
  document = type.name;
}

void from_json(const nlohmann::json& document, ValueType& type) {
  const auto name = document.get<std::string>();
  type = name.empty() ? ValueType() : ValueType::Named(name);
}

void to_json(nlohmann::json& document, const Piece& piece) {
  document = std::tie(piece.path, piece.size, piece.version, piece.modified_ns, piece.identity, piece.header_lines);
  if (piece.is_listed) {
    document.push_back(true);
  }
}

void from_json(const nlohmann::json& document, Piece& piece) {
  ReadArray(document, piece.path, piece.size, piece.version, piece.modified_ns, piece.identity, piece.header_lines);
  piece.is_listed = document.back().is_boolean();
}

KYANITE_JSON_ARRAY(Rewrite, value.before, value.after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StarColumn, table, name, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expression, sql, type, tables, columns, is_column, zone_dependent)

}  // namespace kyanite

namespace kyanite::measure {

void to_json(nlohmann::json& document, const StateKind* kind) {
  document = kind->name;
}

void from_json(const nlohmann::json& document, const StateKind*& kind) {
  const auto name = document.get<std::string>();
  kind = FindStateKind(name);
  if (kind == nullptr) {
    throw UserError(ErrorCode::kStorage, "The catalog has a measure of the kind '{}', which needs a newer Kyanite.",
                    name);
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(State, kind, name, argument, filter, partners, parameter)

}  // namespace kyanite::measure

namespace kyanite::model {

NLOHMANN_JSON_SERIALIZE_ENUM(JoinType, {{JoinType::kInner, "inner"}, {JoinType::kLeft, "left"}})
NLOHMANN_JSON_SERIALIZE_ENUM(CalendarUnit, {{CalendarUnit::kDay, "day"},
                                            {CalendarUnit::kMonth, "month"},
                                            {CalendarUnit::kQuarter, "quarter"},
                                            {CalendarUnit::kYear, "year"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Algorithm, {{Algorithm::kAuto, "auto"},
                                         {Algorithm::kLayer, "layer"},
                                         {Algorithm::kInMemory, "inmem"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableColumn, name, type, zone_dependent, sql, revision)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FileGroup, reader, arguments, columns, filter, paths)
void to_json(nlohmann::json& document, const ViewInput& input);
void from_json(const nlohmann::json& document, ViewInput& input);
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Table, name, columns, files, select, groups, folder_keys, maybe_renamed,
                                                time_zone, profile, state, listed_at, rewrites, sql, inputs)

void to_json(nlohmann::json& document, const ViewInput& input) {
  document = std::tie(*input.table, input.is_split);
  document[0].erase("profile");
}

void from_json(const nlohmann::json& document, ViewInput& input) {
  input = {std::make_shared<Table>(document.at(0).get<Table>()), document.at(1).get<bool>()};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JoinKey, foreign, primary, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StarTable, name, alias)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Validity, start, end, includes_start, includes_end, may_be_open)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Join, table, type, keys, validity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Partition, value, every, format)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Star, fact, joins, filter, time_zone, partition)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dimension, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CubeSchema, star, dimensions, states)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexShape, dimensions, states)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DayRange, first, end)

}  // namespace kyanite::model

namespace kyanite::catalog {

NLOHMANN_JSON_SERIALIZE_ENUM(JobKind,
                             {{JobKind::kBuild, "build"}, {JobKind::kRefresh, "refresh"}, {JobKind::kMerge, "merge"}})
NLOHMANN_JSON_SERIALIZE_ENUM(JobState, {{JobState::kNew, "NEW"},
                                        {JobState::kPending, "PENDING"},
                                        {JobState::kRunning, "RUNNING"},
                                        {JobState::kFinished, "FINISHED"},
                                        {JobState::kError, "ERROR"},
                                        {JobState::kDiscarded, "DISCARDED"},
                                        {JobState::kStopped, "STOPPED"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DataFile, path, bytes, checksum, modified_ns)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(StoredDictionary, DataFile, size, has_null)
KYANITE_JSON_ARRAY(CodeBounds, value.min, value.max)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(StoredFile, DataFile, shard, rows, bounds, part_ends)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredCopy, order, shard_by, shards, files)
NLOHMANN_JSON_SERIALIZE_ENUM(Standing, {{Standing::kCurrent, "current"},
                                        {Standing::kSuperseded, "superseded"},
                                        {Standing::kRetired, "retired"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoredIndex, id, shape, is_table, layout, rows, stored_states, copies, standing)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(StoredSnapshot, DataFile, table, columns, rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LookupVersion, table, files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lookups, versions, snapshots)

void to_json(nlohmann::json& document, const Manifest& manifest) {
  document["dictionaries"] = manifest.dictionaries;
  document["magnitudes"] = manifest.extremes.magnitudes;
  document["time_steps"] = manifest.extremes.time_steps;
  document["indexes"] = manifest.indexes;
  document["parts"] = manifest.parts;
  document["part_bounds"] = manifest.part_bounds;
}

void from_json(const nlohmann::json& document, Manifest& manifest) {
  document.at("dictionaries").get_to(manifest.dictionaries);
  document.at("magnitudes").get_to(manifest.extremes.magnitudes);
  manifest.extremes.time_steps =
      document.value("time_steps", std::vector(manifest.dictionaries.size(), TimeStep::kAny));
  document.at("indexes").get_to(manifest.indexes);
  document.at("parts").get_to(manifest.parts);
  document.at("part_bounds").get_to(manifest.part_bounds);
}

NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(Fragment, Manifest, range, fact_files, fact_rows, unmatched_rows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackSummary, id, folders, file_counts)
KYANITE_JSON_ARRAY(PackHead::Member, value.range.first, value.range.end, value.level, value.part, value.origin,
                   value.fact_rows, value.fact_files)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackHead::Origin, built_at, frozen, job, lookups, unmatched_rows, folded_periods)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PackHead, summary, schema, pieces, origins, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Anchor, home, folder, file, paths, former_folders)
KYANITE_JSON_ARRAY(CopiedFile, value.path, value.bytes, value.checksum, value.modified_ns, value.rows, value.version,
                   value.period)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableCopy, revision, origin, as_of, columns, files, fingerprints, topic_id,
                                   first_offsets, next_offsets, set_aside, rewrites)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(DictionaryFile, DataFile, finder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GlobalDictionary, size, files, salt)

void to_json(nlohmann::json& document, const PeriodBounds& bounds) {
  document = nlohmann::json::array({bounds.has_null});
  if (bounds.numbers) {
    document.insert(document.end(), {bounds.numbers->first, bounds.numbers->second});
  } else if (bounds.texts) {
    document.insert(document.end(), {bounds.texts->first, bounds.texts->second});
  }
}

void from_json(const nlohmann::json& document, PeriodBounds& bounds) {
  bounds = {.has_null = document.at(0).get<bool>()};
  if (document.size() > 1 && document.at(1).is_string()) {
    bounds.texts.emplace(document.at(1).get<std::string>(), document.at(2).get<std::string>());
  } else if (document.size() > 1) {
    bounds.numbers.emplace(document.at(1).get<int64_t>(), document.at(2).get<int64_t>());
  }
}

KYANITE_JSON_ARRAY(FilePeriods, value.piece, value.periods)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RowsDigest, rows, sum, sample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DigestedFile, piece, periods)
NLOHMANN_DEFINE_DERIVED_TYPE_NON_INTRUSIVE(DroppedRows, StoredSnapshot, files, basis)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ledger, basis, files, lookups, bounds, dictionaries, digests,
                                                digested_columns, unfolded_years, dropped)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobRequest, kind, model, range, algorithm, allow_data_loss, unfolds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(JobStep, name, done, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, request, state, runner, spare_attempts, created_at, ended_at, steps, log)
NLOHMANN_JSON_SERIALIZE_ENUM(Role, {{Role::kAnalyst, "analyst"}, {Role::kAdmin, "admin"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Grant, project, table, hidden_columns, row_filter, closed, known,
                                                filter_columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PasswordVerifier, salt, iterations, stored_key, server_key)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AccessToken, id, label, digest, created_at, expires_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(User, name, role, password, grants, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnStatistics, name, type, cardinality, nulls, min, max)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TableStatistics, basis, rows, columns)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelStatistics, basis, rows, cardinalities, index_rows)
// NOLINTEND

void CheckFormatVersion(int version) {
  if (version > kFormatVersion) {
    throw UserError(ErrorCode::kStorage,
                    "This home was written by a newer Kyanite (format {}; this one reads up to {}). Upgrade Kyanite.",
                    version, kFormatVersion);
  }
}

std::string WithValidUtf8(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) {
    return text;
  }
  return nlohmann::json::parse(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

template <typename T>
std::string Serialize(const T& value) {
  nlohmann::json document = value;
  document["format"] = kFormatVersion;
  try {
    // A job's log may quote the bytes of a bad file.
    using Handler = nlohmann::json::error_handler_t;
    return document.dump(-1, ' ', false, std::is_same_v<T, Job> ? Handler::replace : Handler::strict);
  } catch (const nlohmann::json::type_error& error) {
    throw UserError(ErrorCode::kBadSource, "Names and paths must be UTF-8: {}", error.what());
  }
}

template <typename T>
T Deserialize(const std::string& document) {
  try {
    const auto parsed = nlohmann::json::parse(document);
    CheckFormatVersion(parsed.at("format").get<int>());
    return parsed.get<T>();
  } catch (const nlohmann::json::exception& error) {
    throw UserError(ErrorCode::kStorage, "The catalog is damaged: {}", error.what());
  }
}

template std::string Serialize(const model::Table&);
template model::Table Deserialize(const std::string&);
template std::string Serialize(const model::CubeSchema&);
template model::CubeSchema Deserialize(const std::string&);
template std::string Serialize(const TableCopy&);
template TableCopy Deserialize(const std::string&);
template std::string Serialize(const Anchor&);
template Anchor Deserialize(const std::string&);
template std::string Serialize(const Lookups&);
template Lookups Deserialize(const std::string&);
template std::string Serialize(const Manifest&);
template Manifest Deserialize(const std::string&);
template std::string Serialize(const Fragment&);
template Fragment Deserialize(const std::string&);
template std::string Serialize(const PackHead&);
template PackHead Deserialize(const std::string&);
template std::string Serialize(const Ledger&);
template Ledger Deserialize(const std::string&);
template std::string Serialize(const User&);
template User Deserialize(const std::string&);
template std::string Serialize(const AccessToken&);
template AccessToken Deserialize(const std::string&);
template std::string Serialize(const Job&);
template Job Deserialize(const std::string&);
template std::string Serialize(const TableStatistics&);
template TableStatistics Deserialize(const std::string&);
template std::string Serialize(const ModelStatistics&);
template ModelStatistics Deserialize(const std::string&);

}  // namespace kyanite::catalog
