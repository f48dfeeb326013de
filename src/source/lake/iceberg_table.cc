#include "source/lake/iceberg_table.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/machine.h"
#include "base/text.h"
#include "model/moment.h"
#include "source/lake/iceberg_schema.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

enum class Content : uint8_t { kData, kPositionDeletes, kEqualityDeletes };

/// A live file of a manifest.
struct Entry {
  Content content = Content::kData;
  std::string uri;
  std::string format;
  uint64_t size = 0;
  int64_t sequence = 0;
  int32_t spec = 0;
  std::string partition;  // With its spec; empty if that has no fields.
  std::map<std::string, std::optional<std::string>> constants;
  std::string data_file;  // The only one that it deletes from, if that is known.
  uint64_t offset = 0;
  uint64_t length = 0;
  std::vector<int32_t> keys;
};

/// Deletes under the data file that they name, or else under their partition.
using Deletes = std::multimap<std::string, const Entry*>;

template <typename T>
T ValueOr(const Json& object, const char* name, const T& otherwise) {
  return object.contains(name) && !object[name].is_null() ? object[name].get<T>() : otherwise;
}

/// Of the column file_path, in a position file's bounds.
std::string PathBound(const Json& file, const char* name) {
  constexpr int64_t kPathId = 2'147'483'546;
  for (const Json& bound : file.value(name, Json())) {
    if (bound.at("key") == kPathId) {
      const std::vector<uint8_t>& bytes = bound.at("value").get_binary();
      return {bytes.begin(), bytes.end()};
    }
  }
  return "";
}

class IcebergTable {
 public:
  /// `file` is that of the metadata, if it is read from one.
  IcebergTable(const std::string& name, const Json& metadata, const std::string& file)
      : name_(name), metadata_(*Checked(name, metadata)), schema_(name, metadata) {
    for (const Json& snapshot : metadata.contains("snapshots") ? metadata["snapshots"] : none_) {
      snapshots_[snapshot.at("snapshot-id")] = &snapshot;
    }
    for (const Json& spec : metadata.contains("partition-specs") ? metadata["partition-specs"] : none_) {
      specs_[spec.at("spec-id")] = spec.at("fields");
    }
    specs_.emplace(0, metadata.value("partition-spec", Json::array()));
    if (const auto id = ValueOr<int64_t>(metadata, "current-snapshot-id", -1); id != -1) {
      current_ = snapshots_.contains(id) ? snapshots_.at(id) : throw Damaged(name, "it lacks its current snapshot");
      FindNewPlace(file);
    }
  }

  Layout Read(const model::Table* known) && {
    Layout layout = current_ != nullptr ? LayoutOf(*current_) : Layout();
    layout.fields = schema_.fields();
    if (known != nullptr && known->state.starts_with(kIcebergState)) {
      layout.rewrites = known->rewrites;
      for (const Json* snapshot : Compactions(known->listed_at) | std::views::reverse) {
        AddRewrites(layout.rewrites, RewritesIn(*snapshot));
      }
    }
    return layout;
  }

 private:
  static const Json* Checked(const std::string& name, const Json& metadata) {
    constexpr int kNewest = 3;
    if (!metadata.contains("format-version")) {
      throw Damaged(name, "it is not the metadata of an Iceberg table");
    }
    if (const int version = metadata["format-version"]; version > kNewest) {
      throw Unsupported(name, fmt::format("version {} of Iceberg's format", version));
    }
    if (!metadata.value("encryption-keys", Json()).empty()) {
      throw Unsupported(name, "encryption");
    }
    return &metadata;
  }

  /// The metadata has whole paths. If the snapshot's list lies beside this file too, the table was moved or copied.
  void FindNewPlace(const std::string& file) {
    const size_t end = file.rfind("/metadata/");
    location_ = metadata_.at("location");
    location_.resize(location_.find_last_not_of('/') + 1);
    const Json& list =
        current_->contains("manifest-list") ? current_->at("manifest-list") : current_->at("manifests").at(0);
    if (const auto uri = list.get<std::string>();
        end != std::string::npos && uri.starts_with(location_ + "/") &&
        storage::StampOf(file.substr(0, end) + uri.substr(location_.size()))) {
      new_place_ = file.substr(0, end);
    }
  }

