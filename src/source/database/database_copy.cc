#include "source/database/database_copy.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <ranges>
#include <regex>
#include <unordered_map>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "source/database/period_files.h"
#include "source/database/period_spool.h"
#include "storage/integrity.h"

namespace kyanite::source {
namespace {

std::optional<size_t> PositionOf(const DatabaseTable& table, const model::TableDefinition& definition,
                                 const std::string& name) {
  const auto found = std::ranges::find_if(table.columns, [&](const DatabaseColumn& column) {
    return SameName(column.name, name) || std::ranges::any_of(definition.renamed, [&](const model::NamedSql& rule) {
             return SameName(rule.name, column.name) && SameName(rule.sql.text, name);
           });
  });
  return found == table.columns.end() ? std::nullopt : std::optional<size_t>(found - table.columns.begin());
}

/// Checks the table against its definition, and tells it how it is split.
void Prepare(const CopyTask& task, DatabaseTable& table) {
  const model::TableDefinition& definition = task.definition;
  for (DatabaseColumn& column : table.columns) {
    if (column.type.name.empty()) {
      throw model::ErrorAt(
          definition.name.place, ErrorCode::kNotSupported,
          "Column '{0}' of {1} has the type {2}, which has no exact counterpart. To copy its text, give "
          "table '{3}' `columns: {{{0}: varchar}}`.",
          column.name, definition.table->text, column.own_type, definition.name.text);
    }
    for (const model::TableColumn& old :
         task.before != nullptr ? task.before->columns : std::span<const model::TableColumn>()) {
      if (column.has_open_scale && old.name == column.name && old.type.precision == column.type.precision &&
          old.type.scale > column.type.scale) {
        column.type = old.type;
      }
    }
  }
  table.changed_at = definition.changed_at ? PositionOf(table, definition, definition.changed_at->text) : std::nullopt;
  if (definition.changed_at && !table.changed_at) {
    throw model::ErrorAt(definition.changed_at->place, ErrorCode::kInvalidDefinition, "{} has no column '{}'.",
                         definition.table->text, definition.changed_at->text);
  }
  if (const std::optional<size_t> position =
          task.split ? PositionOf(table, definition, task.split->column) : std::nullopt) {
    const TypeKind kind = table.columns[*position].type.kind;
    static const std::regex kYearFirst("%Y[-/]?%m([-/]?%d)?");
    const std::string format = task.split->format.empty() ? "%Y-%m-%d" : task.split->format;
    if (std::smatch date; table.columns[*position].type.name == "VARCHAR" &&
                          std::regex_search(format, date, kYearFirst, std::regex_constants::match_continuous)) {
      table.date_letters = date.length() + 2;
    }
    if (table.date_letters != 0 || kind == TypeKind::kDate || kind == TypeKind::kTimestamp ||
        kind == TypeKind::kInstant || (kind == TypeKind::kSigned && !task.split->format.empty())) {
      table.split_column = position;
      table.time_zone = model::NamedZone(task.split->time_zone);
    }
  }
}

catalog::TableCopy Outline(const model::ConnectionDefinition& connection, const CopyTask& task,
                           const DatabaseTable& table) {
  catalog::TableCopy copy{.revision = UniqueSuffix(),
                          .origin = StableDigest(connection.url.text + " " + task.definition.table->text)};
  for (const DatabaseColumn& column : table.columns) {
    copy.columns.push_back({column.name, column.type});
  }
  return copy;
}

/// Copies what has changed of one table.
class Copier {
 public:
  Copier(const model::ConnectionDefinition& connection, const CopyTask& task, DatabaseTable& table,
         const CopyContext& context)
      : task_(task),
        table_(table),
        context_(context),
        copy_(Outline(connection, task, table)),
        spool_(context.scratch, context.pool.threads(), context.memory, std::bind_front(&Copier::WriteAtOnce, this)) {
    for (const catalog::CopiedFile& file :
         task_.before != nullptr ? task_.before->files : std::span<const catalog::CopiedFile>()) {
      old_files_[file.period].push_back(file);
    }
  }

