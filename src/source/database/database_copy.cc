#include "source/database/database_copy.h"

#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "source/database/period_spool.h"
#include "source/database/rows.h"
#include "storage/files.h"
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
  if (definition.changed_at && !(table.changed_at = PositionOf(table, definition, definition.changed_at->text))) {
    throw model::ErrorAt(definition.changed_at->place, ErrorCode::kInvalidDefinition, "{} has no column '{}'.",
                         definition.table->text, definition.changed_at->text);
  }
  if (const std::optional<size_t> position =
          task.split ? PositionOf(table, definition, task.split->column) : std::nullopt) {
    const TypeKind kind = table.columns[*position].type.kind;
    if (kind == TypeKind::kDate || kind == TypeKind::kTimestamp || kind == TypeKind::kInstant ||
        (kind == TypeKind::kSigned && !task.split->format.empty())) {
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
      : task_(task), table_(table), context_(context), tallies_(Count()), copy_(Outline(connection, task, table)) {}

  catalog::TableCopy Run() && {
    FindChanges();
    if (wanted_.empty()) {
      return std::move(copy_);
    }
    PeriodSpool spool(context_.scratch, wanted_.size(), context_.pool.threads(), context_.memory);
    Read(spool);
    Write(spool);
    return std::move(copy_);
  }

 private:
  struct Period {
    std::string label;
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

  std::map<Grain, Tally> Count() {
    Report("looking for changes in", 0);
    return table_.Count(context_.pool);
  }

  [[nodiscard]] std::string LabelOf(Grain grain) const {
    if (!table_.split_column) {
      return model::DayRange().Label();
    }
    const bool is_spelled = table_.columns[*table_.split_column].type.kind == TypeKind::kSigned;
    const int64_t day =
        is_spelled ? model::ParseDay(std::to_string(grain), task_.split->format).value_or(model::kUndated) : grain;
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

  void FindChanges() {
    std::string basis = fmt::format("{} {} {} {}", copy_.origin, table_.epoch, table_.time_zone,
                                    table_.split_column.value_or(SIZE_MAX));
    for (const DatabaseColumn& column : table_.columns) {
      basis += fmt::format(" {} {} {}", QuoteName(column.name), column.own_type,
                           column.has_open_scale ? "" : column.type.name);
    }
    std::map<std::string, std::vector<Grain>> periods;
    std::ranges::for_each(std::views::keys(tallies_), [&](Grain grain) { periods[LabelOf(grain)].push_back(grain); });
    for (const catalog::CopiedFile& file :
         task_.before != nullptr ? task_.before->files : std::span<const catalog::CopiedFile>()) {
      old_files_[file.period].push_back(file);
    }
    for (const auto& [label, grains] : periods) {
      Period period{label};
      std::string text = basis;
      for (const Grain grain : grains) {
        text += fmt::format(" {} {} {}", grain, tallies_.at(grain).rows, tallies_.at(grain).sum);
        period.rows += tallies_.at(grain).rows;
      }
      const std::string& fingerprint = copy_.fingerprints[label] = StableDigest(text);
      if (const std::vector<catalog::CopiedFile> old = OldFiles(label);
          !old.empty() && !context_.reads_all && task_.before->fingerprints.at(label) == fingerprint) {
        copy_.files.insert(copy_.files.end(), old.begin(), old.end());
        continue;
      }
      std::ranges::for_each(grains, [this](Grain grain) { period_of_[grain] = wanted_.size(); });
      wanted_.push_back(std::move(period));
    }
  }

  /// None if it is as quick to read all.
  [[nodiscard]] GrainRanges WantedRanges() const {
    constexpr size_t kMostRanges = 200;
    GrainRanges ranges;
    bool continues = false;
    uint64_t unwanted = 0;
    for (const auto& [grain, tally] : tallies_) {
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

  void Read(PeriodSpool& spool) {
    constexpr uint64_t kReportEvery = 1 << 15;
    struct alignas(64) Counter {
      uint64_t rows = 0;
    };
    std::vector<Counter> counters(context_.pool.threads());
    std::atomic<uint64_t> done = 0;
    const auto total = static_cast<double>(CountWanted());
    Report("copying", 0);
    table_.Read(WantedRanges(), context_.pool, [&](size_t worker, Grain grain, std::string_view row) {
      if (const auto period = period_of_.find(grain); period != period_of_.end()) {
        spool.Add(worker, period->second, row, StableHash(row));
      }
      if (++counters[worker].rows % kReportEvery == 0) {
        Report("copying", std::min((done += kReportEvery) / total, 1.0));
      }
    });
  }

  /// The versions of a period's files add up to the same for the same rows, however those are shared out.
  [[nodiscard]] uint64_t VersionOf(std::span<const PeriodSpool::Chunk> chunks) const {
    std::string columns;
    std::ranges::for_each(copy_.columns,
                          [&](const auto& column) { columns += QuoteName(column.name) + column.type.name; });
    const uint64_t salt = StableHash(columns);
    uint64_t version = 0;
    std::ranges::for_each(chunks, [&](const PeriodSpool::Chunk& chunk) { version += chunk.sum + (chunk.rows * salt); });
    return version;
  }

  std::vector<Share> ShareOut(std::vector<std::vector<PeriodSpool::Chunk>> periods) {
    constexpr uint64_t kFileBytes = 256 << 20;  // Before they are compressed.
    std::vector<Share> shares;
    for (size_t number = 0; number < periods.size(); ++number) {
      uint64_t rows = 0;
      std::ranges::for_each(periods[number], [&rows](const PeriodSpool::Chunk& chunk) { rows += chunk.rows; });
      if (rows != wanted_[number].rows) {  // Its storage engine keeps no snapshots, or it is a view on the clock.
        throw UserError(ErrorCode::kConflict, "{} changed while it was copied. Build again.",
                        task_.definition.table->text);
      }
      const std::vector<catalog::CopiedFile> old = OldFiles(wanted_[number].label);
      uint64_t version = 0;
      std::ranges::for_each(old, [&version](const catalog::CopiedFile& file) { version += file.version; });
      if (!old.empty() && !context_.reads_all && version == VersionOf(periods[number])) {
        copy_.files.insert(copy_.files.end(), old.begin(), old.end());
        continue;
      }
      for (PeriodSpool::Chunk& chunk : periods[number]) {
        if (shares.empty() || shares.back().period != number || shares.back().bytes >= kFileBytes) {
          shares.push_back({number});
        }
        shares.back().bytes += chunk.size;
        shares.back().chunks.push_back(std::move(chunk));
      }
    }
    return shares;
  }

  catalog::CopiedFile WriteFile(Share& share, const PeriodSpool& spool) const {
    constexpr uint64_t kMostHeldBytes = 32 << 20;
    CopyWriter writer(context_.folder.root(), context_.folder.NewPath(), copy_.columns);
    std::deque<std::string> held;  // The text of the rows that are not yet written.
    uint64_t bytes = 0;
    for (PeriodSpool::Chunk& chunk : share.chunks) {
      ReadRows(held.emplace_back(spool.Load(chunk)), writer.rows());
      (bytes += chunk.size) >= kMostHeldBytes ? writer.Flush() : writer.FlushIfFull();
      if (writer.rows().front().empty()) {
        held.clear();
        bytes = 0;
      }
    }
    catalog::CopiedFile file = writer.Finish();
    storage::BeginSync(context_.folder.root() / file.path);
    file.version = VersionOf(share.chunks);
    file.period = wanted_[share.period].label;
    return file;
  }

  void Write(PeriodSpool& spool) {
    std::vector<Share> shares = ShareOut(spool.Finish());
    const size_t kept = copy_.files.size();
    copy_.files.resize(kept + shares.size());
    context_.pool.ParallelFor(shares.size(), [&](size_t number, size_t /*worker*/) {
      Report("storing", static_cast<double>(number) / shares.size());
      copy_.files[kept + number] = WriteFile(shares[number], spool);
    });
    std::ranges::stable_sort(copy_.files, {}, &catalog::CopiedFile::period);
  }

  const CopyTask& task_;
  DatabaseTable& table_;
  const CopyContext& context_;
  std::map<Grain, Tally> tallies_;
  catalog::TableCopy copy_;
  storage::DamageCheck damage_{context_.folder.root()};
  std::map<std::string, std::vector<catalog::CopiedFile>> old_files_;  // By period.
  std::vector<Period> wanted_;
  std::unordered_map<Grain, size_t> period_of_;  // In `wanted_`.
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
