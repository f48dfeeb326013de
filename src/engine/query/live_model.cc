#include "engine/query/live_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include "base/activity.h"
#include "base/text.h"
#include "cubing/archive.h"
#include "cubing/dropped_rows.h"
#include "cubing/read/lookup_change.h"
#include "engine/home.h"
#include "engine/query/pending_rows.h"

namespace kyanite::engine {
namespace {

bool FiltersByLookup(const model::Star& star) {
  return star.filter && !star.filter->tables.empty() && star.filter->tables.back() != 0;
}

/// By join: whether its lookup bears on a query with these joins.
std::vector<bool> SeenJoins(const model::Star& star, std::span<const route::JoinUse> joins) {
  std::vector<bool> is_seen(star.joins.size(), FiltersByLookup(star));
  for (size_t join = joins.size(); join-- > 0;) {
    is_seen[join] = is_seen[join] || joins[join] != route::JoinUse::kOmitted;
    for (const model::JoinKey& key : is_seen[join] ? star.joins[join].AllKeys() : std::vector<model::JoinKey>()) {
      for (const uint32_t table : key.foreign.tables) {
        is_seen[table == 0 ? join : table - 1] = true;
      }
    }
  }
  return is_seen;
}

cubing::StarSource SourceOf(const model::Star& star, std::span<const TableStatePointer> tables) {
  cubing::StarSource source{star, {}};
  std::ranges::transform(tables, std::back_inserter(source.tables),
                         [](const TableStatePointer& one) { return one->table.get(); });
  return source;
}

/// Finds out which changes of lookups a segment's answers do not depend on.
class LookupJudge {
 public:
  LookupJudge(Home& home, const sql::ServedModel& model, std::span<const TableStatePointer> tables,
              const std::vector<bool>& is_seen)
      : home_(home), model_(model), tables_(tables), is_seen_(is_seen) {}

  bool IsUnaffected(const catalog::Segment& segment, size_t join) {
    if (!is_seen_[join]) {
      return true;
    }
    const model::Star& star = model_.schema().star;
    if (tables_[join + 1]->error || model_.definition.on_stale == model::OnStale::kCube) {
      return false;
    }
    // A row without a match may now have one, and the rows that the filter dropped were not counted.
    const bool may_gain = segment.unmatched_rows[join] == 0 && !FiltersByLookup(star);
    const auto [entry, is_new] = drifts_.try_emplace({segment.lookups.get(), join, may_gain});
    if (is_new) {
      entry->second =
          cubing::FindLookupDrift(segment, join, SourceOf(star, tables_),
                                  *home_.database().MakeSourceReader(model_.time_zone), home_.data().root(), may_gain);
    }
    if (entry->second == cubing::LookupDrift::kOtherColumns &&
        model_.definition.joins[join].on_change != model::OnChange::kKeep) {
      outdated_snapshots.insert(segment.lookups->FindSnapshot(star.joins[join].table.name)->path);
      return true;
    }
    return entry->second == cubing::LookupDrift::kNothing;
  }

  std::set<std::string> outdated_snapshots;

