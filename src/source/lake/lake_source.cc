#include "source/lake/lake_source.h"

#include <algorithm>

#include "base/number_text.h"
#include "source/lake/delta_table.h"
#include "source/lake/iceberg_table.h"
#include "storage/files.h"

namespace kyanite::source {
namespace {

using model::SourceFormat;

bool IsMetadataFile(std::string_view path) {
  return path.ends_with(".metadata.json") || path.ends_with(".metadata.json.gz");
}

std::optional<SourceFormat> FindFormat(const std::string& path) {
  if (IsMetadataFile(path)) {
    return SourceFormat::kIceberg;
  }
  if (storage::StampOf(path) || !storage::FolderExists(path)) {
    return std::nullopt;
  }
  if (storage::FolderExists(path + "/_delta_log")) {
    return SourceFormat::kDelta;
  }
  const std::string metadata = path + "/metadata";
  return storage::FolderExists(metadata) &&
                 std::ranges::any_of(storage::ListFiles(metadata), IsMetadataFile, &FileStamp::path)
             ? std::optional(SourceFormat::kIceberg)
             : std::nullopt;
}

std::string WithoutSlash(const std::string& path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

class IcebergSource final : public Source {
 public:
  explicit IcebergSource(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] Sight Look() const override { return SeeIcebergFile(IsMetadataFile(path_) ? path_ : CurrentFile()); }

 private:
  [[nodiscard]] std::optional<std::string> FindVersion(const std::string& stem) const {
    for (const char* ending : {".metadata.json", ".gz.metadata.json", ".metadata.json.gz", ""}) {
      if (std::string file = fmt::format("{}/metadata/{}{}", path_, stem, ending);
          IsMetadataFile(file) && storage::StampOf(file)) {
        return file;
      }
    }
    return std::nullopt;
  }

  /// The newest file may be that of a commit that failed, so only the hint tells. A writer renews it after its commit.
  [[nodiscard]] std::string CurrentFile() const {
    const std::string hint = path_ + "/metadata/version-hint.text";
    if (!storage::StampOf(hint)) {
      const bool exists = storage::FolderExists(path_ + "/metadata");
      throw UserError(exists ? ErrorCode::kBadSource : ErrorCode::kNotFound, "{} {}", path_,
                      exists ? "holds a table in Iceberg's format, and does not name its current version. Give the "
                               "table a `connection` to its catalog, or the current *.metadata.json file as its `path`."
                             : "holds no table in Iceberg's format.");
    }
    std::string text = storage::ReadBytes(hint);
    text.resize(text.find_last_not_of(" \r\n") + 1);
    std::optional<uint64_t> version = ParseNumber<uint64_t>(text);
    std::optional<std::string> file = FindVersion(version ? "v" + text : text);
    while (std::optional<std::string> next = version ? FindVersion(fmt::format("v{}", ++*version)) : std::nullopt) {
      file = std::move(next);
    }
    return file ? *file
                : throw UserError(ErrorCode::kBadSource, "{} names a version of the Iceberg table that is not there.",
                                  hint);
  }

  std::string path_;
};

}  // namespace

std::unique_ptr<Source> OpenLakeTable(const model::TableDefinition& table, const model::Table* known) {
  std::optional<SourceFormat> format = table.format;
  if (format && format != SourceFormat::kDelta && format != SourceFormat::kIceberg) {
    return nullptr;
  }
  if (table.paths.size() != 1) {
    return !format
               ? nullptr
               : throw model::ErrorAt(table.name.place, ErrorCode::kInvalidDefinition, "A lake table has one `path`.");
  }
  std::string path = WithoutSlash(table.paths.front().text);
  if (!format) {
    format = known == nullptr                          ? FindFormat(path)
             : known->state.starts_with(kDeltaState)   ? SourceFormat::kDelta
             : known->state.starts_with(kIcebergState) ? std::optional(SourceFormat::kIceberg)
                                                       : std::nullopt;
  }
  return format == SourceFormat::kDelta ? OpenDeltaTable(std::move(path), known)
         : format                       ? std::make_unique<IcebergSource>(std::move(path))
                                        : nullptr;
}

bool IsLakeTable(const std::string& path) {
  return FindFormat(WithoutSlash(path)).has_value();
}

}  // namespace kyanite::source
