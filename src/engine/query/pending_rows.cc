#include "engine/query/pending_rows.h"

#include <algorithm>
#include <utility>

#include "cubing/segment_builder.h"

namespace kyanite::engine {
namespace {

/// Deletes its folders when it goes.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path root) : root_(std::move(root)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;  // What stays is collected later.
    for (const std::string& folder : folders) {
      std::filesystem::remove_all(root_ / folder, ignored);
    }
  }

  std::vector<std::string> folders;
  std::optional<storage::SegmentReader> reader;

 private:
  std::filesystem::path root_;
};

cubing::FactInput FactInputOf(const PendingRequest& pending) {
  cubing::FactInput fact_input;
  std::ranges::transform(pending.files, std::back_inserter(fact_input.files), &catalog::PendingFile::stamp);
  fact_input.target = [&pending](const FileStamp& file, model::Day period) {
    const auto& periods = std::ranges::lower_bound(pending.files, file, {}, &catalog::PendingFile::stamp)->periods;
    const bool is_wanted =
        periods ? std::ranges::binary_search(*periods, period) : pending.freshness.backlog.Wants(file, period);
    return is_wanted ? std::optional(model::DayRange()) : std::nullopt;
  };
  return fact_input;
}

}  // namespace

scan::ReaderPointer CubePendingRows(Home& home, const PendingRequest& pending) {
  const model::Model model{.name = "pending",
                           .schema = pending.model.schema(),
                           .indexes = {{.shape = pending.request.shape, .is_table = pending.request.detail}}};
  const std::unique_ptr<cubing::SourceReader> source_reader = home.database().MakeSourceReader(pending.model.time_zone);
  const auto check = [&pending](std::string_view /*step*/, double /*done*/) { pending.check(); };
  const cubing::BuildContext context{model,
                                     pending.source,
                                     *source_reader,
                                     home.pool(),
                                     home.data(),
                                     home.cache(),
                                     home.scan_memory().RoomFor(0),
                                     model::Algorithm::kLayer,
                                     check,
                                     false};
  catalog::Ledger ledger{.dictionaries = pending.model.ledger->dictionaries};
  cubing::SegmentBuilder builder(context, ledger);
  for (const scan::ServedSnapshot& snapshot : pending.freshness.snapshots) {
    if (!snapshot.change) {
      builder.writer().Offer(*snapshot.stored);
    }
  }

  const auto scratch = std::make_shared<Scratch>(home.data().root());
  scratch->folders = builder.writer().FolderNames();
  std::optional<catalog::Segment> built;
  builder.Ingest({.fact_input = FactInputOf(pending),
                  .on_period_map = [](const cubing::PeriodMap& /*period_map*/) {},
                  .is_wanted = [](model::DayRange) { return true; },
                  .base = [](model::DayRange) { return catalog::SegmentPointer(); },
                  .receive = [&built](catalog::Segment segment) { built = std::move(segment); }});
  const auto segment = std::make_shared<catalog::Segment>(built ? *std::move(built) : builder.Empty({}));
  scratch->folders = builder.writer().FolderNames();
  return {scratch, &scratch->reader.emplace(segment, home.data(), home.cache())};
}

}  // namespace kyanite::engine
