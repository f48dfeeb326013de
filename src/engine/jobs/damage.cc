#include <algorithm>
#include <map>
#include <set>

#include "engine/jobs/maintenance.h"
#include "storage/integrity.h"

namespace kyanite::engine {
namespace {

class DamageFinder {
 public:
  explicit DamageFinder(ModelDraft& draft) : draft_(draft) {}

  void SetAside() {
    CheckDictionaries();
    const std::vector<catalog::SegmentPointer> segments = draft_.segments();
    if (lost_states_.empty() && !AnyDamaged(catalog::FilesOf(segments))) {
      return;
    }
    const source::Backlog backlog = draft_.MakeBacklog();
    for (size_t number = 0; number < segments.size(); ++number) {
      const catalog::Segment& segment = *segments[number];
      catalog::Segment intact = segment;
      intact.pack = WithoutDamage(segment.pack);
      intact.lookups = WithoutDamage(segment.lookups);
      if (intact.pack == segment.pack && intact.lookups == segment.lookups) {
        continue;
      }
      if (!backlog.by_segment()[number].stale && !draft_.CanReadAgain(segment) &&
          (intact.lookups != segment.lookups || !draft_.gaps().AreCovered(intact))) {
        // The manifest keeps the file's name, so that a copy can be put back.
        throw UserError(ErrorCode::kDataLoss,
                        "{} The segment {} cannot be built again as it was, since its source has changed. Restore the "
                        "file from a backup, or drop the segment with `kyanite drop-segments`.",
                        last_damage_, segment.range.Label());
      }
      draft_.Put(std::move(intact));
    }
  }

 private:
  void CheckDictionaries() {
    const std::vector<measure::State>& states = draft_.model().schema.states;
    for (size_t state = 0; state < states.size(); ++state) {
      const std::string name = cubing::DictionaryName(states[state]).value_or("");
      if (!draft_.ledger().dictionaries.contains(name)) {
        continue;
      }
      const std::vector<catalog::DictionaryFile> files = draft_.ledger().dictionaries.at(name).files;
      for (size_t file = 0; file < files.size(); ++file) {
        if (files[file].finder && IsDamaged(*files[file].finder)) {
          draft_.EditLedger().dictionaries.at(name).files[file].finder.reset();
        }
      }
      if (std::ranges::any_of(files, [this](const catalog::DataFile& file) { return IsDamaged(file); })) {
        lost_states_.insert(IdAt<StateId>(state));
        draft_.EditLedger().dictionaries.erase(name);
      }
    }
  }

  bool IsDamaged(const catalog::DataFile& file) {
    const auto [entry, is_new] = verdicts_.try_emplace(file.path);
    if (const std::optional<std::string> fault = is_new ? check_.Find(file) : std::nullopt) {
      entry->second = true;
      last_damage_ = fmt::format("{} is damaged: {}.", (draft_.data_root() / file.path).string(), *fault);
      draft_.Note(last_damage_);
    }
    return entry->second;
  }

  bool AnyDamaged(const std::vector<const catalog::DataFile*>& files) {
    return std::ranges::any_of(files, [this](const catalog::DataFile* file) { return IsDamaged(*file); });
  }

  catalog::PackPointer WithoutDamage(const catalog::PackPointer& pack) {
    catalog::PackPointer& intact = packs_[pack];
    if (intact) {
      return intact;
    }
    catalog::Manifest manifest = pack->manifest();
    for (catalog::StoredDictionary& dictionary : manifest.dictionaries) {
      dictionary = !dictionary.path.empty() && IsDamaged(dictionary) ? catalog::StoredDictionary() : dictionary;
    }
    const size_t lost = std::erase_if(manifest.indexes, [&](const catalog::StoredIndex& index) {
      return AnyDamaged(catalog::Manifest{.indexes = {index}}.Files()) ||
             std::ranges::any_of(index.shape.states, [this](StateId id) { return lost_states_.contains(id); }) ||
             std::ranges::any_of(index.shape.dimensions,
                                 [&](DimensionId id) { return manifest.dictionaries[Position(id)].path.empty(); });
    });
    if (lost == 0) {
      return intact = pack;
    }
    return intact = std::make_shared<catalog::Pack>(pack->schema(), std::move(manifest));
  }

  catalog::LookupsPointer WithoutDamage(const catalog::LookupsPointer& lookups) {
    catalog::LookupsPointer& intact = lookups_[lookups];
    if (!intact) {
      const auto edited = std::make_shared<catalog::Lookups>(*lookups);
      const size_t lost =
          std::erase_if(edited->snapshots, [this](const catalog::DataFile& file) { return IsDamaged(file); });
      intact = lost == 0 ? lookups : edited;
    }
    return intact;
  }

  ModelDraft& draft_;
  storage::DamageCheck check_{draft_.data_root()};
  std::map<std::string, bool> verdicts_;  // By path, since packs share files.
  std::string last_damage_;
  std::set<StateId>
      lost_states_;  // Whose global dictionary is lost, so that their numbers would not agree with new ones.
  std::map<catalog::PackPointer, catalog::PackPointer> packs_;
  std::map<catalog::LookupsPointer, catalog::LookupsPointer> lookups_;
};

}  // namespace

void SetAsideDamage(ModelDraft& draft) {
  DamageFinder(draft).SetAside();
}

}  // namespace kyanite::engine
