#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "catalog/ledger.h"
#include "cubing/read/source_reader.h"
#include "cubing/read/star_sql.h"

// DuckDB finds a global dictionary's new values and joins its numbers to the fact rows, so it need not fit in memory.

namespace kyanite::cubing {

/// The values whose hash leaves this remainder. Each share can be numbered without a word to the others.
struct ValueShare {
  uint32_t number = 0;
  uint32_t count = 1;

  /// The number of the share of the column `value`.
  [[nodiscard]] std::string Sql() const { return fmt::format("CAST(hash(value) % {} AS BIGINT)", count); }
};

/// The SELECT of the column `value`, with each value of the state once.
[[nodiscard]] std::string DistinctValuesSql(const measure::State& state, const StarSource& source);

/// Numbers the `values` that the dictionary lacks, in a new file at `path` under `root`. They all lie in the share. It
/// reads all of the dictionary. One of many files is left with that one alone, which then has the share's earlier
/// values too.
void ExtendShare(catalog::GlobalDictionary& dictionary, const std::string& values, SourceReader& reader,
                 const std::filesystem::path& root, const std::string& path, ValueShare share);

/// Where a dictionary's new files go.
struct DictionaryFolder {
  const std::filesystem::path& root;
  std::function<std::string(std::string_view extension)> new_path;  ///< Under the root.
  std::string scratch;  ///< A local path, under the root or whole, for a file that is not published.
};

/// Numbers the `values` that the dictionary lacks, in a new file. Returns the SELECT of `value` and `id` for at least
/// those values. Of a file that has a finder it reads only the pages that they lie in.
[[nodiscard]] std::string ExtendDictionary(catalog::GlobalDictionary& dictionary, const std::string& values,
                                           SourceReader& reader, const DictionaryFolder& folder);

/// Merges the newest files until each is larger than all after it, and gives the large ones their finders.
void CompactDictionary(catalog::GlobalDictionary& dictionary, SourceReader& reader, const DictionaryFolder& folder);

/// A dictionary in which each of the integers is its own number, for a column of them that has become text or doubles.
/// Bitmaps of those integers then stay right as they are.
[[nodiscard]] catalog::GlobalDictionary NumberByValue(const Column& integers, const ValueType& type,
                                                      const std::filesystem::path& root, const std::string& path);

/// The SELECT of its columns `value` and `id`.
[[nodiscard]] std::string DictionarySql(const catalog::GlobalDictionary& dictionary, const std::filesystem::path& root);

}  // namespace kyanite::cubing
