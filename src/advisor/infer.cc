#include "advisor/infer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "advisor/commented_definition.h"
#include "advisor/index_selection.h"
#include "base/text.h"
#include "cubing/write/snapshot.h"
#include "sql/script.h"

namespace kyanite::advisor {
namespace {

constexpr size_t kMostQueries = 10'000;

class Inferrer {
 public:
  Inferrer(const InferenceOptions& options, const catalog::Project& project, const sql::Database& database,
           const statistics::Sampler& sampler)
      : options_(options), project_(project), database_(database), sampler_(sampler) {}

  Inference Infer() && {
    Profile();
    std::vector<InferredStar> stars;
    if (options_.queries) {
      stars = StarsOfWorkload();
    } else {
      stars = StarsOfData(profiles_, ChosenFact(), sampler_);
    }
    if (stars.empty()) {
      throw UserError(ErrorCode::kInvalidQuery, "{} has no query that aggregates {}.", options_.queries_name,
                      options_.fact.value_or("one of these tables"));
    }
    std::ranges::stable_sort(stars, std::greater(), [this](const InferredStar& star) { return FactBytes(star); });
    for (const InferredStar& star : stars) {
      std::ranges::for_each(star.joins,
                            [this](const InferredJoin& join) { MeasureSnapshot(profiles_[join.reference.to]); });
    }
    const std::vector<ModelDesign> designs = DesignAll(stars);
    std::ranges::for_each(designs, [this](const ModelDesign& design) { Warn(design); });
    return {WriteCommentedDefinition(discovered_, designs, profiles_, project_.time_zone, options_.definitions),
            std::move(warnings_)};
  }

 private:
  void Profile() {
    discovered_ = DiscoverTables(options_, database_, sampler_, warnings_);
    for (const DiscoveredTable& table : discovered_) {
      if (table.profile.table) {
        profiles_.push_back(table.profile);
      }
    }
    for (const auto& [key, stored] : project_.tables) {
      const bool is_current = stored.statistics && stored.statistics->basis == statistics::BasisOf(*stored.table);
      profiles_.push_back({stored.table, is_current
                                             ? *stored.statistics
                                             : statistics::SampleTable(*stored.table, sampler_.For("reading " + key))});
      std::ranges::copy_if(options_.keys, std::back_inserter(profiles_.back().keys),
                           [&stored](const DeclaredKey& one) { return SameName(one.table, stored.table->name); });
    }
    if (profiles_.empty()) {
      throw UserError(ErrorCode::kBadSource, "There is no table to read.\n{}", fmt::join(warnings_, "\n"));
    }
  }

  [[nodiscard]] std::optional<size_t> ChosenFact() const {
    std::vector<std::string> names;
    for (const ProfiledTable& profile : profiles_) {
      if (options_.fact && SameName(profile.table->name, *options_.fact)) {
        return names.size();
      }
      names.push_back(profile.table->name);
    }
    if (options_.fact) {
      throw UserError(ErrorCode::kNotFound, "There is no table '{}' to be the fact table.{}", *options_.fact,
                      Suggest(*options_.fact, names));
    }
    return std::nullopt;
  }

  /// Which queries have to be grouped before their joins depends on which tables are facts, so they are read twice.
  std::vector<InferredStar> StarsOfWorkload() {
    checker_.emplace(profiles_, sampler_);
    const size_t earlier_warnings = warnings_.size();
    ReadQueries({});
    std::map<std::string, sql::Workload::Role> roles;
    for (const InferredStar& star : StarsOfQueries(profiles_, workload_->Tables(), ChosenFact(), *checker_)) {
      roles[profiles_[star.fact].table->name].is_fact = true;
      std::ranges::for_each(
          star.joins, [&](const auto& join) { roles[profiles_[join.reference.to].table->name].is_lookup = true; });
    }
    for (const std::string& table : workload_->ScannedTables()) {
      roles[table].is_fact |= !roles[table].is_lookup;
    }
    warnings_.resize(earlier_warnings);
    ReadQueries(roles);
    return StarsOfQueries(profiles_, workload_->Tables(), ChosenFact(), *checker_);
  }

  /// From a copy of its first rows.
  void MeasureSnapshot(ProfiledTable& lookup) const {
    if (lookup.snapshot_bytes == 0) {
      const model::Table first{.columns = lookup.table->columns,
                               .select = fmt::format("FROM ({}) LIMIT 65536", lookup.table->select)};
      const auto copy = cubing::WriteSnapshot(std::nullopt, first, sampler_.reader).value_or(catalog::StoredSnapshot());
      lookup.snapshot_bytes = copy.bytes * std::max(1.0, lookup.statistics.rows / std::max(1.0, 1.0 * copy.rows));
    }
  }

