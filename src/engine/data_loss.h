#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "engine/project_tables.h"

// What would be lost for good if built data were deleted.

namespace kyanite::engine {

/// What has become of the pieces of a model's fact table. It borrows its arguments.
class Fates {
 public:
  Fates(Home& home, const catalog::Project& project, const model::ModelDefinition& model)
      : home_(home), project_(project), model_(model) {}

  /// A listed piece has changed if its table no longer has it, and is gone only if the table is.
  [[nodiscard]] source::Fate Of(const Piece& piece);

  /// Throws UserError if source files of the segments are gone. `action` would lose their rows.
  void RefuseLoss(std::span<const catalog::SegmentPointer> segments, std::string_view action);

 private:
  Home& home_;
  const catalog::Project& project_;
  const model::ModelDefinition& model_;
  std::optional<std::set<uint64_t>> listed_;  // The versions of the present pieces; none if the table is gone.
};

/// Throws UserError if the table is a topic with messages, which its broker may no longer have.
void RefuseLosingMessages(const catalog::ProjectTable& table, std::string_view action);

}  // namespace kyanite::engine
