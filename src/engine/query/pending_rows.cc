#include "engine/query/pending_rows.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "cubing/dropped_rows.h"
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
  storage::DataFolder::Pins pins;
  std::optional<storage::SegmentReader> reader;

 private:
  std::filesystem::path root_;
};

cubing::FactInput FactInputOf(const PendingRequest& pending) {
  cubing::FactInput fact_input;
  std::ranges::transform(pending.cube.pending, std::back_inserter(fact_input.files), &source::PendingFile::piece);
  fact_input.target = [&pending](const Piece& file, model::Day period) {
    const auto& periods =
        std::ranges::lower_bound(pending.cube.pending, file, {}, &source::PendingFile::piece)->periods;
    const bool is_wanted =
        periods ? std::ranges::binary_search(*periods, period) : pending.cube.freshness.backlog.Wants(file, period);
    return is_wanted ? std::optional(model::DayRange()) : std::nullopt;
  };
  return fact_input;
}

/// Those of the model's stored indexes that no other covers.
std::vector<model::Index> RootsOf(const sql::ServedModel& model) {
  const std::vector<catalog::StoredIndex>& stored = model.segments.back()->manifest().indexes;
  std::vector<model::Index> roots;
  for (const catalog::StoredIndex& index : std::views::reverse(stored)) {  // The widest come last.
    if (std::ranges::none_of(roots, [&index](const model::Index& root) {
          return root.shape.Covers(index.shape) && (root.is_table || !index.is_table);
        })) {
      roots.push_back({.id = index.id, .shape = index.shape, .is_table = index.is_table});
    }
  }
  return roots;
}

/// The model's, with the joins and the filter that give the wanted rows.
model::CubeSchema SchemaFor(const PendingRequest& pending) {
  model::CubeSchema schema = pending.model.schema();
  model::Star& star = schema.star;
  const scan::Coverage& cube = pending.cube;
  for (size_t join = 0; join < cube.restoring.size(); ++join) {
    star.joins[join].type =
        cube.restoring[join] == route::JoinUse::kInner ? star.joins[join].type : model::JoinType::kLeft;
  }
  if (!cube.pending_filter.empty()) {
    star.filter = star.filter.value_or(Expression{.sql = "true"});
    star.filter->sql = fmt::format("({}) AND ({})", star.filter->sql, cube.pending_filter);
  }
  if (!cube.restoring.empty() || !cube.pending_filter.empty()) {
    star.partition.reset();
  }
  return schema;
}

scan::ReaderPointer Cube(Home& home, const PendingRequest& pending, std::vector<model::Index> indexes) {
  const model::Model model{.name = "pending", .schema = SchemaFor(pending), .indexes = std::move(indexes)};
  cubing::StarSource source{model.schema.star, pending.source.tables};
  model::Table dropped;
  if (!pending.cube.restoring.empty()) {
    source.tables.front() = &(dropped = cubing::TableOf(pending.model.ledger->dropped, home.data().root()));
  }
  const std::unique_ptr<cubing::SourceReader> source_reader = home.database().MakeSourceReader(pending.model.time_zone);
  const auto check = [&pending](std::string_view /*step*/, double /*done*/) { pending.check(); };
  const cubing::BuildContext context{model,
                                     source,
                                     *source_reader,
                                     home.pool(),
                                     home.data(),
                                     home.cache(),
                                     home.scan_memory().RoomFor(0),
                                     model::Algorithm::kLayer,
                                     check,
                                     false};
  catalog::Ledger ledger{.dictionaries = pending.model.ledger->dictionaries};
  cubing::SegmentBuilder builder(context, pending.model.segments.back()->pack->schema(), ledger);
  for (const scan::ServedSnapshot& snapshot : pending.cube.freshness.snapshots) {
    if (!snapshot.change) {
      builder.writer().Offer(*snapshot.stored);
    }
  }

  const auto scratch = std::make_shared<Scratch>(home.data().root());
  scratch->folders = builder.writer().FolderNames();
  std::optional<catalog::Segment> built;
  builder.Ingest({.fact_input = FactInputOf(pending),
                  .receive = [&built](cubing::Segments segments) { built = std::move(segments.front()); }});
  const auto segment = std::make_shared<catalog::Segment>(built ? *std::move(built) : builder.Empty({}));
  scratch->folders = builder.writer().FolderNames();
  scratch->pins = home.data().Pin(scratch->folders);
  // The model's reader keeps the snapshots that were offered.
  return {scratch, &scratch->reader.emplace(segment, home.data(), home.cache(), pending.model.readers.back())};
}

}  // namespace

scan::ReaderPointer CubePendingRows(Home& home, const PendingRequest& pending) {
  constexpr uint64_t kFewBytes = 8 << 20;
  uint64_t bytes = 0;
  std::ranges::for_each(pending.cube.pending, [&bytes](const source::PendingFile& file) { bytes += file.piece.size; });
  if (home.watcher() != nullptr && pending.cube.pending_filter.empty() && bytes <= kFewBytes) {
    try {
      scan::ReaderPointer reader = Cube(home, pending, RootsOf(pending.model));
      if (route::ChooseIndex(reader->segment(), pending.request) != nullptr) {
        return reader;
      }
    } catch (const UserError& error) {
      if (error.code() == ErrorCode::kStopped) {  // Any other fault may lie in a column that this query does not read.
        throw;
      }
    }
  }
  return Cube(home, pending, {{.id = "pending", .shape = pending.request.shape, .is_table = pending.request.detail}});
}

}  // namespace kyanite::engine