  [[nodiscard]] std::string PathOf(const std::string& uri) const {
    return !new_place_.empty() && uri.starts_with(location_ + "/") ? new_place_ + uri.substr(location_.size())
                                                                   : PathOfUri(uri);
  }

  [[nodiscard]] Entry EntryOf(const Json& manifest, const Json& record) const {
    const Json& file = record.at("data_file");
    Entry entry{.content = static_cast<Content>(ValueOr<uint8_t>(file, "content", 0)),
                .uri = file.at("file_path"),
                .format = Upper(file.at("file_format").get<std::string>()),
                .size = file.at("file_size_in_bytes"),
                .sequence = ValueOr(record, "sequence_number", ValueOr<int64_t>(manifest, "sequence_number", 0)),
                .spec = ValueOr(manifest, "partition_spec_id", 0),
                .data_file = ValueOr<std::string>(file, "referenced_data_file", ""),
                .offset = ValueOr<uint64_t>(file, "content_offset", 0),
                .length = ValueOr<uint64_t>(file, "content_size_in_bytes", 0),
                .keys = ValueOr<std::vector<int32_t>>(file, "equality_ids", {})};
    if (entry.content > Content::kEqualityDeletes || !file.value("key_metadata", Json()).is_null() ||
        (entry.format != "PARQUET" && (entry.format != "PUFFIN" || entry.content != Content::kPositionDeletes))) {
      throw Unsupported(name_, entry.format == "PARQUET" ? "an encrypted file or one of unknown content"
                                                         : "files in the format " + entry.format);
    }
    if (entry.data_file.empty() && entry.content == Content::kPositionDeletes &&
        PathBound(file, "lower_bounds") == PathBound(file, "upper_bounds")) {
      entry.data_file = PathBound(file, "lower_bounds");
    }
    const Json& spec =
        specs_.contains(entry.spec) ? specs_.at(entry.spec) : throw Damaged(name_, "it lacks a partition spec");
    const Json& values = file.at("partition");
    auto value = values.begin();
    for (auto field = spec.begin(); field != spec.end() && value != values.end(); ++field, ++value) {
      if (field->at("transform") == "void") {
        continue;
      }
      entry.partition += fmt::format("{} {};", entry.spec, value->dump(-1, ' ', false, Json::error_handler_t::replace));
      const auto column = std::ranges::find(schema_.fields(), ValueOr(*field, "source-id", -1), &Field::id);
      if (field->at("transform") == "identity" && column != schema_.fields().end()) {
        entry.constants[column->name] = PartitionText(*value, *column);
      }
    }
    return entry;
  }

  [[nodiscard]] std::vector<Entry> ReadManifest(const Json& manifest) const {
    constexpr int kDeleted = 2;
    constexpr auto kSkipped =
        std::to_array<std::string_view>({"lower_bounds", "upper_bounds", "column_sizes", "value_counts",
                                         "null_value_counts", "nan_value_counts", "split_offsets"});
    const std::string path = PathOf(manifest.at("manifest_path"));
    std::vector<Entry> entries;
    ReadAvro(path, std::span(kSkipped).subspan(ValueOr(manifest, "content", 0) == 0 ? 0 : 2), [&](const Json& record) {
      if (record.at("status") != kDeleted) {
        entries.push_back(EntryOf(manifest, record));
      }
    });
    // A file that is cut between two blocks would otherwise pass for a whole one.
    if (const int64_t count = ValueOr<int64_t>(manifest, "added_files_count", -1) +
                              ValueOr<int64_t>(manifest, "existing_files_count", -1);
        count >= 0 && count != std::ssize(entries)) {
      throw Damaged(path, fmt::format("it lists {} files, not {}", entries.size(), count));
    }
    return entries;
  }

