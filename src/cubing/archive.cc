#include "cubing/archive.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "cubing/read/row_digests.h"
#include "source/source.h"

namespace kyanite::cubing {
namespace {

using Stack = std::span<const catalog::SegmentPointer>;

std::vector<Piece> FactFilesOf(Stack stack) {
  std::set<Piece> files;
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

std::vector<Piece> LostFiles(Stack stack, std::span<const Piece> present) {
  std::vector<Piece> lost = FactFilesOf(stack);
  std::erase_if(lost, [present](const Piece& file) { return Contains(present, file); });
  return lost;
}

catalog::RowsDigest DigestIn(std::span<const catalog::DigestedFile> digests, const Piece& file, model::DayRange range) {
  catalog::RowsDigest total;
  for (const catalog::DigestedFile& own : std::ranges::equal_range(digests, file, {}, &catalog::DigestedFile::piece)) {
    for (const auto& [period, digest] : own.periods) {
      if (own.piece == file && range.Contains(period)) {
        total.Add(digest);
      }
    }
  }
  return total;
}

void AddDigests(std::vector<catalog::DigestedFile>& digests, const catalog::DigestedFile& added,
                model::DayRange range) {
  const auto alike = std::ranges::equal_range(digests, added.piece, {}, &catalog::DigestedFile::piece);
  auto own = std::ranges::find(alike, added.piece, &catalog::DigestedFile::piece);
  own = own != alike.end() ? own : digests.insert(own, {added.piece});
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
        covers_model_(CoversModel(ledger, HashedColumns(stack.front()->schema(), facts))),
        lost_(LostFiles(stack, facts.files)) {
    for (const catalog::DigestedFile& file : scan.files) {
      if (!catalog::IsFedBy(stack, file.piece) && New(file.piece).rows != 0) {
        newcomers_.push_back(file.piece);
      }
    }
  }

  /// Returns the conflict, if there is one.
  std::optional<std::string> Run() {
    for (const bool by_path : {true, false}) {
      for (const Piece& old : std::vector(lost_)) {
        const auto same = std::ranges::find_if(
            newcomers_, [&](const Piece& file) { return (file.path == old.path) == by_path && IsSame(old, file); });
        if (same != newcomers_.end()) {
          Replace({old}, {*same});
        }
      }
    }
    // What is left may have been compacted, or changed.
    std::vector<Piece> olds;
    std::set<Piece> news;
    for (const Piece& old : lost_) {
      if (const std::vector<Piece> heirs = HeirsOf(old); !heirs.empty()) {
        olds.push_back(old);
        news.insert(heirs.begin(), heirs.end());
      }
    }
    if (olds.empty() || (HasOneVersionOfLookups() &&
                         (TryReplacing(olds, {news.begin(), news.end()}) || TryReplacing(olds, newcomers_)))) {
      return std::nullopt;
    }
    const std::string_view path = FileOf(news.begin()->path);
    const bool is_digested = Old(olds.front()).rows != 0;
    return fmt::format(
        "{} has rows for the frozen segment {} that {} those that {} gave it{}. Put the earlier file back with its old "
        "time; or, to take the rows as they are now, put back the range's other archived files and run "
        "`kyanite thaw --allow-data-loss` on it",
        path, range_.Label(), is_digested ? "overlap with" : "may be",
        FindPath(olds, path) != nullptr ? "it" : FileOf(olds.front().path),
        is_digested ? ", and are not the same" : ", of which no digest was taken");
  }

 private:
  /// Otherwise it matters which level has which rows.
  [[nodiscard]] bool HasOneVersionOfLookups() const {
    return std::ranges::all_of(layers_, [this](const catalog::SegmentPointer& level) {
      return level == layers_.front() || level->lookups->Agree(*layers_.front()->lookups);
    });
  }

  [[nodiscard]] catalog::RowsDigest Old(const Piece& file) const { return DigestIn(ledger_.digests, file, range_); }
  [[nodiscard]] catalog::RowsDigest New(const Piece& file) const { return DigestIn(scan_.files, file, range_); }

  [[nodiscard]] bool IsSameToModel(const Piece& old, const Piece& file) const {
    const catalog::RowsDigest before = Old(old);
    const catalog::RowsDigest now = New(file);
    return before.rows == now.rows && static_cast<uint32_t>(before.sum - now.sum) == 0;
  }

  /// Under another name, rows that differ only in columns which the model does not read may as well be late ones.
  [[nodiscard]] bool IsSame(const Piece& old, const Piece& file) const {
    if (Old(old).rows == 0) {
      return layers_.front()->frozen && old.LooksLike(file);
    }
    return IsSameToModel(old, file) && (Old(old).sum == New(file).sum || (covers_model_ && old.path == file.path));
  }

  /// The newcomers that have the file's path, or that seem to have some of its rows.
  [[nodiscard]] std::vector<Piece> HeirsOf(const Piece& old) const {
    const catalog::RowsDigest before = Old(old);
    const std::set<uint64_t> sample(before.sample.begin(), before.sample.end());
    std::set<uint64_t> found;
    std::vector<Piece> heirs;
    uint64_t rows = 0;
    for (const Piece& file : newcomers_) {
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
    std::ranges::copy_if(newcomers_, std::back_inserter(heirs), [&](const Piece& file) {
      return FileOf(file.path) == FileOf(old.path) || IsSameToModel(old, file);
    });
    return heirs;
  }

  /// For a file that was gone before its digest could be taken.
  [[nodiscard]] bool MayBeUndigested(const Piece& old, const Piece& file) const {
    const auto name = [](const Piece& stamp) { return stamp.path.substr(stamp.path.rfind('/') + 1); };
    return name(file).starts_with(name(old)) || New(file).rows == layers_.front()->fact_rows;
  }

  bool TryReplacing(const std::vector<Piece>& olds, const std::vector<Piece>& news) {
    catalog::RowsDigest before;
    catalog::RowsDigest now;
    std::ranges::for_each(olds, [&](const Piece& file) { before.Add(Old(file)); });
    std::ranges::for_each(news, [&](const Piece& file) { now.Add(New(file)); });
    const bool is_same = before.rows == now.rows && before.sum == now.sum;
    if (is_same) {
      Replace(olds, news);
    }
    return is_same;
  }

  /// By value, since they may be its own lists.
  void Replace(std::vector<Piece> olds, std::vector<Piece> news) {
    const auto is_old = [&olds](const Piece& file) { return Contains(olds, file); };
    for (catalog::SegmentPointer& level : layers_) {
      auto edited = std::make_shared<catalog::Segment>(*level);
      if (std::erase_if(edited->fact_files, is_old) != 0) {
        edited->fact_files.insert(edited->fact_files.end(), news.begin(), news.end());
        std::ranges::sort(edited->fact_files);
        level = std::move(edited);
      }
    }
    for (const Piece& file : news) {
      AddDigests(ledger_.digests, *std::ranges::lower_bound(scan_.files, file, {}, &catalog::DigestedFile::piece),
                 range_);
    }
    std::erase_if(lost_, is_old);
    std::erase_if(newcomers_, [&news](const Piece& file) { return Contains(news, file); });
  }

  std::span<catalog::SegmentPointer> layers_;
  model::DayRange range_;
  catalog::Ledger& ledger_;
  const RowScan& scan_;
  bool covers_model_;
  std::vector<Piece> lost_;
  std::vector<Piece> newcomers_;
};

struct FileDigest {
  Piece file;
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
std::optional<std::pair<Piece, Piece>> FindRepeat(const Digests& files, const Digests& others) {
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
                                                std::span<const Piece> present) {
  Digests lost;
  Digests kept;
  for (const Piece& file : FactFilesOf(stack)) {
    if (catalog::RowsDigest digest = DigestIn(ledger.digests, file, stack.front()->range); digest.rows != 0) {
      (Contains(present, file) ? kept : lost).push_back({file, std::move(digest)});
    }
  }
  lost = Sharing(std::move(lost), kept);
  kept = Sharing(std::move(kept), lost);
  std::optional<std::pair<Piece, Piece>> files = FindRepeat(lost, kept);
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
    return level->frozen || std::ranges::any_of(level->lookups->versions, [](const catalog::LookupVersion& lookup) {
             return lookup.files.empty();
           });
  });
}

bool HasLostFiles(const catalog::ProjectModel& model, std::span<const Piece> files) {
  return std::ranges::any_of(catalog::ByRange(model.segments), [&](Stack stack) {
    return NeedsDigests(model.definition, stack) && !LostFiles(stack, files).empty();
  });
}

std::map<model::Day, std::string> RecogniseFiles(catalog::ProjectModel& model, const ArchiveReader& reader) {
  const std::vector<Piece>& present = reader.facts.files;
  std::vector<Stack> bereft;
  RowQuestion question{.columns = model.ledger->digested_columns};
  for (const Stack stack : catalog::ByRange(model.segments)) {
    const std::vector<Piece> lost =
        NeedsDigests(model.definition, stack) ? LostFiles(stack, present) : std::vector<Piece>();
    for (const Piece& file : lost) {
      if (const catalog::RowsDigest digest = DigestIn(model.ledger->digests, file, stack.front()->range);
          digest.rows != 0) {
        question.sought.insert(digest.sample.begin(), digest.sample.end());
      }
    }
    if (!lost.empty()) {
      bereft.push_back(stack);
    }
  }
  question.is_wanted = [&bereft](const Piece& file, model::Day period) {
    return std::ranges::any_of(
        bereft, [&](Stack stack) { return stack.front()->range.Contains(period) && !catalog::IsFedBy(stack, file); });
  };
  for (const Piece& file : bereft.empty() ? std::span<const Piece>() : present) {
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
    std::ranges::transform(dated.files, std::back_inserter(question.files), &catalog::DigestedFile::piece);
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
  const auto is_needed = [&](const Piece& file, model::Day period) {
    const Stack stack = catalog::StackAt(segments, period);
    return NeedsDigests(model.definition, stack) && catalog::IsFedBy(stack, file);
  };
  RowQuestion question{.columns = HashedColumns(segments.front()->schema(), reader.facts), .is_wanted = is_needed};
  // The digest of an archived file cannot be taken again with more columns.
  const auto is_archived = [&reader](const catalog::DigestedFile& file) {
    return !Contains(reader.facts.files, file.piece);
  };
  const bool has_columns = CoversModel(ledger, question.columns) || std::ranges::any_of(ledger.digests, is_archived);
  size_t changes = 0;
  for (catalog::DigestedFile& file : ledger.digests) {
    changes += std::erase_if(file.periods,
                             [&](const auto& entry) { return !has_columns || !is_needed(file.piece, entry.first); });
  }
  std::erase_if(ledger.digests, [](const catalog::DigestedFile& file) { return file.periods.empty(); });
  question.columns = ledger.digests.empty() ? question.columns : ledger.digested_columns;
  std::set<Piece> lacking;
  for (const Stack stack : catalog::ByRange(segments)) {
    for (const Piece& file : NeedsDigests(model.definition, stack) ? FactFilesOf(stack) : std::vector<Piece>()) {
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
  source::RefuseChanges(reader.facts.FilesBehind(question.files));
  return changes != 0;
}

}  // namespace kyanite::cubing
