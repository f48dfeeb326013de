#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/column.h"
#include "base/error.h"
#include "catalog/segment.h"

namespace kyanite::storage {

/// Reads what ParquetWriter wrote. Threads may share it. It keeps the footer, but no open file.
class ParquetReader {
 public:
  struct Coded {
    Column distinct;
    std::vector<uint32_t> positions;  ///< Into `distinct`, for each row.
  };

  /// Throws UserError if the file is not what its manifest says.
  ParquetReader(const std::filesystem::path& root, const catalog::DataFile& file);
  ~ParquetReader();

  [[nodiscard]] size_t columns() const;
  [[nodiscard]] size_t row_groups() const;
  [[nodiscard]] size_t rows(size_t row_group) const;
  [[nodiscard]] size_t bytes() const;  ///< Held in memory, roughly.
  [[nodiscard]] std::string note() const;

  /// Integers come back in 128 bits if the file has them so, whatever `storage` says.
  [[nodiscard]] Column Read(size_t row_group, size_t column, Storage storage) const;
  [[nodiscard]] Coded ReadCoded(size_t row_group, size_t column, Storage storage) const;

  /// The error for a file that does not hold what it should.
  [[nodiscard]] UserError Damaged(std::string_view cause) const;

 private:
  struct Parts;

  std::filesystem::path path_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kyanite::storage