  catalog::TableCopy Run() && {
    Report("copying", 0);
    std::optional<Tallies> tallies =
        old_files_.empty() ? table_.CountAndRead(context_.pool, Consumer(table_.likely_rows, true)) : std::nullopt;
    if (tallies) {
      FindChanges(*tallies);
    } else {
      Report("looking for changes in", 0);
      tallies = table_.Count(context_.pool);
      for (size_t column = 0; column < copy_.columns.size(); ++column) {
        copy_.columns[column].type = table_.columns[column].type;
      }
      FindChanges(*tallies);
      if (wanted_.empty()) {
        return std::move(copy_);
      }
      Report("copying", 0);
      table_.Read(WantedRanges(*tallies), context_.pool, Consumer(CountWanted(), false));
    }
    Write();
    return std::move(copy_);
  }

 private:
  static constexpr size_t kUnwanted = SIZE_MAX;

  struct Period {
    std::string label;
    uint64_t rows = 0;  // That are counted, and not yet in a file.
  };

  struct alignas(64) Worker {
    PeriodFiles files;
    std::unordered_map<Grain, size_t> period_of;
    uint64_t rows = 0;
  };

  /// The chunks of one file.
  struct Share {
    size_t period = 0;
    std::vector<PeriodSpool::Chunk> chunks;
    uint64_t bytes = 0;
  };

  void Report(std::string_view verb, double done) {
    CheckStopped();
    context_.progress(fmt::format("{} {}", verb, task_.definition.name.text), done);
  }

  [[nodiscard]] std::string LabelOf(Grain grain) const {
    if (!table_.split_column) {
      return model::DayRange().Label();
    }
    const std::string digits = std::to_string(grain);
    const std::string format = table_.date_letters == 0 ? task_.split->format : digits.size() > 6 ? "%Y%m%d" : "%Y%m";
    const int64_t day = table_.has_days() ? grain : model::ParseDay(digits, format).value_or(model::kUndated);
    return model::PeriodOf(grain == kNoGrain ? model::kUndated : day, task_.split->every).Label();
  }

  /// Those that the period had, if all are intact.
  [[nodiscard]] std::vector<catalog::CopiedFile> OldFiles(const std::string& label) {
    const auto found = old_files_.find(label);
    const auto is_damaged = [this](const catalog::CopiedFile& file) { return damage_.Find(file).has_value(); };
    return found == old_files_.end() || std::ranges::any_of(found->second, is_damaged)
               ? std::vector<catalog::CopiedFile>()
               : found->second;
  }

  /// Returns its position in `wanted_`.
  size_t Want(Grain grain) {
    const auto [period, is_new] = period_named_.emplace(LabelOf(grain), wanted_.size());
    if (is_new) {
      wanted_.push_back({period->first});
    }
    return period_of_[grain] = period->second;
  }

  void FindChanges(const Tallies& tallies) {
    std::string basis = fmt::format("{} {} {} {}", copy_.origin, table_.epoch, table_.time_zone,
                                    table_.split_column.value_or(SIZE_MAX));
    for (const DatabaseColumn& column : table_.columns) {
      basis += fmt::format(" {} {} {}", QuoteName(column.name), column.own_type,
                           column.has_open_scale ? "" : column.type.name);
    }
    std::map<std::string, std::vector<Grain>> periods;
    std::ranges::for_each(std::views::keys(tallies), [&](Grain grain) { periods[LabelOf(grain)].push_back(grain); });
    for (const auto& [label, grains] : periods) {
      std::string text = basis;
      for (const Grain grain : grains) {
        text += fmt::format(" {} {} {}", grain, tallies.at(grain).rows, tallies.at(grain).sum);
      }
      const std::string& fingerprint = copy_.fingerprints[label] = StableDigest(text);
      if (const std::vector<catalog::CopiedFile> old = OldFiles(label);
          !old.empty() && !context_.reads_all && task_.before->fingerprints.at(label) == fingerprint) {
        copy_.files.insert(copy_.files.end(), old.begin(), old.end());
        continue;
      }
      for (const Grain grain : grains) {
        const size_t period = Want(grain);
        wanted_[period].rows += tallies.at(grain).rows;
      }
    }
  }

