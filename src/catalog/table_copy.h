#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/piece.h"
#include "catalog/pack.h"
#include "model/table.h"

namespace kyanite::catalog {

struct CopiedFile : DataFile {
  uint64_t rows = 0;
  uint64_t version = 0;  ///< As a Piece's.
  std::string period;    ///< Of a database's table.
};

/// A database's table or a topic, as Parquet files among the data files.
struct TableCopy {
  std::string revision;  ///< Another each time that it is stored.
  std::string origin;    ///< A digest of what its definition says is copied.
  std::string as_of;     ///< It has all that was committed before this moment. ISO 8601, UTC.
  std::vector<model::TableColumn> columns;
  std::vector<CopiedFile> files;

  std::map<std::string, std::string> fingerprints;  ///< By period, as the database computed them.

  // Of a topic.
  std::string topic_id;
  std::map<int32_t, int64_t> first_offsets;  ///< By partition.
  std::map<int32_t, int64_t> next_offsets;
  std::vector<CopiedFile> set_aside;  ///< The messages that do not parse.
  std::vector<Rewrite> rewrites;      ///< The latest merges of files, oldest first.

  [[nodiscard]] std::vector<const DataFile*> Files() const;
  [[nodiscard]] std::vector<std::string> Folders() const;
};

}  // namespace kyanite::catalog
