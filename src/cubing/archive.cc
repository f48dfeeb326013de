#include "cubing/archive.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "cubing/read/row_digests.h"
#include "cubing/segment_builder.h"

namespace kyanite::cubing {
namespace {

using Stack = std::span<const catalog::SegmentPointer>;

std::vector<FileStamp> FilesOf(Stack stack) {
  std::set<FileStamp> files;
  for (const catalog::SegmentPointer& level : stack) {
    files.insert(level->fact_files.begin(), level->fact_files.end());
  }
  return {files.begin(), files.end()};
}

/// Under `on_change: keep` any range may be irreplaceable by the next build.
bool NeedsDigests(const model::ModelDefinition& model, Stack stack) {
  return IsIrreplaceable(stack) ||
         std::ranges::find(model.joins, model::OnChange::kKeep, &model::JoinDefinition::on_change) != model.joins.end();
}

std::vector<FileStamp> LostFiles(Stack stack, std::span<const FileStamp> present) {
  std::vector<FileStamp> lost = FilesOf(stack);
  std::erase_if(lost, [present](const FileStamp& file) { return Contains(present, file); });
  return lost;
}

catalog::RowsDigest DigestIn(std::span<const catalog::DigestedFile> digests, const FileStamp& file,
                             model::DayRange range) {
  catalog::RowsDigest total;
  for (const catalog::DigestedFile& own : std::ranges::equal_range(digests, file, {}, &catalog::DigestedFile::stamp)) {
    for (const auto& [period, digest] : own.periods) {
      if (own.stamp == file && range.Contains(period)) {
        total.Add(digest);
      }
    }
  }
  return total;
}

void AddDigests(std::vector<catalog::DigestedFile>& digests, const catalog::DigestedFile& added,
                model::DayRange range) {
  const auto alike = std::ranges::equal_range(digests, added.stamp, {}, &catalog::DigestedFile::stamp);
  auto own = std::ranges::find(alike, added.stamp, &catalog::DigestedFile::stamp);
  own = own != alike.end() ? own : digests.insert(own, {added.stamp});
  for (const auto& [period, digest] : added.periods) {
    if (range.Contains(period)) {
      own->periods[period] = digest;
    }
  }
}

/// As RowQuestion has them. A computed column of the table may read any other.
std::vector<std::string> HashedColumns(const model::CubeSchema& schema, const model::Table& table) {
  std::set<std::string> read;
  bool reads_all = false;
  model::ForEachExpression(schema, [&](const Expression& expression) {
    for (const StarColumn& column : expression.columns) {
      if (const model::TableColumn* own = column.table == 0 ? table.FindColumn(column.name) : nullptr) {
        read.insert(own->name);
        reads_all |= !own->sql.empty();
      }
    }
  });
  std::vector<std::string> names;
  for (const bool is_read : {true, false}) {
    for (const model::TableColumn& column : table.columns) {
      if (column.sql.empty() && (reads_all || read.contains(column.name)) == is_read) {
        names.push_back(column.name);
      }
    }
    names.insert(names.end(), is_read ? 1 : 0, "");
  }
  return names;
}

/// Whether the low half of the ledger's hashes has each of the model's columns.
bool CoversModel(const catalog::Ledger& ledger, const std::vector<std::string>& hashed) {
  const auto modelled = [](const std::vector<std::string>& names) {
    return std::set(names.begin(), std::ranges::find(names, ""));
  };
  return std::ranges::includes(modelled(ledger.digested_columns), modelled(hashed));
}

/// Matches the newcomers with rows in one range to the files that it has lost.
class Recogniser {
 public:
  Recogniser(std::span<catalog::SegmentPointer> stack, catalog::Ledger& ledger, const RowScan& scan,
             const model::Table& facts)
      : layers_(stack),
        range_(stack.front()->range),
        ledger_(ledger),
        scan_(scan),
        covers_model_(CoversModel(ledger, HashedColumns(stack.front()->schema, facts))),
        lost_(LostFiles(stack, facts.files)) {
    for (const catalog::DigestedFile& file : scan.files) {
      if (!catalog::IsFedBy(stack, file.stamp) && New(file.stamp).rows != 0) {
        newcomers_.push_back(file.stamp);
      }
    }
  }

