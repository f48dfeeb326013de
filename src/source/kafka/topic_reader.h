#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/connection.h"

namespace kyanite::source {

/// By partition.
using Offsets = std::map<int32_t, int64_t>;

struct TopicState {
  std::string id;  ///< Another for a topic that was deleted and made again.
  Offsets first;   ///< That the broker still has.
  Offsets end;     ///< Of what is committed.
};

struct MessageBatch {
  struct Message {
    int32_t partition = 0;
    int64_t offset = 0;
    size_t start = 0;
    size_t size = 0;
  };

  std::string bytes;
  std::vector<Message> messages;
  Offsets next;  ///< After them.

  [[nodiscard]] std::string_view TextOf(const Message& message) const {
    return std::string_view(bytes).substr(message.start, message.size);
  }
};

/// Reads the committed messages of Kafka's topics. It stores no offsets at the broker. Faults are UserErrors.
class TopicReader {
 public:
  TopicReader(const model::ConnectionDefinition& connection, std::string topic);
  ~TopicReader();

  [[nodiscard]] std::vector<std::string> ListTopics();
  [[nodiscard]] TopicState Look();
  /// Reads until each partition has come at least to its `end`, or the batch has `most_bytes`. `check` may throw.
  [[nodiscard]] MessageBatch Read(const Offsets& from, const Offsets& end, size_t most_bytes,
                                  const std::function<void()>& check);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// How many offsets lie between the two.
[[nodiscard]] uint64_t CountBehind(const Offsets& next, const Offsets& end);

}  // namespace kyanite::source
