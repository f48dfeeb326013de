#include "storage/segment_reader.h"

#include <arrow/util/base64.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "cube/integer_codes.h"
#include "measure/accumulator.h"
#include "storage/index_writer.h"
#include "storage/parquet_reader.h"

namespace kyanite::storage {
namespace {

/// The cache key of a file's footer.
BlockCache::Key FooterKey(uint64_t file) {
  return {.file = file, .row_group = UINT32_MAX, .column = 0};
}

/// A file of plain values, in row groups of kRowGroupRows.
struct ValueFile {
  const std::filesystem::path& root;
  const catalog::DataFile& file;
  uint64_t rows;
  BlockCache& cache;
  uint64_t number = cache.FileNumber(file.path);

  [[nodiscard]] std::shared_ptr<const Column> Read(size_t row_group, size_t column, Storage storage) const {
    return cache.Get<Column>({number, static_cast<uint32_t>(row_group), static_cast<uint32_t>(column)}, [&] {
      const auto parquet =
          cache.Get<ParquetReader>(FooterKey(number), [&] { return std::make_shared<ParquetReader>(root, file); });
      auto values = std::make_shared<Column>(parquet->Read(row_group, column, storage));
      if (values->size() != std::min(kRowGroupRows, rows - (row_group * kRowGroupRows))) {
        throw parquet->Damaged("it is not the file that the catalog describes");
      }
      return values;
    });
  }
};

cube::Dictionary OpenDictionary(const std::filesystem::path& root, const catalog::DataFile& stored,
                                cube::Dictionary::Shape shape, BlockCache& cache) {
  return {shape, kRowGroupRows, [file = ValueFile{root, stored, shape.size, cache}, shape](size_t page) {
            return file.Read(page, 0, shape.storage);
          }};
}

}  // namespace

const cube::Dictionary& SegmentReader::dictionary(DimensionId dimension) const {
  const std::vector<catalog::StoredDictionary>& all = segment_->manifest().dictionaries;
  std::call_once(opening_, [&] {
    std::vector<cube::Dictionary> opened;
    for (const catalog::StoredDictionary& stored : all) {
      const Storage storage = segment_->schema().dimensions[opened.size()].value.type.storage();
      opened.push_back(OpenDictionary(root_, stored, {storage, stored.size, stored.has_null}, cache_));
    }
    dictionaries_ = std::move(opened);
  });
  return dictionaries_[Position(dimension)];
}

bool SegmentReader::Encode(DimensionId dimension, const Column& values, std::span<uint32_t> codes) const {
  constexpr size_t kFewValues = 256;
  const cube::Dictionary& own = dictionary(dimension);
  if (own.is_small() && (values.size() <= kFewValues || values.storage() != Storage::kInt64)) {
    return own.Encode(values, codes);
  }
  const auto load = [&own] { return std::make_shared<cube::IntegerCodes>(own); };
  return values.storage() == Storage::kInt64 &&
         Remember<cube::IntegerCodes>(segment_->manifest().dictionaries[Position(dimension)].path + "\ncodes", load)
             ->Encode(values, codes);
}

IndexFile SegmentReader::Open(const catalog::StoredIndex& index, const catalog::StoredCopy& copy,
                              const catalog::StoredFile& file) const {
  return {*this, index, copy, file};
}

bool SegmentReader::HasOpened(const catalog::StoredFile& file) const {
  return cache_.Holds(FooterKey(cache_.FileNumber(file.path)));
}

std::shared_ptr<const Column> SegmentReader::Values(const catalog::StoredSnapshot& snapshot, size_t row_group,
                                                    size_t column) const {
  return ValueFile{root_, snapshot, snapshot.rows, cache_}.Read(row_group, column,
                                                                snapshot.columns[column].type.storage());
}

struct IndexFile::Footer {
  ParquetReader parquet;
  std::vector<uint32_t> rows;
  std::vector<cube::CodeSummary> summaries;

  Footer(const std::filesystem::path& root, const catalog::StoredFile& file) : parquet(root, file) {
    uint64_t total = 0;
    for (size_t row_group = 0; row_group < parquet.row_groups(); ++row_group) {
      total += rows.emplace_back(parquet.rows(row_group));
    }
    summaries.resize(rows.size() * file.bounds.size());
    const std::string note = parquet.note();
    const size_t digest_size = std::min(StableDigest("").size(), note.size());
    const std::string bytes = arrow::util::base64_decode(std::string_view(note).substr(digest_size)).ValueOr("");
    if (total != file.rows || bytes.size() != std::span(summaries).size_bytes() ||
        !note.starts_with(StableDigest(bytes))) {
      throw parquet.Damaged("it is not the file that the catalog describes");
    }
    std::ranges::copy(bytes, reinterpret_cast<char*>(summaries.data()));
  }

