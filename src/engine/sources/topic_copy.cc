#include "engine/sources/topic_copy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "engine/project_tables.h"
#include "model/definition_writer.h"
#include "source/kafka/messages.h"
#include "sql/read/message_types.h"

namespace kyanite::engine {
namespace {

using Faults = std::map<size_t, std::string>;

const std::vector<model::TableColumn>& SetAsideColumns() {
  static const std::vector<model::TableColumn> columns{{"partition", ValueType::Named("INTEGER")},
                                                       {"offset", ValueType::Named("BIGINT")},
                                                       {"reason", ValueType::Named("VARCHAR")},
                                                       {"message", ValueType::Named("BLOB")}};
  return columns;
}

/// The rows of a SELECT that has these columns.
catalog::CopiedFile WriteRows(cubing::SourceReader& sql, const std::string& select,
                              std::span<const model::TableColumn> columns, source::CopyFolder& folder) {
  source::CopyWriter writer(folder.root(), folder.NewPath(), columns);
  std::mutex mutex;
  sql.Stream(select,
             [&](std::span<const Column> values, size_t rows, size_t /*worker*/) {
               const std::scoped_lock lock(mutex);
               writer.Append(values, rows);
             },
             {});
  return writer.Finish();
}

catalog::CopiedFile SetAside(const source::MessageBatch& batch, const Faults& faults, source::CopyFolder& folder) {
  source::CopyWriter writer(folder.root(), folder.NewPath(), SetAsideColumns());
  std::vector<Column>& rows = writer.rows();
  for (const auto& [position, reason] : faults) {
    const source::MessageBatch::Message& message = batch.messages[position];
    rows[0].values<int64_t>().push_back(message.partition);
    rows[1].values<int64_t>().push_back(message.offset);
    rows[2].values<std::string_view>().push_back(reason);
    rows[3].values<std::string_view>().push_back(batch.TextOf(message));
  }
  return writer.Finish();
}

/// A folder on this machine that is deleted with it.
class Scratch {
 public:
  explicit Scratch(const storage::DataFolder& data)
      : folder_(data.CreateLocal("messages")), path_(AbsolutePath(data.root() / folder_.name)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;  // What stays is collected later.
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  storage::DataFolder::BuildFolder folder_;
  std::filesystem::path path_;
};

/// Those of like size, once there are enough of them. A row is thus written again only a few times.
std::vector<catalog::CopiedFile> ChooseMerge(std::span<const catalog::CopiedFile> files) {
  constexpr size_t kLeastFiles = 8;
  constexpr uint64_t kMostRows = 1 << 24;
  for (uint64_t limit = 1 << 16; limit <= kMostRows / 4; limit *= 8) {
    std::vector<catalog::CopiedFile> alike;
    uint64_t rows = 0;
    for (const catalog::CopiedFile& file : files) {
      if (file.rows < limit && (limit == 1 << 16 || file.rows >= limit / 8) && rows < kMostRows) {
        alike.push_back(file);
        rows += file.rows;
      }
    }
    if (alike.size() >= kLeastFiles || rows >= kMostRows) {
      return alike;
    }
  }
  return {};
}

/// Merging a file that is built with one that is not would have its periods built again.
std::vector<catalog::CopiedFile> BuiltFiles(const Home& home, const catalog::Project& project, const std::string& key) {
  std::vector<catalog::CopiedFile> files = project.tables.at(key).copy->files;
  for (const catalog::ProjectModel& model : project.models | std::views::values) {
    const model::Table& facts = *project.tables.at(Lower(model.definition.fact.text)).table;
    const auto splits_it = [&key](const model::ViewInput& input) {
      return input.is_split &&
             (SameName(input.table->name, key) || std::ranges::binary_search(catalog::InputKeys(*input.table), key));
    };
    if (model.segments.empty() || (Lower(facts.name) != key && std::ranges::none_of(facts.inputs, splits_it))) {
      continue;
    }
    std::set<std::string_view> built;
    std::ranges::for_each(model.ledger->files, [&built](const auto& file) { built.insert(file.piece.path); });
    for (const catalog::SegmentPointer& segment : model.segments) {
      std::ranges::for_each(segment->fact_files, [&built](const Piece& piece) { built.insert(piece.path); });
    }
    std::erase_if(files, [&](const catalog::CopiedFile& file) {
      return !built.contains(AbsolutePath(home.data().root() / file.path));
    });
  }
  return files;
}

void Merge(Home& home, const std::string& key, std::span<const model::TableColumn> columns,
           std::vector<catalog::CopiedFile> catalog::TableCopy::* list, const std::vector<catalog::CopiedFile>& olds) {
  constexpr size_t kMostRewrites = 64;
  if (olds.empty()) {
    return;
  }
  Rewrite rewrite;
  std::vector<std::string> paths;
  for (const catalog::CopiedFile& file : olds) {
    rewrite.before.push_back(file.version);
    paths.push_back(AbsolutePath(home.data().root() / file.path));
  }
  source::CopyFolder folder(home.data(), key);
  catalog::CopiedFile merged = WriteRows(
      *home.database().MakeSourceReader("UTC"),
      fmt::format("FROM read_parquet({}, hive_partitioning = false)", model::FileListSql(paths)), columns, folder);
  rewrite.after = {merged.version = StableHash(fmt::format("{}", rewrite.before))};
  folder.Sync();
  home.catalog().PublishCopies(home.project(), [&](catalog::Project& project) {
    const auto table = project.tables.find(key);
    if (table == project.tables.end() || !table->second.copy) {
      return;
    }
    const auto copy = std::make_shared<catalog::TableCopy>(*table->second.copy);
    const auto is_old = [&olds](const catalog::CopiedFile& file) {
      return std::ranges::count(olds, file.path, &catalog::DataFile::path) != 0;
    };
    if (std::erase_if((*copy).*list, is_old) == olds.size()) {
      ((*copy).*list).push_back(merged);
      if (list == &catalog::TableCopy::files) {
        copy->rewrites.push_back(rewrite);
        copy->rewrites.erase(copy->rewrites.begin(),
                             copy->rewrites.end() - std::min(copy->rewrites.size(), kMostRewrites));
      }
      copy->revision = UniqueSuffix();
      table->second.copy = copy;
    }
  });
  storage::MarkStorage(home.storage(), false);
}

}  // namespace

struct TopicCopier::Batch {
  std::string topic_id;
  source::Offsets from;
  source::Offsets next;
  std::optional<catalog::CopiedFile> file;
  std::optional<catalog::CopiedFile> set_aside;
  std::string warning;
  std::string as_of;  // Of the last one.

