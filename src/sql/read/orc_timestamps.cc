#include "sql/read/orc_timestamps.h"

#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <orc/OrcFile.hh>

#include <algorithm>
#include <list>
#include <utility>

#include "base/error.h"

namespace kyanite::sql {
namespace {

class Input final : public orc::InputStream {
 public:
  Input(duckdb::ClientContext& context, std::string path)
      : path_(std::move(path)), file_(OpenArrowInput(context, path_)) {}

  [[nodiscard]] uint64_t getLength() const override { return file_->GetSize().ValueOr(0); }
  [[nodiscard]] uint64_t getNaturalReadSize() const override { return 128 << 10; }
  [[nodiscard]] const std::string& getName() const override { return path_; }

  void read(void* buffer, uint64_t length, uint64_t offset) override {
    const arrow::Result<int64_t> got =
        file_->ReadAt(static_cast<int64_t>(offset), static_cast<int64_t>(length), buffer);
    if (!got.ok() || std::cmp_not_equal(*got, length)) {
      throw UserError(ErrorCode::kBadSource, "Cannot read {}: {}", path_,
                      got.ok() ? "it ends early" : got.status().message());
    }
  }

 private:
  std::string path_;
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
};

}  // namespace

struct OrcTimestamps::Parts {
  std::vector<int> columns;
  std::unique_ptr<orc::Reader> file;
  std::unique_ptr<orc::RowReader> rows;
  std::unique_ptr<orc::ColumnVectorBatch> batch;
};

OrcTimestamps::OrcTimestamps(duckdb::ClientContext& context, const std::string& path, int64_t stripe,
                             std::vector<int> columns)
    : parts_(
          std::make_unique<Parts>(std::move(columns), orc::createReader(std::make_unique<Input>(context, path), {}))) {
  const std::unique_ptr<orc::StripeInformation> place = parts_->file->getStripe(stripe);
  orc::RowReaderOptions options;
  options.range(place->getOffset(), place->getLength());
  options.include(std::list<uint64_t>(parts_->columns.begin(), parts_->columns.end()));
  parts_->rows = parts_->file->createRowReader(options);
}

OrcTimestamps::~OrcTimestamps() = default;

void OrcTimestamps::Next(size_t rows) {
  if (!parts_->batch || parts_->batch->capacity != rows) {
    parts_->batch = parts_->rows->createRowBatch(rows);
  }
  KYANITE_CHECK(parts_->rows->next(*parts_->batch) && parts_->batch->numElements == rows);
}

Column OrcTimestamps::Microseconds(int column) const {
  const auto& fields = dynamic_cast<const orc::StructVectorBatch&>(*parts_->batch).fields;
  const auto& times = dynamic_cast<const orc::TimestampVectorBatch&>(
      *fields[std::ranges::find(parts_->columns, column) - parts_->columns.begin()]);
  Column values(Storage::kInt64);
  values.Pad(parts_->batch->numElements, false);
  for (size_t row = 0; row < values.size(); ++row) {
    if (times.hasNulls && times.notNull.data()[row] == 0) {
      values.SetNull(row);
    } else {
      values.values<int64_t>()[row] = (times.data.data()[row] * 1'000'000) + (times.nanoseconds.data()[row] / 1000);
    }
  }
  return values;
}

}  // namespace kyanite::sql
