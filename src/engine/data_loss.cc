#include "engine/data_loss.h"

#include <algorithm>

#include "base/text.h"
#include "storage/files.h"

namespace kyanite::engine {

source::Fate Fates::Of(const Piece& piece) {
  if (!piece.is_listed) {
    return source::FateOf(piece);
  }
  if (!listed_) {
    listed_.emplace();
    try {
      const std::shared_ptr<const model::Table> facts = PresentPieces(home_, project_, Lower(model_.fact.text));
      std::ranges::transform(facts->files, std::inserter(*listed_, listed_->end()), &Piece::version);
    } catch (const UserError&) {
      return source::Fate::kGone;
    }
  }
  return listed_->empty()                   ? source::Fate::kGone
         : listed_->contains(piece.version) ? source::Fate::kSame
                                            : source::Fate::kChanged;
}

void Fates::RefuseLoss(std::span<const catalog::SegmentPointer> segments, std::string_view action) {
  std::set<std::pair<Piece, bool>> checked;
  const auto check = [&](const Piece& piece, bool must_be_same) {
    if (!checked.emplace(piece, must_be_same).second) {
      return;
    }
    const std::string file(FileOf(piece.path));
    const std::optional<FileStamp> now = piece.is_listed ? std::nullopt : storage::StampOf(file);
    const bool is_gone = piece.is_listed ? Of(piece) == source::Fate::kGone : !now;
    const bool looks_alike = now && now->size == piece.size && now->modified_ns == piece.modified_ns;
    if (is_gone || (must_be_same && !looks_alike && Of(piece) != source::Fate::kSame)) {
      throw UserError(ErrorCode::kDataLoss,
                      "{} would delete built data of model '{}', and its source file {} {}. Put the file back, or "
                      "pass --allow-data-loss.",
                      action, model_.name.text, file, is_gone ? "is gone" : "has changed since it was frozen");
    }
  };
  std::set<const catalog::Lookups*> seen;
  for (const catalog::SegmentPointer& segment : segments) {
    for (const Piece& file : segment->fact_files) {
      check(file, segment->frozen);
    }
    if (seen.insert(segment->lookups.get()).second) {
      for (const catalog::LookupVersion& lookup : segment->lookups->versions) {
        for (const Piece& file : lookup.files) {
          if (!file.is_listed) {
            check(file, false);
          }
        }
      }
    }
  }
}

void RefuseLosingMessages(const catalog::ProjectTable& table, std::string_view action) {
  if (table.definition.topic && table.copy && !table.copy->Files().empty()) {
    throw UserError(ErrorCode::kDataLoss,
                    "{} would delete the messages that table '{}' has copied, which the broker may no longer have. "
                    "Pass --allow-data-loss to go on.",
                    action, table.definition.name.text);
  }
}

}  // namespace kyanite::engine