  void AddTo(catalog::TableCopy& copy) const {
    copy.revision = UniqueSuffix();
    copy.as_of = std::max(copy.as_of, as_of);
    copy.topic_id = topic_id;
    copy.first_offsets.insert(from.begin(), from.end());
    copy.next_offsets = next;
    if (file) {
      copy.files.push_back(*file);
    }
    if (set_aside) {
      copy.set_aside.push_back(*set_aside);
    }
  }
};

TopicCopier::TopicCopier(Home& home, catalog::ProjectTable table, std::string time_zone, CopyOptions options)
    : home_(home),
      table_(std::move(table)),
      time_zone_(std::move(time_zone)),
      options_(std::move(options)),
      reader_(*table_.connection, table_.definition.topic->text) {}

source::Offsets TopicCopier::Start(const catalog::TableCopy& copy, const source::TopicState& topic,
                                   CopyReport& report) const {
  const auto lose = [&](const std::string& loss) {
    const std::string subject =
        fmt::format("Topic {} of table '{}'", table_.definition.topic->text, table_.definition.name.text);
    if (!options_.allow_data_loss) {
      throw UserError(
          ErrorCode::kDataLoss,
          "{} {}. `kyanite build --allow-data-loss` keeps what is copied, and goes on with what the broker has.",
          subject, loss);
    }
    report.warnings.push_back(fmt::format("{} {}.", subject, loss));
  };
  if (copy.next_offsets.empty()) {
    return topic.first;
  }
  if (copy.topic_id != topic.id) {
    lose("is not the one that was copied: it was deleted and made again, or this is another cluster");
    return topic.first;
  }
  source::Offsets from = copy.next_offsets;
  for (const auto [partition, first] : topic.first) {
    if (int64_t& next = from[partition]; next < first) {
      lose(fmt::format("has lost the offsets {} to {} of partition {} before they were copied", next, first - 1,
                       partition));
      next = first;
    } else if (const int64_t end = topic.end.at(partition); next > end) {
      lose(fmt::format("no longer has the offsets {} to {} of partition {}, and will give them to other messages", end,
                       next - 1, partition));
      next = end;
    }
  }
  return from;
}

void TopicCopier::Write(const source::MessageBatch& messages, source::CopyFolder& folder, Batch& batch) const {
  constexpr size_t kLeastPart = 20'000;
  const std::vector<model::TableColumn>& columns = table_.copy->columns;
  std::vector<model::TableColumn> staged;
  for (size_t position = 0; position <= columns.size(); ++position) {
    staged.push_back({std::to_string(position), ValueType::Named(position < columns.size() ? "VARCHAR" : "BIGINT")});
  }
  const Scratch scratch(home_.data());
  const size_t count = messages.messages.size();
  std::vector<std::string> paths(std::clamp<size_t>(count / kLeastPart, 1, home_.pool().threads()));
  std::vector<Faults> found(paths.size());
  home_.pool().ParallelFor(paths.size(), [&](size_t part, size_t /*worker*/) {
    source::ParsedMessages parsed = source::ParseMessages(table_.definition, messages, count * part / paths.size(),
                                                          count * (part + 1) / paths.size());
    source::CopyWriter writer(scratch.path(), fmt::format("{}.parquet", part), staged);
    writer.rows() = std::move(parsed.columns);
    paths[part] = scratch.path() / writer.Finish().path;
    found[part] = std::move(parsed.faults);
  });
  Faults faults;
  std::ranges::for_each(found, [&faults](Faults& own) { faults.merge(own); });
  const sql::MessageSql typed = sql::TypeMessages(table_.definition, columns, time_zone_, paths);
  const std::unique_ptr<cubing::SourceReader> sql = home_.database().MakeSourceReader(time_zone_);
  catalog::CopiedFile file = WriteRows(*sql, typed.rows, columns, folder);
  file.version = StableHash(fmt::format("{} {} {} {}", table_.copy->origin, batch.topic_id, batch.from, batch.next));
  if (file.rows + faults.size() != count) {
    const std::vector<Column> misfits = sql->Fetch(typed.faults);
    for (size_t row = 0; row < misfits.front().size(); ++row) {
      faults[misfits[0].values<int64_t>()[row]] = misfits[1].values<std::string_view>()[row];
    }
  }
  KYANITE_CHECK(file.rows + faults.size() == count);
  if (!faults.empty()) {
    const source::MessageBatch::Message& first = messages.messages[faults.begin()->first];
    batch.set_aside = SetAside(messages, faults, folder);
    batch.warning = fmt::format("Table {} has set aside {} message{}. The first is at offset {} of partition {}: {}.",
                                table_.definition.name.text, FormatCount(faults.size()), faults.size() == 1 ? "" : "s",
                                first.offset, first.partition, faults.begin()->second);
  }
  if (file.rows != 0) {
    batch.file = std::move(file);
  }
  folder.Sync();
}

TopicCopier::Batch TopicCopier::Read(const source::Offsets& from, const source::TopicState& topic,
                                     source::CopyFolder& folder) {
  constexpr uint64_t kMostBytes = 64 << 20;
  constexpr uint64_t kMemoryShare = 20;
  const uint64_t behind = source::CountBehind(from, topic.end);
  backlog_ = std::max(backlog_, behind);
  const auto report = [&] {
    CheckStopped();
    if (options_.progress) {
      options_.progress("copying " + table_.definition.name.text, 1 - (behind / std::max<double>(backlog_, 1)));
    }
  };
  const source::MessageBatch messages =
      reader_.Read(from, topic.end, std::min(kMostBytes, home_.build_memory() / kMemoryShare), report);
  Batch batch{topic.id, from, messages.next};
  if (!messages.messages.empty()) {
    Write(messages, folder, batch);
  }
  return batch;
}

void TopicCopier::Reload() {
  const std::shared_ptr<const catalog::Snapshot> project = home_.catalog().Current(home_.project());
  const auto stored = project->tables.find(Lower(table_.definition.name.text));
  if (stored == project->tables.end() || !stored->second->copy || stored->second->copy->origin != table_.copy->origin ||
      catalog::DefinitionText(*stored->second) != catalog::DefinitionText(table_)) {
    throw UserError(ErrorCode::kConflict, "The definition of '{}' changed while it was copied. Build again.",
                    table_.definition.name.text);
  }
  table_ = *stored->second;
}

bool TopicCopier::Publish(const Batch& batch) {
  const std::string key = Lower(table_.definition.name.text);
  const auto add_to = [&batch](catalog::ProjectTable& table) {
    const auto copy = std::make_shared<catalog::TableCopy>(*table.copy);
    batch.AddTo(*copy);
    table.copy = copy;
  };
  catalog::Project described{.time_zone = time_zone_, .tables = {{key, table_}}};
  add_to(described.tables.at(key));
  RefreshTable(home_, described, key, home_.database());
  bool is_first = false;
  home_.catalog().PublishCopies(home_.project(), [&](catalog::Project& project) {
    const auto table = project.tables.find(key);
    const catalog::TableCopy* now = table != project.tables.end() ? table->second.copy.get() : nullptr;
    is_first = now != nullptr && now->origin == table_.copy->origin && now->topic_id == table_.copy->topic_id &&
               now->next_offsets == table_.copy->next_offsets &&
               catalog::DefinitionText(table->second) == catalog::DefinitionText(table_);
    if (is_first) {
      add_to(table->second);
      table->second.table = described.tables.at(key).table;
    }
  });
  storage::MarkStorage(home_.storage(), false);
  return is_first;
}

void TopicCopier::CatchUp(CopyReport& report, bool renews) {
  constexpr size_t kFilesPerFolder = 100;  // Its files are not collected while it is written to.
  const std::string now = model::NowText();
  source::TopicState topic = reader_.Look();
  backlog_ = 0;
  for (bool is_done = false; !is_done;) {
    Reload();
    if (source::CountBehind(topic.end, table_.copy->next_offsets) != 0) {  // Another copier may have seen more.
      topic = reader_.Look();
    }
    const source::Offsets from = Start(*table_.copy, topic, report);
    if (!renews && from == table_.copy->next_offsets && source::CountBehind(from, topic.end) == 0) {
      return;
    }
    if (!folder_ || folder_->files() >= kFilesPerFolder) {
      folder_.emplace(home_.data(), options_.label);
    }
    Batch batch = Read(from, topic, *folder_);
    batch.as_of = source::CountBehind(batch.next, topic.end) == 0 ? now : "";
    if (Publish(batch)) {
      is_done = !batch.as_of.empty();
      if (batch.set_aside) {
        report.warnings.push_back(batch.warning);
      }
    }
  }
}

catalog::TableCopy TopicCopier::CopyAll(source::CopyFolder& folder, CopyReport& report) {
  catalog::TableCopy copy = *table_.copy;
  copy.as_of = model::NowText();
  const source::TopicState topic = reader_.Look();
  do {
    const Batch batch = Read(Start(copy, topic, report), topic, folder);
    batch.AddTo(copy);
    if (batch.set_aside) {
      report.warnings.push_back(batch.warning);
    }
  } while (source::CountBehind(copy.next_offsets, topic.end) != 0);
  return copy;
}

catalog::TableCopy OutlineTopic(Home& home, const model::TableDefinition& table, const std::string& time_zone) {
  catalog::TableCopy copy{.columns = sql::MessageColumns(home.database(), table)};
  std::string origin = model::WriteDefinition({.tables = {{.format = table.format.value_or(model::SourceFormat::kJson),
                                                           .csv = table.csv,
                                                           .json = table.json,
                                                           .topic = table.topic}}});
  for (const model::TableColumn& column : copy.columns) {
    const bool is_moment = column.type.kind == TypeKind::kTimestamp || column.type.kind == TypeKind::kInstant;
    origin += fmt::format("{} {} {}\n", QuoteName(column.name), column.type.name, is_moment ? time_zone : "");
  }
  copy.origin = StableDigest(origin);
  return copy;
}

bool CanReadAgain(const catalog::ProjectTable& old, const catalog::ProjectTable& next) {
  if (!old.definition.topic || !old.copy || !next.definition.topic) {
    return false;
  }
  const source::TopicState topic = source::TopicReader(*next.connection, next.definition.topic->text).Look();
  return topic.id == old.copy->topic_id && old.definition.topic->text == next.definition.topic->text &&
         source::CountBehind(old.copy->first_offsets, topic.first) == 0;
}

void MergeTopicFiles(Home& home, std::span<const std::string> keys) {
  const catalog::Project project = home.catalog().Load(home.project());
  for (const std::string& key : keys) {
    if (const auto table = project.tables.find(key); table != project.tables.end() && table->second.definition.topic) {
      const catalog::TableCopy& copy = *table->second.copy;
      const storage::DataFolder::Pins pins = home.data().Pin(copy.Folders());
      Merge(home, key, copy.columns, &catalog::TableCopy::files, ChooseMerge(BuiltFiles(home, project, key)));
      Merge(home, key, SetAsideColumns(), &catalog::TableCopy::set_aside, ChooseMerge(copy.set_aside));
    }
  }
}

}  // namespace kyanite::engine