  [[nodiscard]] size_t bytes() const { return parquet.bytes() + std::span(summaries).size_bytes(); }
};

IndexFile::IndexFile(const SegmentReader& reader, const catalog::StoredIndex& index, const catalog::StoredCopy& copy,
                     const catalog::StoredFile& file)
    : reader_(&reader),
      index_(&index),
      copy_(&copy),
      number_(reader.cache_.FileNumber(file.path)),
      footer_(reader.cache_.Get<Footer>(FooterKey(number_),
                                        [&] { return std::make_shared<Footer>(reader.root_, file); })) {}

UserError IndexFile::Damaged(std::string_view cause) const {
  return footer_->parquet.Damaged(cause);
}

size_t IndexFile::row_groups() const {
  return footer_->rows.size();
}

uint32_t IndexFile::rows(size_t row_group) const {
  return footer_->rows[row_group];
}

std::span<const cube::CodeSummary> IndexFile::summaries(size_t row_group) const {
  return std::span(footer_->summaries).subspan(row_group * copy_->order.size(), copy_->order.size());
}

std::optional<size_t> IndexFile::CodeColumnOf(size_t column) const {
  const std::vector<DimensionId>& order = copy_->order;
  const size_t first = order.size() + index_->stored_states.size();
  const auto is_large = [this](DimensionId id) { return !reader_->dictionary(id).is_small(); };
  // Format 1 has the codes of every large dictionary.
  const bool has_all = footer_->parquet.columns() == first + std::ranges::count_if(order, is_large);
  const auto has_codes = [&](DimensionId id) {
    return has_all ? is_large(id) : StoresCodes(reader_->dictionary(id).shape());
  };
  return has_codes(order[column])
             ? std::optional(first + std::count_if(order.begin(), order.begin() + column, has_codes))
             : std::nullopt;
}

std::vector<uint32_t> IndexFile::ReadCodes(size_t row_group, size_t column) const {
  const ParquetReader& parquet = footer_->parquet;
  const std::vector<DimensionId>& order = copy_->order;
  const cube::Dictionary& dictionary = reader_->dictionary(order[column]);
  if (const cube::CodeSummary& summary = summaries(row_group)[column]; summary.min == summary.max) {
    return std::vector<uint32_t>(rows(row_group), summary.min);
  }
  if (const std::optional<size_t> code_column = CodeColumnOf(column)) {
    const Column numbers = parquet.Read(row_group, *code_column, Storage::kInt64);
    std::vector<uint32_t> codes(numbers.values<int64_t>().begin(), numbers.values<int64_t>().end());
    if (std::ranges::max(codes) >= dictionary.size()) {
      throw parquet.Damaged("a code is not in its dictionary");
    }
    return codes;
  }
  auto [distinct, positions] = parquet.ReadCoded(row_group, column, dictionary.shape().storage);
  std::vector<uint32_t> code_of(distinct.size());
  if (!reader_->Encode(order[column], distinct, code_of)) {
    throw parquet.Damaged("a value is not in its dictionary");
  }
  std::ranges::transform(positions, positions.begin(), [&code_of](uint32_t position) { return code_of[position]; });
  return std::move(positions);
}

std::shared_ptr<const cube::CodeBlock> IndexFile::Codes(size_t row_group, size_t column) const {
  return reader_->cache_.Get<cube::CodeBlock>(
      {number_, static_cast<uint32_t>(row_group), static_cast<uint32_t>(column)}, [&] {
        return std::make_shared<cube::CodeBlock>(ReadCodes(row_group, column),
                                                 reader_->dictionary(copy_->order[column]).size());
      });
}

std::shared_ptr<const cube::StateBlock> IndexFile::States(size_t row_group, StateId state) const {
  const auto stored = std::ranges::find(index_->stored_states, state);
  if (stored == index_->stored_states.end()) {
    return nullptr;
  }
  const auto column = static_cast<uint32_t>(copy_->order.size() + (stored - index_->stored_states.begin()));
  return reader_->cache_.Get<cube::StateBlock>({number_, static_cast<uint32_t>(row_group), column}, [&] {
    const Storage storage = measure::StoredType(reader_->segment().schema()[state], false).storage();
    return std::make_shared<cube::StateBlock>(footer_->parquet.Read(row_group, column, storage));
  });
}

}  // namespace kyanite::storage