  /// Returns the conflict, if there is one.
  std::optional<std::string> Run() {
    for (const bool by_path : {true, false}) {
      for (const FileStamp& old : std::vector(lost_)) {
        const auto same = std::ranges::find_if(
            newcomers_, [&](const FileStamp& file) { return (file.path == old.path) == by_path && IsSame(old, file); });
        if (same != newcomers_.end()) {
          Replace({old}, {*same});
        }
      }
    }
    // What is left may have been compacted, or changed.
    std::vector<FileStamp> olds;
    std::set<FileStamp> news;
    for (const FileStamp& old : lost_) {
      if (const std::vector<FileStamp> heirs = HeirsOf(old); !heirs.empty()) {
        olds.push_back(old);
        news.insert(heirs.begin(), heirs.end());
      }
    }
    if (olds.empty() ||
        (layers_.size() == 1 && (TryReplacing(olds, {news.begin(), news.end()}) || TryReplacing(olds, newcomers_)))) {
      return std::nullopt;
    }
    const std::string& path = news.begin()->path;
    const bool is_digested = Old(olds.front()).rows != 0;
    return fmt::format(
        "{} has rows for the frozen segment {} that {} those that {} gave it{}. Put the earlier file back with its old "
        "time; or, to take the rows as they are now, put back the range's other archived files and run "
        "`kyanite thaw --allow-data-loss` on it",
        path, range_.Label(), is_digested ? "overlap with" : "may be",
        FindPath(olds, path) != nullptr ? "it" : olds.front().path,
        is_digested ? ", and are not the same" : ", of which no digest was taken");
  }

 private:
  [[nodiscard]] catalog::RowsDigest Old(const FileStamp& file) const { return DigestIn(ledger_.digests, file, range_); }
  [[nodiscard]] catalog::RowsDigest New(const FileStamp& file) const { return DigestIn(scan_.files, file, range_); }

  [[nodiscard]] bool IsSameToModel(const FileStamp& old, const FileStamp& file) const {
    const catalog::RowsDigest before = Old(old);
    const catalog::RowsDigest now = New(file);
    return before.rows == now.rows && static_cast<uint32_t>(before.sum - now.sum) == 0;
  }

  /// Under another name, rows that differ only in columns which the model does not read may as well be late ones.
  [[nodiscard]] bool IsSame(const FileStamp& old, const FileStamp& file) const {
    if (Old(old).rows == 0) {
      return layers_.front()->frozen && old.LooksLike(file);
    }
    return IsSameToModel(old, file) && (Old(old).sum == New(file).sum || (covers_model_ && old.path == file.path));
  }

  /// The newcomers that have the file's path, or that seem to have some of its rows.
  [[nodiscard]] std::vector<FileStamp> HeirsOf(const FileStamp& old) const {
    const catalog::RowsDigest before = Old(old);
    const std::set<uint64_t> sample(before.sample.begin(), before.sample.end());
    std::set<uint64_t> found;
    std::vector<FileStamp> heirs;
    uint64_t rows = 0;
    for (const FileStamp& file : newcomers_) {
      rows += New(file).rows;
      const auto has = [&](uint64_t hash) { return scan_.Has(file, hash); };
      std::ranges::copy_if(sample, std::inserter(found, found.end()), has);
      if (std::ranges::any_of(sample, has) || (before.rows == 0 && MayBeUndigested(old, file))) {
        heirs.push_back(file);
      }
    }
    // Where rows repeat within a file, late ones repeat them too.
    const bool is_evidence = sample.size() == before.sample.size()
                                 ? found.size() >= 2 || 2 * found.size() >= sample.size()
                                 : found == sample && 10 * rows >= 9 * before.rows;
    if (!is_evidence) {
      heirs.clear();
    }
    std::ranges::copy_if(newcomers_, std::back_inserter(heirs),
                         [&](const FileStamp& file) { return file.path == old.path || IsSameToModel(old, file); });
    return heirs;
  }

