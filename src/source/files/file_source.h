#pragma once

#include <string>
#include <vector>

#include "source/source.h"

namespace kyanite::source {

/// Files, local or remote. A piece is a file; but a CSV or JSON Lines file that has grown since the catalog last
/// described it stays the pieces that it was, and the new lines are one more.
class FileSource final : public Source {
 public:
  FileSource(model::TableDefinition table, std::vector<std::string> archived)
      : table_(std::move(table)), archived_(std::move(archived)) {}

  [[nodiscard]] Sight Look() const override;
  [[nodiscard]] Contents Identify(std::span<const FileStamp> seen, const Inquiry& inquiry,
                                  ThreadPool& pool) const override;

 private:
  model::TableDefinition table_;
  std::vector<std::string> archived_;
};

}  // namespace kyanite::source
