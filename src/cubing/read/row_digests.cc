#include "cubing/read/row_digests.h"

#include <xxhash.h>

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/text.h"
#include "cubing/read/period_sorter.h"

namespace kyanite::cubing {
namespace {

bool HasDay(TypeKind kind) {
  return kind >= TypeKind::kDate && kind <= TypeKind::kInstant && kind != TypeKind::kTime;
}

/// A value as a number if it is or spells one, a moment or a truth value, so that no wider type changes it.
std::string NumberSql(const std::string& value, TypeKind kind) {
  const std::string text = fmt::format("CAST({} AS VARCHAR)", value);
  return kind <= TypeKind::kFloat ? fmt::format("CAST({} AS DOUBLE)", value)
         : HasDay(kind)
             ? fmt::format("CAST(epoch_us(CAST({} AS TIMESTAMP)) AS DOUBLE)", value)
             : fmt::format(
                   R"(CASE WHEN {0} IN ('true', 'false') THEN CAST({0} = 'true' AS DOUBLE) WHEN {0} >= ':' THEN NULL )"
                   R"(WHEN {0}[5] = '-' THEN CAST(epoch_us(TRY_CAST({0} AS TIMESTAMP)) AS DOUBLE) )"
                   R"(WHEN NOT regexp_matches({0}, '^[+0]\d') THEN TRY_CAST({0} AS DOUBLE) END)",
                   text);
}

/// `texts` count where there is no number.
void MixIn(const Column& numbers, const Column& texts, std::vector<uint64_t>& hashes) {
  for (size_t row = 0; row < hashes.size(); ++row) {
    if (!numbers.IsNull(row)) {
      hashes[row] = XXH3_64bits_withSeed(&numbers.values<double>()[row], sizeof(double), hashes[row]);
    } else {
      const std::string_view text = texts.IsNull(row) ? "" : texts.values<std::string_view>()[row];
      hashes[row] = XXH3_64bits_withSeed(text.data(), text.size(), hashes[row] + (texts.IsNull(row) ? 1 : 2));
    }
  }
}

RowScan Scan(const RowQuestion& question, const ArchiveReader& reader) {
  const model::Star star{
      .fact = reader.star.fact, .time_zone = reader.star.time_zone, .partition = reader.star.partition};
  const FactInput fact_input{question.files, [&](const Piece& file, model::Day period) {
                               return question.is_wanted(file, period)
                                          ? std::optional(model::PeriodOf(period, star.partition->every))
                                          : std::nullopt;
                             }};
  const model::Table facts{.select = reader.facts.SelectFrom(fact_input.files, true)};
  const StarSource source{star, {&facts}};
  FactSelect select(source);
  PeriodSorter sorter(star, fact_input, select, reader.threads);
  const size_t path_column = select.Add(fmt::format("{}.{}", QuoteName(star.fact.alias), model::kFileColumn), {});
  std::vector<std::pair<size_t, size_t>> hashed;
  size_t modelled = 0;
  for (const std::string& name : question.columns) {
    if (name.empty()) {
      modelled = hashed.size();
      continue;
    }
    const model::TableColumn* column = reader.facts.FindColumn(name);
    const TypeKind kind = column != nullptr ? column->type.kind : TypeKind::kFloat;
    const std::string value = column != nullptr ? QuoteName(star.fact.alias) + "." + QuoteName(name) : "NULL";
    const size_t number = select.Add(NumberSql(value, kind), {});
    hashed.emplace_back(
        number,
        select.Add(fmt::format("CAST({} AS VARCHAR)", kind <= TypeKind::kFloat || HasDay(kind) ? "NULL" : value), {}));
  }

  RowScan scan;
  std::mutex mutex;
  std::map<std::string, std::map<uint32_t, catalog::RowsDigest>, std::less<>>
      digests;  // By path, and the sorter's number.
  const auto consume = [&](std::span<const Column> columns, size_t rows, size_t worker) {
    std::vector<uint32_t> periods(rows);
    sorter.Sort(columns, rows, worker, periods);
    std::vector<uint64_t> hashes(rows);
    const auto mix_in = [&](std::span<const std::pair<size_t, size_t>> some) {
      for (const auto& [number, text] : some) {
        MixIn(columns[number], columns[text], hashes);
      }
    };
    mix_in(std::span(hashed).first(modelled));
    const std::vector<uint32_t> low(hashes.begin(), hashes.end());
    mix_in(std::span(hashed).subspan(modelled));
    std::ranges::transform(hashes, low, hashes.begin(),
                           [](uint64_t whole, uint32_t part) { return (whole << 32) | part; });
    const std::vector<std::string_view>& paths = columns[path_column].values<std::string_view>();
    const std::scoped_lock lock(mutex);
    std::map<uint32_t, catalog::RowsDigest>* own = nullptr;
    for (size_t row = 0; row < rows; ++row) {
      if (row == 0 || paths[row] != paths[row - 1]) {
        own = &digests[std::string(paths[row])];
      }
      if (periods[row] != cube::kAbsent) {
        (*own)[periods[row]].Add(hashes[row]);
        if (question.sought.contains(hashes[row])) {
          scan.hits.emplace(paths[row], hashes[row]);
        }
      }
    }
  };
  reader.sql.Stream(select.Sql(), consume, {});
  const PeriodMap period_map = std::move(sorter).Finish();
  for (const auto& [path, periods] :
       digests | std::views::filter([](const auto& entry) { return !entry.second.empty(); })) {
    catalog::DigestedFile& file = scan.files.emplace_back(*FindPath(fact_input.files, path));
    for (const auto& [number, digest] : periods) {
      file.periods[period_map.segments[number].range.first] = digest;
    }
  }
  return scan;
}

}  // namespace

RowScan DigestRows(const RowQuestion& question, const ArchiveReader& reader) {
  return question.files.empty() ? RowScan() : Scan(question, reader);
}

}  // namespace kyanite::cubing