  /// For a file that was gone before its digest could be taken.
  [[nodiscard]] bool MayBeUndigested(const FileStamp& old, const FileStamp& file) const {
    const auto name = [](const FileStamp& stamp) { return stamp.path.substr(stamp.path.rfind('/') + 1); };
    return name(file).starts_with(name(old)) || New(file).rows == layers_.front()->fact_rows;
  }

  bool TryReplacing(const std::vector<FileStamp>& olds, const std::vector<FileStamp>& news) {
    catalog::RowsDigest before;
    catalog::RowsDigest now;
    std::ranges::for_each(olds, [&](const FileStamp& file) { before.Add(Old(file)); });
    std::ranges::for_each(news, [&](const FileStamp& file) { now.Add(New(file)); });
    const bool is_same = before.rows == now.rows && before.sum == now.sum;
    if (is_same) {
      Replace(olds, news);
    }
    return is_same;
  }

  /// By value, since they may be its own lists.
  void Replace(std::vector<FileStamp> olds, std::vector<FileStamp> news) {
    const auto is_old = [&olds](const FileStamp& file) { return Contains(olds, file); };
    for (catalog::SegmentPointer& level : layers_) {
      auto edited = std::make_shared<catalog::Segment>(*level);
      if (std::erase_if(edited->fact_files, is_old) != 0) {
        edited->fact_files.insert(edited->fact_files.end(), news.begin(), news.end());
        std::sort(edited->fact_files.begin(), edited->fact_files.end());
        level = std::move(edited);
      }
    }
    for (const FileStamp& file : news) {
      AddDigests(ledger_.digests, *std::ranges::lower_bound(scan_.files, file, {}, &catalog::DigestedFile::stamp),
                 range_);
    }
    std::erase_if(lost_, is_old);
    std::erase_if(newcomers_, [&news](const FileStamp& file) { return Contains(news, file); });
  }

