#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/segment.h"

namespace kyanite::catalog {

/// Some values of a global dictionary, in the columns `value` and `id`.
struct DictionaryFile : DataFile {
  /// Gives the numbers of some of them without a pass over all (storage/id_finder.h). A small file has none.
  std::optional<DataFile> finder;
};

/// Numbers the values that a bitmap counts, the same in all of a model's segments. A value keeps its number for good.
/// New values go into a new file, which is published with the first segment that uses them.
struct GlobalDictionary {
  uint64_t size = 0;  ///< All numbers are below it.
  std::vector<DictionaryFile> files;
  std::string salt;  ///< Of the finders' hashes.
};

/// The values that a partition column has had in one period. They only ever widen.
struct PeriodBounds {
  bool has_null = false;
  std::optional<std::pair<int64_t, int64_t>> numbers;  ///< The least and the greatest, as they are held.
  std::optional<std::pair<std::string, std::string>> texts;

  void Widen(const PeriodBounds& other);
};

/// A fact file that has been read whole.
struct FilePeriods {
  Piece piece;
  std::vector<model::Day>
      periods;  ///< The first days of those in which it has rows that pass the model's filter. Ascending.
};

/// Tells a file's rows in one period from other rows, in whichever order and file they come.
struct RowsDigest {
  uint64_t rows = 0;
  uint64_t sum = 0;              ///< Of the rows' hashes.
  std::vector<uint64_t> sample;  ///< The least few of them, in order.

  void Add(uint64_t hash);
  void Add(const RowsDigest& other);
};

/// A file that fed a segment which cannot be built again as it is: a frozen one, or one that keeps a lookup's old
/// values.
struct DigestedFile {
  Piece piece;
  std::map<model::Day, RowsDigest> periods;  ///< Those that lie in such segments, whatever the model's filter says.
};

/// The rows of some fact files that the model's inner joins dropped, with the columns that the model reads.
struct DroppedRows : StoredSnapshot {
  std::vector<Piece> files;
  std::string basis;  ///< A digest of all else that they depend on.
};

/// What a model's builds have learnt that belongs to no one segment.
struct Ledger {
  std::string basis;                   ///< A digest of the Identity of the star that it holds for.
  std::vector<FilePeriods> files;      ///< Sorted. Empty without a partition.
  std::vector<LookupVersion> lookups;  ///< Those that the model's filter reads, as they were for `files`.
  std::map<model::Day, PeriodBounds> bounds;
  std::map<std::string, GlobalDictionary> dictionaries;  ///< By DictionaryName.
  std::vector<DigestedFile> digests;
  std::vector<std::string> digested_columns;  ///< Of the fact table.
  std::set<model::Day> unfolded_years;        ///< The first days of those whose segments are to stay apart.
  std::vector<DroppedRows> dropped;           ///< No two have the same file.

  /// Null for a file that has not been read.
  [[nodiscard]] const FilePeriods* Find(const Piece& file) const;
  [[nodiscard]] std::vector<const DataFile*> Files() const;
};

}  // namespace kyanite::catalog