  std::vector<const Entry*> EntriesOf(const Json& snapshot) {
    std::vector<Json> manifests;
    if (snapshot.contains("manifest-list")) {
      ReadAvro(PathOf(snapshot["manifest-list"]), std::array<std::string_view, 1>{"partitions"},
               [&](Json one) { manifests.push_back(std::move(one)); });
    } else {
      std::ranges::for_each(snapshot.at("manifests"),
                            [&](const Json& path) { manifests.push_back(Json::object({{"manifest_path", path}})); });
    }
    std::vector<std::optional<std::vector<Entry>>*> slots(manifests.size());
    std::ranges::transform(manifests, slots.begin(),
                           [this](const Json& one) { return &manifests_[one.at("manifest_path").get<std::string>()]; });
    if (std::set(slots.begin(), slots.end()).size() != slots.size()) {
      throw Damaged(name_, "a snapshot lists a manifest twice");
    }
    ThreadPool(AvailableCores()).ParallelFor(manifests.size(), [&](size_t number, size_t /*worker*/) {
      if (!*slots[number]) {
        *slots[number] = ReadManifest(manifests[number]);
      }
    });
    std::vector<const Entry*> entries;
    for (const std::optional<std::vector<Entry>>* slot : slots) {
      std::ranges::transform(**slot, std::back_inserter(entries), [](const Entry& entry) { return &entry; });
    }
    const Json summary = snapshot.value("summary", Json::object());
    if (const auto total = ValueOr<std::string>(summary, "total-data-files", "0"); manifests.empty() && total != "0") {
      throw Damaged(name_, "the list of its snapshot is cut short");
    }
    return entries;
  }

  [[nodiscard]] ListedFile FileOf(const Entry& entry, const Deletes& by_file, const Deletes& by_partition) const {
    ListedFile file{.piece = {.path = PathOf(entry.uri), .size = entry.size, .is_listed = true},
                    .constants = entry.constants,
                    .sequence = entry.sequence,
                    .partition = entry.partition};
    file.piece.version = StableHash(ValueOr<std::string>(metadata_, "table-uuid", "") + entry.uri + entry.partition);
    const auto take = [&](const Deletes& deletes, const std::string& key, bool only_equalities) {
      for (auto [next, end] = deletes.equal_range(key); next != end; ++next) {
        const Entry& own = *next->second;
        const bool is_equality = own.content == Content::kEqualityDeletes;
        if (is_equality ? own.sequence <= entry.sequence : own.sequence < entry.sequence || only_equalities) {
          continue;
        }
        file.piece.version += StableHash(fmt::format("{} {} {}", entry.uri, own.uri, own.offset));
        file.has_equality_deletes |= is_equality;
        if (own.format == "PUFFIN") {
          file.deletions.push_back(
              {Deletion::Kind::kVector, PathOf(own.uri), own.offset, std::max<uint64_t>(own.length, 8) - 8});
        } else if (!is_equality) {
          file.deletions.push_back({.path = PathOf(own.uri), .data_file = entry.uri});
        }
      }
    };
    take(by_file, entry.uri, false);
    take(by_partition, entry.partition, false);
    if (!entry.partition.empty()) {
      take(by_partition, "", true);
    }
    return file;
  }

  Layout LayoutOf(const Json& snapshot) {
    const std::vector<const Entry*> entries = EntriesOf(snapshot);
    Layout layout;
    Deletes by_file;
    Deletes by_partition;
    for (const Entry* entry : entries) {
      if (entry->content == Content::kEqualityDeletes) {
        EqualityDeletes& deletes = layout.equality_deletes.emplace_back(PathOf(entry->uri));
        deletes.sequence = entry->sequence;
        deletes.partition = entry->partition.empty() ? std::nullopt : std::optional(entry->partition);
        for (const int32_t id : entry->keys.empty() ? std::vector{-1} : entry->keys) {
          std::optional<Field> key = schema_.FindColumn(id);
          deletes.keys.push_back(key ? *std::move(key)
                                     : throw Unsupported(name_, "equality deletes on a nested or unknown column"));
        }
      }
      if (entry->content != Content::kData) {
        const bool names_file = entry->content == Content::kPositionDeletes && !entry->data_file.empty();
        (names_file ? by_file : by_partition).emplace(names_file ? entry->data_file : entry->partition, entry);
      }
    }
    for (const Entry* entry : entries) {
      if (entry->content == Content::kData) {
        layout.files.push_back(FileOf(*entry, by_file, by_partition));
      }
    }
    return layout;
  }

