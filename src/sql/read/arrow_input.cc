#include "sql/read/arrow_input.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/result.h>
#include <duckdb/common/file_system.hpp>

#include <algorithm>
#include <utility>

namespace kyanite::sql {
namespace {

namespace dd = duckdb;

class HandleFile final : public arrow::io::RandomAccessFile {  // NOLINT(misc-multiple-inheritance): Arrow's bases.
 public:
  explicit HandleFile(dd::unique_ptr<dd::FileHandle> file) : file_(std::move(file)) {}

  arrow::Status Close() override { return arrow::Status::OK(); }
  [[nodiscard]] bool closed() const override { return false; }
  [[nodiscard]] arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Result<int64_t> GetSize() override { return size_; }

  arrow::Status Seek(int64_t position) override {
    position_ = position;
    return arrow::Status::OK();
  }

  arrow::Result<int64_t> Read(int64_t count, void* out) override {
    count = std::min(count, std::max<int64_t>(size_ - position_, 0));
    if (count > 0) {
      file_->Read(out, count, position_);
    }
    position_ += count;
    return count;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t count) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(count));
    ARROW_ASSIGN_OR_RAISE(count, Read(count, buffer->mutable_data()));
    return arrow::SliceBuffer(std::move(buffer), 0, count);
  }

 private:
  dd::unique_ptr<dd::FileHandle> file_;
  int64_t size_ = static_cast<int64_t>(file_->GetFileSize());
  int64_t position_ = 0;
};

}  // namespace

std::shared_ptr<arrow::io::RandomAccessFile> OpenArrowInput(dd::ClientContext& context, const std::string& path) {
  return std::make_shared<HandleFile>(
      dd::FileSystem::GetFileSystem(context).OpenFile(path, dd::FileFlags::FILE_FLAGS_READ));
}

}  // namespace kyanite::sql
