#include "spark/task_context.h"

#include <fmt/format.h>

#include <algorithm>

namespace kyanite::spark {

std::vector<Piece> TaskContext::SplitFiles() const {
  std::vector<Piece> files;
  for (const uint32_t position : plan.splits.at(options.split).files) {
    files.push_back(facts().files[position]);
  }
  return files;
}

model::Table TaskContext::SplitOf(const cubing::FactInput& fact_input) const {
  const SourceSplit& split = plan.splits.at(options.split);
  if (split.end_row == 0) {
    return cubing::PartOf(facts(), source.star, fact_input);
  }
  model::Table rows = facts();
  for (model::FileGroup& group : rows.groups) {
    group.filter = fmt::format("file_row_number >= {} AND file_row_number < {}", split.first_row, split.end_row);
  }
  return {.select = rows.SelectFrom(fact_input.files, false)};
}

cubing::CubedFacts TaskContext::CubeSplit(const cubing::FactInput& fact_input, const cubing::Batch& batch) const {
  const model::Table part = SplitOf(fact_input);
  cubing::StarSource own = source;
  own.tables.front() = &part;
  cubing::IndexList indexes(batch.targets.size());
  std::ranges::transform(batch.targets, indexes.begin(), &cubing::Target::index);
  const model::IndexShape needed = model::UnionOf(indexes);
  return cubing::FactPass(
             {model.schema, own, reader, pool, area, cell_limit, [](std::string_view, double) {}, [] {}, true},
             fact_input, needed)
      .Cube(batch, model::Algorithm::kLayer);
}

}  // namespace kyanite::spark