  [[nodiscard]] const Json* ParentOf(const Json& snapshot) const {
    const auto found = snapshots_.find(ValueOr<int64_t>(snapshot, "parent-snapshot-id", -1));
    return found == snapshots_.end() ? nullptr : found->second;
  }

  /// The latest snapshots that changed no row, newest first. One that is missed only has its periods built again.
  [[nodiscard]] std::vector<const Json*> Compactions(const std::string& since) const {
    constexpr int64_t kSlackSeconds = 3600;  // For the writer's clock.
    constexpr size_t kMost = 32;
    const int64_t start = model::SecondsOf(since) - kSlackSeconds;
    std::vector<const Json*> found;
    const Json* snapshot = current_;
    for (size_t step = 0; snapshot != nullptr && step < snapshots_.size() && found.size() < kMost;
         ++step, snapshot = ParentOf(*snapshot)) {
      if (ValueOr<int64_t>(*snapshot, "timestamp-ms", 0) / 1000 >= start && ParentOf(*snapshot) != nullptr &&
          ValueOr<std::string>(snapshot->value("summary", Json::object()), "operation", "") == "replace") {
        found.push_back(snapshot);
      }
    }
    return found;
  }

  std::vector<Rewrite> RewritesIn(const Json& snapshot) {
    std::map<uint64_t, RewrittenPiece> changed;
    std::set<std::string> specs;
    for (const Json* state : {ParentOf(snapshot), &snapshot}) {
      for (const ListedFile& file : LayoutOf(*state).files) {
        if (changed.erase(file.piece.version) == 0) {
          changed[file.piece.version] = {file.piece.version, state == &snapshot, file.partition};
        }
      }
    }
    std::vector<RewrittenPiece> pieces;
    for (const RewrittenPiece& piece : changed | std::views::values) {
      specs.insert(pieces.emplace_back(piece).partition.substr(0, piece.partition.find(' ')));
    }
    if (specs.size() > 1) {  // Rows may then have gone from one partition to another.
      std::ranges::for_each(pieces, [](RewrittenPiece& piece) { piece.partition.clear(); });
    }
    return RewritesOf(pieces);
  }

  const std::string& name_;
  const Json& metadata_;
  const Json none_;
  IcebergSchema schema_;
  std::map<int64_t, const Json*> snapshots_;
  std::map<int32_t, Json> specs_;
  const Json* current_ = nullptr;
  std::string location_;
  std::string new_place_;
  std::map<std::string, std::optional<std::vector<Entry>>> manifests_;  // By URI.
};

}  // namespace

Sight SeeIcebergFile(const std::string& path) {
  const std::optional<FileStamp> stamp = storage::StampOf(path);
  if (!stamp) {
    throw UserError(ErrorCode::kNotFound, "No file found at {}, the metadata of an Iceberg table.", path);
  }
  return {.state = fmt::format("{}{} {} {} {}", kIcebergState, stamp->size, stamp->modified_ns, stamp->identity, path),
          .read = [path](const model::Table* known) {
            const Json metadata = ReadJson(path);
            return Reading(path, [&] { return IcebergTable(path, metadata, path).Read(known); });
          }};
}

Sight SeeIcebergMetadata(const std::string& name, std::string metadata) {
  std::string state = fmt::format("{}{}", kIcebergState, StableDigest(metadata));
  return {.state = std::move(state), .read = [name, text = std::move(metadata)](const model::Table* known) {
            return Reading(name, [&] { return IcebergTable(name, ParseJson(text), "").Read(known); });
          }};
}

}  // namespace kyanite::source