  /// Each gets room for its snapshots, and of the rest a share by the size of its fact table. The smallest go first, so
  /// that what they leave goes to the larger ones.
  std::vector<ModelDesign> DesignAll(std::span<const InferredStar> stars) {
    std::vector<const model::Table*> tables;
    double facts = 0;
    double snapshots = 0;
    for (const InferredStar& star : stars) {
      std::ranges::copy(TablesOf(star), std::back_inserter(tables));
      facts += FactBytes(star);
      snapshots += SnapshotBytes(star, profiles_);
    }
    double left = options_.budget_bytes.value_or(statistics::SourceBytes(tables));
    std::vector<ModelDesign> designs;
    for (const InferredStar& star : std::views::reverse(stars)) {
      const double own = SnapshotBytes(star, profiles_);
      const auto share = static_cast<uint64_t>(left > snapshots ? own + ((left - snapshots) * (FactBytes(star) / facts))
                                                                : std::max(left, 0.0) * (own + 1) / (snapshots + 1));
      const uint64_t budget =
          options_.budget_bytes
              ? share
              : std::max({kLeastDefaultBudget, share, static_cast<uint64_t>(own + (FactBytes(star) / 4))});
      left -= std::min(budget, designs.emplace_back(Design(star, budget, designs)).expected_bytes);
      facts -= FactBytes(star);
      snapshots -= own;
    }
    std::ranges::reverse(designs);
    return designs;
  }

  void ReadQueries(const std::map<std::string, sql::Workload::Role>& roles) {
    std::vector<std::shared_ptr<const model::Table>> tables(profiles_.size());
    std::ranges::transform(profiles_, tables.begin(), &ProfiledTable::table);
    workload_.emplace(database_, std::move(tables), project_.time_zone);
    workload_->SetRoles(
        [roles](const std::string& table) { return roles.contains(table) ? roles.at(table) : sql::Workload::Role(); });
    places_.clear();
    std::string_view text = *options_.queries;
    text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    const sql::Script script = sql::SplitScript(std::string(text) + "\n;");
    if (!script.rest_is_blank || text.find('\0') != std::string_view::npos) {
      throw UserError(ErrorCode::kInvalidQuery, "{} ends inside a quote or a comment, or is not UTF-8 text.",
                      options_.queries_name);
    }
    if (script.statements.size() > kMostQueries) {
      throw UserError(ErrorCode::kLimitExceeded, "{} has more than {} statements.", options_.queries_name,
                      FormatCount(kMostQueries));
    }
    for (const auto& [sql, line] : script.statements) {
      const std::string place = fmt::format("{}:{}", options_.queries_name, line);
      try {
        const size_t count = workload_->Add(sql, options_.dialect);
        places_.resize(places_.size() + count, place);
        if (count == 0) {
          warnings_.push_back(place + ": This statement is left out, since it aggregates no table's rows.");
        }
      } catch (const UserError& error) {
        throw UserError(error.code(), "{}: {}", place, error.what());
      }
    }
  }

  [[nodiscard]] std::vector<const model::Table*> TablesOf(const InferredStar& star) const {
    std::vector<const model::Table*> tables;
    for (size_t number = 0; number <= star.joins.size(); ++number) {
      tables.push_back(profiles_[star.table(number)].table.get());
    }
    return tables;
  }

  [[nodiscard]] double FactBytes(const InferredStar& star) const {
    return std::max<double>(statistics::SourceBytes(std::array{TablesOf(star).front()}), 1);
  }

  ModelDesign Design(const InferredStar& star, uint64_t budget, std::span<const ModelDesign> earlier) {
    const std::string name = FreeName(star.fact_alias + "_cube", [&](const std::string& wanted) {
      return project_.models.contains(Lower(wanted)) ||
             std::ranges::any_of(earlier, [&](const auto& one) { return SameName(one.definition.name.text, wanted); });
    });
    const DesignTask task{database_, profiles_, star, name, project_.time_zone, budget, sampler_};
    if (!workload_) {
      return DesignFromData(task);
    }
    std::vector<Sighting> sightings(places_.size(), {.count = 0});
    for (const size_t aggregation : star.aggregations) {
      sightings[aggregation].count = 1;
    }
    return DesignFromQueries(task, *workload_, sightings);
  }

  void Warn(const ModelDesign& design) {
    const std::string& name = design.definition.name.text;
    for (const auto& [aggregation, obstacle] : design.obstacles) {
      warnings_.push_back(
          fmt::format("{}: Model {} will not serve this query: {}.", places_[aggregation], name, obstacle));
    }
    if (design.served < design.queries) {
      warnings_.push_back(fmt::format("Within {}, model {} serves only {} of its {} aggregations. Raise the budget.",
                                      FormatBytes(design.budget_bytes), name, design.served, design.queries));
    }
    if (design.expected_bytes > design.budget_bytes) {
      warnings_.push_back(fmt::format("Model {} takes about {} at the least, which is more than its budget of {}.",
                                      name, FormatBytes(design.expected_bytes), FormatBytes(design.budget_bytes)));
    }
  }

  const InferenceOptions& options_;
  const catalog::Project& project_;
  const sql::Database& database_;
  const statistics::Sampler& sampler_;
  std::vector<DiscoveredTable> discovered_;
  std::vector<ProfiledTable> profiles_;
  std::optional<ReferenceChecker> checker_;
  std::optional<sql::Workload> workload_;
  std::vector<std::string> places_;  // By aggregation.
  std::vector<std::string> warnings_;
};

}  // namespace

Inference InferDefinition(const InferenceOptions& options, const catalog::Project& project,
                          const sql::Database& database, const statistics::Sampler& sampler) {
  return Inferrer(options, project, database, sampler).Infer();
}

}  // namespace kyanite::advisor