 private:
  Home& home_;
  const sql::ServedModel& model_;
  std::span<const TableStatePointer> tables_;
  const std::vector<bool>& is_seen_;
  std::map<std::tuple<const catalog::Lookups*, size_t, bool>, cubing::LookupDrift> drifts_;
};

scan::ModelFreshness FreshnessOf(Home& home, const sql::ServedModel& model, std::span<const TableStatePointer> tables,
                                 const std::vector<bool>& is_seen) {
  const model::Star& star = model.schema().star;
  const source::FileLister files = [&](const std::string& table) {
    size_t number = 0;
    while (!SameName(star.table(number).name, table)) {
      ++number;
    }
    return std::span(tables[number]->contents.pieces);
  };
  catalog::ProjectModel followed{model.definition, model.time_zone, model.segments, model.ledger};
  source::FollowMoves(followed, files, tables.front()->table->rewrites);
  const TableState& facts = *tables.front();
  const auto is_as_built = [&facts](const StarColumn& built) {
    const model::TableColumn* column = facts.table->FindColumn(built.name);
    return column != nullptr && column->Signature() == built.type;
  };
  std::map<model::Day, std::string> conflicts;
  // A model whose partition column has changed its type does not answer before the next build anyway.
  if (!facts.error && !model.is_former && cubing::HasLostFiles(followed, facts.contents.pieces) &&
      (!star.partition || std::ranges::all_of(star.partition->value.columns, is_as_built))) {
    conflicts = cubing::RecogniseFiles(
        followed, {star, *facts.table, *home.database().MakeSourceReader(model.time_zone), home.pool().threads()});
  }
  LookupJudge judge(home, model, tables, is_seen);
  scan::ModelFreshness freshness(model, followed, files,
                                 {.is_unaffected = std::bind_front(&LookupJudge::IsUnaffected, &judge)});
  freshness.conflicts = std::move(conflicts);
  freshness.outdated_snapshots = std::move(judge.outdated_snapshots);
  const auto is_as_it_was = [](const source::SegmentFreshness& segment) {
    return !segment.stale && segment.archived.empty();
  };
  freshness.has_dropped_rows = !model.ledger->dropped.empty() &&
                               std::ranges::none_of(tables, [](const auto& one) { return one->error.has_value(); }) &&
                               freshness.backlog.pending().empty() &&
                               std::ranges::all_of(freshness.backlog.by_segment(), is_as_it_was) &&
                               cubing::HasDroppedRows(*model.ledger, model.segments, SourceOf(star, tables));
  return freshness;
}

std::string KeyOf(const scan::Coverage& cube) {
  std::string key = QuoteText(cube.pending_filter);
  for (const route::JoinUse join : cube.restoring) {
    key += join == route::JoinUse::kInner ? "inner " : "left ";
  }
  for (const auto& [piece, periods] : cube.pending) {
    key += fmt::format("{} {}\n", QuoteText(piece.path), fmt::join(periods.value_or(std::vector<model::Day>()), ","));
  }
  return key;
}

}  // namespace

Assessment::Assessment(Home& home, const sql::ServedModel& model, std::vector<TableStatePointer> tables,
                       const std::vector<bool>& is_seen)
    : tables_(std::move(tables)), freshness_(FreshnessOf(home, model, tables_, is_seen)) {}

scan::ReaderPointer Assessment::FindCubed(const sql::PendingRows& rows) {
  const std::string key = KeyOf(rows.cube);
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(cubed_, [&](const auto& entry) {
    return entry.first == key && route::ChooseIndex(entry.second->segment(), rows.request) != nullptr;
  });
  return found != cubed_.end() ? found->second : nullptr;
}

scan::ReaderPointer Assessment::CubePending(Home& home, const sql::PendingRows& rows,
                                            const std::function<void()>& check) {
  constexpr size_t kMaxKept = 32;
  for (const TableStatePointer& table : tables_) {
    if (table->error) {
      throw UserError(*table->error);
    }
  }
  const auto alone = LockInTime(cubing_);
  if (scan::ReaderPointer known = FindCubed(rows)) {
    return known;
  }
  scan::ReaderPointer reader = CubePendingRows(home, {rows, SourceOf(rows.model.schema().star, tables_), check});
  const std::scoped_lock lock(mutex_);
  cubed_.emplace_front(KeyOf(rows.cube), reader);
  cubed_.resize(std::min(cubed_.size(), kMaxKept));
  return reader;
}

std::shared_ptr<Assessment> LiveModel::Assess(Home& home, std::vector<TableStatePointer> tables,
                                              std::span<const route::JoinUse> joins) const {
  const model::Star& star = schema().star;
  const auto lock = LockInTime(mutex_);
  if (tables != tables_) {
    assessments_.clear();
    tables_ = tables;
    has_changed_.assign(star.joins.size(), false);
    for (size_t join = 0; join < star.joins.size(); ++join) {
      has_changed_[join] = std::ranges::any_of(readers, [&](const scan::ReaderPointer& reader) {
        return reader->segment().lookups->VersionOf(star.joins[join].table.name).files !=
               tables[join + 1]->contents.pieces;
      });
    }
  }
  // All queries are alike to a lookup that has not changed.
  std::vector<bool> is_seen = std::ranges::count(has_changed_, true) == 0 ? has_changed_ : SeenJoins(star, joins);
  for (size_t join = 0; join < is_seen.size(); ++join) {
    is_seen[join] = is_seen[join] && has_changed_[join];
  }
  std::shared_ptr<Assessment>& assessment = assessments_[is_seen];
  return assessment = assessment ? assessment : std::make_shared<Assessment>(home, *this, std::move(tables), is_seen);
}

}  // namespace kyanite::engine
