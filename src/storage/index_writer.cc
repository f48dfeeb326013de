#include "storage/index_writer.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/text.h"

namespace kyanite::storage {
namespace {

ParquetColumn ValuesColumn(const model::Dimension& dimension, const cube::Dictionary& dictionary, bool coded) {
  // Parquet's dictionary pages would merge doubles that differ only in their bits.
  return {dimension.name, dimension.value.type, dictionary.shape().has_null,
          coded && dimension.value.type.kind != TypeKind::kFloat};
}

bool IsWorthDictionaryPages(const cube::Dictionary& dictionary, std::span<const uint32_t> codes) {
  if (!dictionary.is_small() || TakesDictionaryPages(dictionary.shape(), dictionary.size())) {
    return dictionary.is_small();
  }
  std::vector<uint8_t> occurs(dictionary.size());
  std::ranges::for_each(codes, [&occurs](uint32_t code) { occurs[code] = 1; });
  return TakesDictionaryPages(dictionary.shape(), std::ranges::count(occurs, 1));
}

std::vector<ParquetColumn> ParquetColumns(const IndexFileColumns& columns,
                                          std::span<const std::vector<uint32_t>> codes) {
  std::vector<ParquetColumn> all;
  all.reserve(columns.dimensions.size() + columns.states.size());
  for (const auto& [dimension, dictionary] : columns.dimensions) {
    const bool coded = codes.empty() ? dictionary->is_small() : IsWorthDictionaryPages(*dictionary, codes[all.size()]);
    all.push_back(ValuesColumn(*dimension, *dictionary, coded));
  }
  all.insert(all.end(), columns.states.begin(), columns.states.end());
  for (const auto& [dimension, dictionary] : columns.dimensions) {
    if (StoresCodes(dictionary->shape())) {
      all.push_back({dimension->name + "_code", ValueType::Named("UINTEGER")});
    }
  }
  std::set<std::string> names;
  for (ParquetColumn& column : all) {
    while (!names.insert(Lower(column.name)).second) {
      column.name += '_';
    }
  }
  return all;
}

}  // namespace

bool StoresCodes(const cube::Dictionary::Shape& dictionary) {
  constexpr uint32_t kMostIntegers = 1 << 20;
  return dictionary.size > (dictionary.storage == Storage::kInt64 ? kMostIntegers : cube::Dictionary::kMaxSmallSize);
}

bool TakesDictionaryPages(const cube::Dictionary::Shape& dictionary, size_t values) {
  return dictionary.size <= cube::Dictionary::kMaxSmallSize &&
         (dictionary.storage != Storage::kInt64 || values <= kRowGroupRows / 6);
}

IndexWriter::IndexWriter(std::optional<std::filesystem::path> path, const IndexFileColumns& columns)
    : path_(std::move(path)), columns_(columns) {
  file_.bounds.resize(columns.dimensions.size(), {.min = UINT32_MAX, .max = 0});
}

void IndexWriter::Open(std::span<const std::vector<uint32_t>> codes) {
  if (!parquet_) {
    layout_ = ParquetColumns(columns_, codes);
    parquet_.emplace(path_, layout_);
  }
}

void IndexWriter::WriteWithDictionary(const cube::Dictionary& dictionary, std::span<const uint32_t> codes,
                                      const cube::CodeSummary& summary) {
  // The row group's dictionary page gets only the values that occur in it.
  std::vector<uint32_t> position_of(summary.max - summary.min + 1);
  for (const uint32_t code : codes) {
    position_of[code - summary.min] = 1;
  }
  std::vector<uint32_t> occurring;
  for (uint32_t offset = 0; offset < position_of.size(); ++offset) {
    if (position_of[offset] != 0) {
      position_of[offset] = occurring.size();
      occurring.push_back(summary.min + offset);
    }
  }
  std::vector<uint32_t> positions(codes.size());
  std::ranges::transform(codes, positions.begin(),
                         [&, min = summary.min](uint32_t code) { return position_of[code - min]; });
  parquet_->WriteCoded(dictionary.Decode(occurring), positions);
}

void IndexWriter::Write(std::span<const std::vector<uint32_t>> codes, std::span<const Column> states) {
  Open(codes);
  parquet_->BeginRowGroup();
  file_.rows += states.front().size();
  for (size_t column = 0; column < codes.size(); ++column) {
    const cube::Dictionary& dictionary = *columns_.dimensions[column].dictionary;
    const cube::CodeSummary& summary = summaries_.emplace_back(cube::CodeSummary::Of(codes[column], dictionary.size()));
    catalog::CodeBounds& bounds = file_.bounds[column];
    bounds = {std::min(bounds.min, summary.min), std::max(bounds.max, summary.max)};
    if (layout_[column].coded) {
      WriteWithDictionary(dictionary, codes[column], summary);
    } else {
      parquet_->Write(dictionary.Decode(codes[column]));
    }
  }
  for (const Column& state : states) {
    parquet_->Write(state);
  }
  for (size_t column = 0; column < codes.size(); ++column) {
    if (StoresCodes(columns_.dimensions[column].dictionary->shape())) {
      Column numbers;
      numbers.values<int64_t>().assign(codes[column].begin(), codes[column].end());
      parquet_->Write(numbers);
    }
  }
}

catalog::StoredFile IndexWriter::Finish() {
  Open({});
  const std::string_view bytes(reinterpret_cast<const char*>(summaries_.data()), std::span(summaries_).size_bytes());
  static_cast<catalog::DataFile&>(file_) = parquet_->Finish(StableDigest(bytes) + arrow::util::base64_encode(bytes));
  return file_;
}

catalog::StoredDictionary WriteDictionary(const std::filesystem::path& path, const model::Dimension& dimension,
                                          const cube::Dictionary& dictionary) {
  ParquetWriter parquet(path, {ValuesColumn(dimension, dictionary, false)});
  std::vector<uint32_t> codes;
  for (size_t first = 0; first < dictionary.size(); first += kRowGroupRows) {
    codes.resize(std::min(kRowGroupRows, dictionary.size() - first));
    std::iota(codes.begin(), codes.end(), first);
    parquet.BeginRowGroup();
    parquet.Write(dictionary.Decode(codes));
  }
  return {parquet.Finish(), dictionary.size(), dictionary.shape().has_null};
}

}  // namespace kyanite::storage
