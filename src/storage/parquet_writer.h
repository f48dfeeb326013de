#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/column.h"
#include "catalog/segment.h"

namespace kyanite::storage {

struct ParquetColumn {
  std::string name;
  ValueType type;
  bool nullable = false;
  bool coded = false;  ///< Written with WriteCoded, and read with ParquetReader::ReadCoded.
};

/// Writes one Parquet file, a row group at a time and column by column. Failures are UserErrors that name the file.
class ParquetWriter {
 public:
  enum class Reader : uint8_t {
    kKyanite,
    kDuckDb,  ///< It skips row groups by their statistics, and is quickest on text with a dictionary.
  };

  /// Without a path the bytes are only counted.
  ParquetWriter(const std::optional<std::filesystem::path>& path, const std::vector<ParquetColumn>& columns,
                Reader reader = Reader::kKyanite);
  ~ParquetWriter();

  void BeginRowGroup();
  void Write(const Column& values);
  /// Row i is `distinct[positions[i]]`. If `distinct` holds NULL, that is its last row.
  void WriteCoded(const Column& distinct, std::span<const uint32_t> positions);

  /// Puts `note` into the footer, and describes the file but for its path. It is not yet synced.
  catalog::DataFile Finish(const std::string& note = "");

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::storage