  std::span<catalog::SegmentPointer> layers_;
  model::DayRange range_;
  catalog::Ledger& ledger_;
  const RowScan& scan_;
  bool covers_model_;
  std::vector<FileStamp> lost_;
  std::vector<FileStamp> newcomers_;
};

struct FileDigest {
  FileStamp file;
  catalog::RowsDigest rows;
};
using Digests = std::vector<FileDigest>;

std::set<uint64_t> SamplesOf(const Digests& files) {
  std::set<uint64_t> hashes;
  std::ranges::for_each(files,
                        [&](const FileDigest& one) { hashes.insert(one.rows.sample.begin(), one.rows.sample.end()); });
  return hashes;
}

/// Those of the files that seem to have a row of the others.
Digests Sharing(Digests files, const Digests& others) {
  const std::set<uint64_t> theirs = SamplesOf(others);
  std::erase_if(files, [&theirs](const FileDigest& one) {
    return std::ranges::none_of(one.rows.sample, [&theirs](uint64_t hash) { return theirs.contains(hash); });
  });
  return files;
}

/// Whether they have the same rows, and too many for a coincidence.
bool HaveSameRows(const Digests& left, const Digests& right) {
  constexpr uint64_t kLeastRows = 3;
  catalog::RowsDigest one;
  catalog::RowsDigest other;
  std::ranges::for_each(left, [&one](const FileDigest& file) { one.Add(file.rows); });
  std::ranges::for_each(right, [&other](const FileDigest& file) { other.Add(file.rows); });
  return one.rows != 0 && one.rows == other.rows && one.sum == other.sum &&
         (one.rows >= kLeastRows || left.front().file.size == right.front().file.size);
}

/// One of the files whose rows the others all seem to have, and one of those others.
std::optional<std::pair<FileStamp, FileStamp>> FindRepeat(const Digests& files, const Digests& others) {
  constexpr size_t kLeastSampled = 8;  // Where rows repeat within a file, those of other files repeat them too.
  for (const FileDigest& one : files) {
    const Digests sharing = Sharing(others, {one});
    const std::set<uint64_t> own = SamplesOf({one});
    if ((own.size() >= kLeastSampled && std::ranges::includes(SamplesOf(sharing), own)) ||
        HaveSameRows({one}, sharing) ||
        std::ranges::any_of(sharing, [&one](const FileDigest& other) { return HaveSameRows({one}, {other}); })) {
      return std::pair(one.file, sharing.front().file);
    }
  }
  return std::nullopt;
}

/// A copy, or a compacted file, is late rows while its originals are still there. Once they are gone it is more likely
/// their successor, and the segment has their rows twice.
std::optional<std::string> FindRowsCountedTwice(Stack stack, const catalog::Ledger& ledger,
                                                std::span<const FileStamp> present) {
  Digests lost;
  Digests kept;
  for (const FileStamp& file : FilesOf(stack)) {
    if (catalog::RowsDigest digest = DigestIn(ledger.digests, file, stack.front()->range); digest.rows != 0) {
      (Contains(present, file) ? kept : lost).push_back({file, std::move(digest)});
    }
  }
  lost = Sharing(std::move(lost), kept);
  kept = Sharing(std::move(kept), lost);
  std::optional<std::pair<FileStamp, FileStamp>> files = FindRepeat(lost, kept);
  if (const auto reversed = files ? std::nullopt : FindRepeat(kept, lost)) {
    files.emplace(reversed->second, reversed->first);
  }
  if (!files) {
    return std::nullopt;
  }
  return fmt::format(
      "The frozen segment {0} has counted the same rows from {1} and from {2}, and the first is now gone. If the "
      "second "
      "has replaced it, put back the range's other archived files and run `kyanite thaw --allow-data-loss` on it. If "
      "both are to count, archive both or neither",
      stack.front()->range.Label(), files->first.path, files->second.path);
}

}  // namespace

bool IsIrreplaceable(Stack stack) {
  return std::ranges::any_of(stack, [](const catalog::SegmentPointer& level) {
    return level->frozen || std::ranges::any_of(level->lookups, [](const catalog::LookupVersion& lookup) {
             return lookup.files.empty();
           });
  });
}

bool HasLostFiles(const catalog::ProjectModel& model, std::span<const FileStamp> files) {
  return std::ranges::any_of(catalog::ByRange(model.segments), [&](Stack stack) {
    return NeedsDigests(model.definition, stack) && !LostFiles(stack, files).empty();
  });
}

std::map<model::Day, std::string> RecogniseFiles(catalog::ProjectModel& model, const ArchiveReader& reader) {
  const std::vector<FileStamp>& present = reader.facts.files;
  std::vector<Stack> bereft;
  RowQuestion question{.columns = model.ledger->digested_columns};
  for (const Stack stack : catalog::ByRange(model.segments)) {
    const std::vector<FileStamp> lost =
        NeedsDigests(model.definition, stack) ? LostFiles(stack, present) : std::vector<FileStamp>();
    for (const FileStamp& file : lost) {
      if (const catalog::RowsDigest digest = DigestIn(model.ledger->digests, file, stack.front()->range);
          digest.rows != 0) {
        question.sought.insert(digest.sample.begin(), digest.sample.end());
      }
    }
    if (!lost.empty()) {
      bereft.push_back(stack);
    }
  }
  question.is_wanted = [&bereft](const FileStamp& file, model::Day period) {
    return std::ranges::any_of(
        bereft, [&](Stack stack) { return stack.front()->range.Contains(period) && !catalog::IsFedBy(stack, file); });
  };
  for (const FileStamp& file : bereft.empty() ? std::span<const FileStamp>() : present) {
    const catalog::FilePeriods* file_periods = model.ledger->Find(file);
    const auto is_wanted = [&](model::Day period) { return question.is_wanted(file, period); };
    if (reader.star.partition ? file_periods == nullptr || std::ranges::any_of(file_periods->periods, is_wanted)
                              : is_wanted(model::DayRange().first)) {
      question.files.push_back(file);
    }
  }
  if (reader.star.partition) {  // Most new files have no such rows, which one column shows.
    const RowScan dated =
        DigestRows({.files = std::exchange(question.files, {}), .is_wanted = question.is_wanted}, reader);
    std::ranges::transform(dated.files, std::back_inserter(question.files), &catalog::DigestedFile::stamp);
  }
  const RowScan scan = DigestRows(question, reader);
  std::map<model::Day, std::string> conflicts;
  const auto ledger = scan.files.empty() ? nullptr : std::make_shared<catalog::Ledger>(*model.ledger);
  model.ledger = ledger ? ledger : model.ledger;
  for (const Stack stack : bereft) {
    const std::span<catalog::SegmentPointer> own =
        std::span(model.segments).subspan(stack.data() - model.segments.data(), stack.size());
    std::optional<std::string> conflict = ledger ? Recogniser(own, *ledger, scan, reader.facts).Run() : std::nullopt;
    if (!own.front()->frozen) {
      continue;
    }
    conflict = conflict ? conflict : FindRowsCountedTwice(own, *model.ledger, present);
    if (conflict) {
      conflicts[own.front()->range.first] = *std::move(conflict);
    }
  }
  return conflicts;
}

bool DigestFiles(const catalog::ProjectModel& model, catalog::Ledger& ledger, const ArchiveReader& reader) {
  const std::span<const catalog::SegmentPointer> segments = model.segments;
  if (segments.empty()) {
    return false;
  }
  const auto is_needed = [&](const FileStamp& file, model::Day period) {
    const Stack stack = catalog::StackAt(segments, period);
    return NeedsDigests(model.definition, stack) && catalog::IsFedBy(stack, file);
  };
  RowQuestion question{.columns = HashedColumns(segments.front()->schema, reader.facts), .is_wanted = is_needed};
  // The digest of an archived file cannot be taken again with more columns.
  const auto is_archived = [&reader](const catalog::DigestedFile& file) {
    return !Contains(reader.facts.files, file.stamp);
  };
  const bool has_columns = CoversModel(ledger, question.columns) || std::ranges::any_of(ledger.digests, is_archived);
  size_t changes = 0;
  for (catalog::DigestedFile& file : ledger.digests) {
    changes += std::erase_if(file.periods,
                             [&](const auto& entry) { return !has_columns || !is_needed(file.stamp, entry.first); });
  }
  std::erase_if(ledger.digests, [](const catalog::DigestedFile& file) { return file.periods.empty(); });
  question.columns = ledger.digests.empty() ? question.columns : ledger.digested_columns;
  std::set<FileStamp> lacking;
  for (const Stack stack : catalog::ByRange(segments)) {
    for (const FileStamp& file : NeedsDigests(model.definition, stack) ? FilesOf(stack) : std::vector<FileStamp>()) {
      if (Contains(reader.facts.files, file) && DigestIn(ledger.digests, file, stack.front()->range).rows == 0) {
        lacking.insert(file);
      }
    }
  }
  question.files.assign(lacking.begin(), lacking.end());
  for (const catalog::DigestedFile& file : DigestRows(question, reader).files) {
    AddDigests(ledger.digests, file, model::DayRange());
    ledger.digested_columns = question.columns;
    ++changes;
  }
  RefuseChanges(question.files);
  return changes != 0;
}

}  // namespace kyanite::cubing
