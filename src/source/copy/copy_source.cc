#include "source/copy/copy_source.h"

#include "base/names.h"
#include "base/text.h"
#include "source/layout.h"
#include "storage/integrity.h"

namespace kyanite::source {
namespace {

Layout LayoutOf(const catalog::TableCopy& copy, const std::filesystem::path& root, const model::Table* known) {
  Layout layout{.rewrites = copy.rewrites};
  for (const model::TableColumn& column : copy.columns) {
    layout.fields.push_back({.name = column.name, .type = column.type.name, .stored_names = {column.name}});
  }
  storage::DamageCheck damage(root);
  for (const catalog::CopiedFile& file : copy.files) {
    const std::string path = root / file.path;
    const bool is_known = known != nullptr && FindPath(known->files, path) != nullptr;
    if (const std::optional<std::string> fault = is_known ? std::nullopt : damage.Find(file)) {
      throw storage::DamagedFile(path, *fault);
    }
    layout.files.push_back({{.path = path, .size = file.bytes, .version = file.version, .is_listed = true}});
  }
  return layout;
}

class CopySource final : public Source {
 public:
  CopySource(std::shared_ptr<const catalog::TableCopy> copy, const std::filesystem::path& root)
      : copy_(std::move(copy)), root_(AbsolutePath(root)) {}

  [[nodiscard]] Sight Look() const override {
    std::string state = root_;
    for (const model::TableColumn& column : copy_->columns) {
      state += QuoteName(column.name) + column.type.name;
    }
    for (const catalog::CopiedFile& file : copy_->files) {
      state += file.path;
    }
    return {.state = "copy " + StableDigest(state),
            .read = [copy = copy_, root = root_](const model::Table* known) { return LayoutOf(*copy, root, known); }};
  }

 private:
  std::shared_ptr<const catalog::TableCopy> copy_;
  std::filesystem::path root_;
};

}  // namespace

std::unique_ptr<Source> OpenCopy(std::shared_ptr<const catalog::TableCopy> copy,
                                 const std::filesystem::path& data_root) {
  return std::make_unique<CopySource>(std::move(copy), data_root);
}

}  // namespace kyanite::source
