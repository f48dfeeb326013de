#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/sources/copies.h"
#include "source/copy/copy_writer.h"
#include "source/kafka/topic_reader.h"

namespace kyanite::engine {

/// Copies a topic's messages in batches. A batch's file and its offsets are published in one transaction, and only on
/// top of the offsets that it was read from, so any number of copiers may work on one table and be killed at any time.
class TopicCopier {
 public:
  TopicCopier(Home& home, catalog::ProjectTable table, std::string time_zone, CopyOptions options);

  /// Publishes all that is committed by now. Without any, it renews the copy's `as_of` only if `renews`.
  void CatchUp(CopyReport& report, bool renews = true);
  /// The same from the start, into a copy that it does not publish.
  [[nodiscard]] catalog::TableCopy CopyAll(source::CopyFolder& folder, CopyReport& report);

  [[nodiscard]] const catalog::ProjectTable& table() const { return table_; }

 private:
  struct Batch;

  /// Where to read on from. Throws UserError if messages are lost.
  [[nodiscard]] source::Offsets Start(const catalog::TableCopy& copy, const source::TopicState& topic,
                                      CopyReport& report) const;
  [[nodiscard]] Batch Read(const source::Offsets& from, const source::TopicState& topic, source::CopyFolder& folder);
  void Write(const source::MessageBatch& messages, source::CopyFolder& folder, Batch& batch) const;
  /// False if another copier was quicker.
  bool Publish(const Batch& batch);
  void Reload();

  Home& home_;
  catalog::ProjectTable table_;
  std::string time_zone_;
  CopyOptions options_;
  source::TopicReader reader_;
  std::optional<source::CopyFolder> folder_;
  uint64_t backlog_ = 0;  // When the catching up began.
};

/// The copy with its origin and its columns, and no messages.
[[nodiscard]] catalog::TableCopy OutlineTopic(Home& home, const model::TableDefinition& table,
                                              const std::string& time_zone);

/// Whether `next` is the same topic as `old`, and its broker still has all that `old` has copied.
[[nodiscard]] bool CanReadAgain(const catalog::ProjectTable& old, const catalog::ProjectTable& next);

/// Joins the small files of those tables that are topics, as far as all their models have built them.
void MergeTopicFiles(Home& home, std::span<const std::string> keys);

}  // namespace kyanite::engine