  /// None if it is as quick to read all.
  [[nodiscard]] GrainRanges WantedRanges(const Tallies& tallies) const {
    constexpr size_t kMostRanges = 200;
    GrainRanges ranges;
    bool continues = false;
    uint64_t unwanted = 0;
    for (const auto& [grain, tally] : tallies) {
      const bool is_wanted = period_of_.contains(grain);
      if (is_wanted) {
        (continues ? ranges.back() : ranges.emplace_back(grain, grain)).second = grain;
      }
      continues = is_wanted && grain != kNoGrain;
      unwanted += is_wanted ? 0 : tally.rows;
    }
    return ranges.size() > kMostRanges || unwanted <= CountWanted() / 4 ? GrainRanges() : ranges;
  }

  [[nodiscard]] uint64_t CountWanted() const {
    uint64_t rows = 0;
    std::ranges::for_each(wanted_, [&rows](const Period& period) { rows += period.rows; });
    return rows;
  }

  RowConsumer Consumer(uint64_t total, bool wants_all) {
    while (workers_.size() < context_.pool.threads()) {
      workers_.push_back({PeriodFiles(context_.folder, copy_.columns)});
    }
    return [this, total, wants_all](size_t worker, Grain grain, std::string_view row) {
      constexpr uint64_t kReportEvery = 1 << 15;
      Worker& own = workers_[worker];
      const auto [period, is_new] = own.period_of.try_emplace(grain);
      if (is_new) {
        const std::scoped_lock lock(mutex_);
        period->second = wants_all || period_of_.contains(grain) ? Want(grain) : kUnwanted;
      }
      if (period->second != kUnwanted) {
        spool_.Add(worker, period->second, row);
      }
      if (++own.rows % kReportEvery == 0) {
        Report("copying", std::min(static_cast<double>(done_ += kReportEvery) / (total + 1), 1.0));
      }
    };
  }

  /// A large chunk need not wait, unless its period may turn out to be as it was.
  bool WriteAtOnce(size_t worker, size_t period, const PeriodSpool::Chunk& chunk) {
    constexpr size_t kLeastBytes = 1 << 20;
    constexpr size_t kMostOpenFiles = 128;
    PeriodFiles& files = workers_[worker].files;
    if (!files.IsOpen(period)) {
      const std::scoped_lock lock(mutex_);
      if (chunk.bytes.size() < kLeastBytes || files.open_count() >= kMostOpenFiles / workers_.size() ||
          (!context_.reads_all && old_files_.contains(wanted_[period].label))) {
        return false;
      }
    }
    files.Write(period, {&chunk, 1});
    return true;
  }

  void Keep(PeriodFiles& files) {
    std::multimap<size_t, catalog::CopiedFile> written = files.Finish();
    const std::scoped_lock lock(mutex_);
    for (auto& [period, file] : written) {
      wanted_[period].rows -= file.rows;
      file.period = wanted_[period].label;
      copy_.files.push_back(std::move(file));
    }
  }

  /// The chunks that have waited, but for those of periods that are as they were.
  std::vector<Share> ShareOut() {
    std::vector<Share> shares;
    for (size_t number = 0; number < wanted_.size(); ++number) {
      std::vector<PeriodSpool::Chunk>& chunks = spool_.chunks()[number];
      uint64_t rows = 0;
      std::ranges::for_each(chunks, [&rows](const PeriodSpool::Chunk& chunk) { rows += chunk.rows; });
      if (rows != wanted_[number].rows) {  // Its storage engine keeps no snapshots, or it is a view on the clock.
        throw UserError(ErrorCode::kConflict, "{} changed while it was copied. Build again.",
                        task_.definition.table->text);
      }
      const std::vector<catalog::CopiedFile> old = OldFiles(wanted_[number].label);
      uint64_t version = 0;
      std::ranges::for_each(old, [&version](const catalog::CopiedFile& file) { version += file.version; });
      if (!old.empty() && !context_.reads_all && version == VersionOf(copy_.columns, chunks)) {
        copy_.files.insert(copy_.files.end(), old.begin(), old.end());
        continue;
      }
      for (PeriodSpool::Chunk& chunk : chunks) {
        if (shares.empty() || shares.back().period != number || shares.back().bytes >= PeriodFiles::kFileBytes) {
          shares.push_back({number});
        }
        shares.back().bytes += chunk.size;
        shares.back().chunks.push_back(std::move(chunk));
      }
    }
    return shares;
  }

