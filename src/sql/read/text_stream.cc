#include "sql/read/text_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/buffered.h>
#include <arrow/io/compressed.h>
#include <arrow/memory_pool.h>
#include <arrow/util/compression.h>

#include <memory>
#include <utility>

#include "base/activity.h"
#include "base/names.h"
#include "base/text.h"
#include "sql/duckdb/internal.h"
#include "sql/read/arrow_input.h"

namespace kyanite::sql {
namespace {

/// Of one request to an object store.
constexpr int64_t kBufferBytes = 4 << 20;

arrow::Status Stream(dd::ClientContext& context, const std::string& path, size_t piece_bytes,
                     const std::function<bool(std::string_view)>& take) {
  std::unique_ptr<arrow::util::Codec> codec;
  ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::io::InputStream> input,
                        arrow::io::BufferedInputStream::Create(kBufferBytes, arrow::default_memory_pool(),
                                                               OpenArrowInput(context, path)));
  if (IsCompressed(path)) {
    ARROW_ASSIGN_OR_RAISE(codec, arrow::util::Codec::Create(Lower(path).ends_with(".gz") ? arrow::Compression::GZIP
                                                                                         : arrow::Compression::ZSTD));
    ARROW_ASSIGN_OR_RAISE(input, arrow::io::CompressedInputStream::Make(codec.get(), input));
  }
  std::string piece(piece_bytes, '\0');
  for (;;) {
    CheckStopped();
    ARROW_ASSIGN_OR_RAISE(const int64_t count, input->Read(std::ssize(piece), piece.data()));
    if (count == 0 || !take(std::string_view(piece).substr(0, count))) {
      return arrow::Status::OK();
    }
  }
}

}  // namespace

void StreamText(const Database& database, const std::string& path, size_t piece_bytes,
                const std::function<bool(std::string_view)>& take) {
  try {
    const auto connection = database.ConnectUser("UTC");
    if (const arrow::Status status = Stream(*connection->context, path, piece_bytes, take); !status.ok()) {
      throw UserError(ErrorCode::kBadSource, "{} is cut short or damaged ({}). Copy it again.", path, status.message());
    }
  } catch (const dd::Exception& error) {
    throw UserError(ErrorCode::kBadSource, "In {}: {}", path,
                    SourceError(dd::ErrorData(error), ErrorCode::kBadSource).what());
  }
}

}  // namespace kyanite::sql
