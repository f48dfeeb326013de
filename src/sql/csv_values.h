#pragma once

#include <memory>
#include <span>
#include <utility>

#include "base/column.h"
#include "sql/csv_file.h"

namespace kyanite {

/// A refusal that setting further options, to values which are not in doubt, would lift.
class MissingCsvOptions : public UserError {
 public:
  MissingCsvOptions(const UserError& error, CsvOptions options)
      : UserError(error), options_(std::make_shared<CsvOptions>(std::move(options))) {}

  /// The earlier ones and the further ones.
  [[nodiscard]] const CsvOptions& options() const { return *options_; }

 private:
  std::shared_ptr<const CsvOptions> options_;
};

/// Looks at a file's first rows, as text, and fills in what they show of its columns and its dates. Throws UserError,
/// with the line, the column and the value, for what the options would misread or leave as text.
void CheckCsvSample(CsvFile& file, std::span<const Column> sample, const CsvOptions& options, SourceReader& sql);

/// "In FILE, line 2, column 'c' has the value 'v'".
[[nodiscard]] std::string DescribeCsvValue(const CsvFile& file, const CsvValue& value, const CsvOptions& options,
                                           SourceReader& sql);

}  // namespace kyanite