  void WriteShare(Share& share) {
    constexpr uint64_t kGroupBytes = 8'000'000;
    PeriodFiles files(context_.folder, copy_.columns);
    std::vector<PeriodSpool::Chunk> group;
    uint64_t bytes = 0;
    for (size_t number = 0; number < share.chunks.size(); ++number) {
      spool_.Load(group.emplace_back(std::move(share.chunks[number])));
      bytes += group.back().size;
      if (bytes >= kGroupBytes || number + 1 == share.chunks.size()) {
        files.Write(share.period, std::exchange(group, {}));
        bytes = 0;
      }
    }
    Keep(files);
  }

  void Write() {
    context_.pool.ParallelFor(workers_.size(), [this](size_t worker, size_t /*runner*/) {
      spool_.EndWorker(worker);
      Keep(workers_[worker].files);
    });
    std::vector<Share> shares = ShareOut();
    context_.pool.ParallelFor(shares.size(), [&](size_t number, size_t /*worker*/) {
      Report("storing", static_cast<double>(number) / shares.size());
      WriteShare(shares[number]);
    });
    std::ranges::stable_sort(copy_.files, {}, &catalog::CopiedFile::period);
  }

  const CopyTask& task_;
  DatabaseTable& table_;
  const CopyContext& context_;
  catalog::TableCopy copy_;
  PeriodSpool spool_;
  storage::DamageCheck damage_{context_.folder.root()};
  std::map<std::string, std::vector<catalog::CopiedFile>> old_files_;  // By period.
  std::deque<Worker> workers_;
  std::atomic<uint64_t> done_ = 0;
  std::mutex mutex_;  // Of the rest, and of the copy's files.
  std::vector<Period> wanted_;
  std::map<std::string, size_t> period_named_;   // In `wanted_`.
  std::unordered_map<Grain, size_t> period_of_;  // The same.
};

}  // namespace

catalog::TableCopy OutlineCopy(const model::ConnectionDefinition& connection, const CopyTask& task) {
  const std::unique_ptr<Database> database = ConnectDatabase(connection);
  const std::vector<std::unique_ptr<DatabaseTable>> tables = database->Open(std::array{&task.definition});
  Prepare(task, *tables.front());
  return Outline(connection, task, *tables.front());
}

std::vector<catalog::TableCopy> CopyTables(const model::ConnectionDefinition& connection,
                                           std::span<const CopyTask> tasks, const CopyContext& context) {
  std::mutex mutex;
  std::string step = "connecting to " + connection.name.text;
  double done = 0;
  CopyContext own = context;
  own.progress = [&](std::string_view now, double share) {
    const std::scoped_lock lock(mutex);
    step = now.empty() ? step : now;
    done = now.empty() ? done : share;
    if (context.progress) {
      context.progress(step, done);
    }
  };
  // Repeating the last report gives the caller a chance to stop a long wait.
  const std::unique_ptr<Database> database = ConnectDatabase(connection, [&own] { own.progress("", 0); });
  std::vector<const model::TableDefinition*> definitions(tasks.size());
  std::ranges::transform(tasks, definitions.begin(), [](const CopyTask& task) { return &task.definition; });
  const std::string now = model::NowText();
  const std::vector<std::unique_ptr<DatabaseTable>> tables = database->Open(definitions);
  std::vector<catalog::TableCopy> copies;
  for (size_t number = 0; number < tasks.size(); ++number) {
    Prepare(tasks[number], *tables[number]);
    copies.emplace_back(Copier(connection, tasks[number], *tables[number], own).Run()).as_of = now;
  }
  return copies;
}

}  // namespace kyanite::source
