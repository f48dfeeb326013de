#include "cubing/read/fact_pass.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "cubing/aggregate/merge_splits.h"
#include "cubing/aggregate/sort_order.h"
#include "cubing/read/source_pass.h"

namespace kyanite::cubing {

CubedSplit CubedFacts::Take(uint32_t segment) {
  CubedSplit own{cubed.codes};
  if (const auto found = cubed.runs.find(segment); found != cubed.runs.end()) {
    own.runs[0] = std::move(found->second);
  }
  return own;
}

void CubedFacts::Describe(uint32_t number, catalog::SegmentRows& segment) const {
  const size_t joins = unmatched_rows.size() / period_map.segments.size();
  segment.range = period_map.segments[number].range;
  segment.fact_files = period_map.segments[number].files;
  segment.fact_rows = period_map.segments[number].rows;
  segment.unmatched_rows.assign(unmatched_rows.begin() + (number * joins),
                                unmatched_rows.begin() + ((number + 1) * joins));
}

model::Table PartOf(const model::Table& facts, const model::Star& star, const FactInput& fact_input) {
  const bool names_files = PeriodSorter::NamesFiles(star, fact_input);
  return {.select = fact_input.files == facts.files && !names_files ? facts.select
                                                                    : facts.SelectFrom(fact_input.files, names_files)};
}

PeriodMap MapPeriods(const StarSource& source, std::vector<Piece> files, SourceReader& reader, size_t threads) {
  const FactInput fact_input{std::move(files), [](const Piece&, model::Day) { return std::nullopt; }};
  const model::Table part = PartOf(*source.tables.front(), source.star, fact_input);
  StarSource own = source;
  own.tables.front() = &part;
  FactSelect select(own);
  PeriodSorter sorter(source.star, fact_input, select, threads);
  std::vector<std::vector<uint32_t>> ignored(threads);
  reader.Stream(select.Sql(),
                [&](std::span<const Column> columns, size_t rows, size_t worker) {
                  sorter.Sort(columns, rows, worker, ignored[worker]);
                },
                {});
  return std::move(sorter).Finish();
}

FactPass::FactPass(PassContext context, const FactInput& fact_input, const model::IndexShape& needed)
    : context_(std::move(context)),
      needed_(needed),
      select_(context_.source),
      sorter_(context_.schema.star, fact_input, select_, context_.pool.threads()),
      encoder_(context_.schema, context_.source, needed, context_.reader, select_, context_.pool,
               context_.holds_all_lookups ? UINT64_MAX : context_.cell_limit / 2) {
  if (encoder_.bytes() > (context_.holds_all_lookups ? context_.cell_limit / 2 : context_.cell_limit)) {
    throw UserError(ErrorCode::kLimitExceeded,
                    "The lookups' keys and dimensions take {}, too much of the memory limit. Raise --memory-limit, or "
                    "on Spark --task-memory.",
                    FormatBytes(encoder_.bytes()));
  }
}

std::vector<uint64_t> FactPass::SampleCardinalities() const {
  return cubing::SampleCardinalities(context_.schema, needed_.dimensions, encoder_, context_.reader);
}

CubedFacts FactPass::Cube(const Batch& batch, model::Algorithm algorithm) && {
  const model::CubeSchema& schema = context_.schema;
  const auto finish_split = [&](CubedSplit& split) {
    for (auto& [segment, runs] : split.runs) {
      if (algorithm == model::Algorithm::kInMemory) {
        CubeByLayers(batch.targets, batch.layers, std::exchange(runs, std::vector<RunPointer>(batch.targets.size())),
                     {schema, split.codes, context_.area, context_.cell_limit / context_.pool.threads()}, context_.pool,
                     [&runs](size_t target, const RunPointer& run) { runs[target] = run; });
      }
    }
  };
  CubedSource source = CubeSource({schema, encoder_, sorter_, batch.targets, batch.layers.front(), needed_.states,
                                   context_.cell_limit - encoder_.bytes(), finish_split, context_.after_reading},
                                  context_.reader, context_.area, context_.pool,
                                  [this](double done) { context_.progress("reading facts", done); });
  context_.progress("merging", 0);
  CubedFacts facts{MergeSplits(std::move(source.splits), schema, context_.area, context_.pool),
                   std::move(sorter_).Finish(), std::move(source.unmatched_rows), std::move(source.extremes)};
  facts.unmatched_rows.resize(facts.period_map.segments.size() * schema.star.joins.size());
  return facts;
}

}  // namespace kyanite::cubing
