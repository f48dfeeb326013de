#include "source/kafka/topic_reader.h"

#include <librdkafka/rdkafka.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <span>
#include <utility>

#include "base/text.h"
#include "source/connections.h"

namespace kyanite::source {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kTimeoutMilliseconds = 6000;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::map<std::string, std::string> SettingsOf(const model::ConnectionDefinition& connection) {
  const model::Address address = model::AddressOf(connection);
  const std::string mode = address.Option("sslmode", address.user.empty() ? "disable" : "verify-full");
  const bool has_tls = mode != "disable";
  std::map<std::string, std::string> settings{
      {"bootstrap.servers", address.hosts},
      {"client.id", "kyanite"},
      {"security.protocol",
       address.user.empty() ? (has_tls ? "ssl" : "plaintext") : (has_tls ? "sasl_ssl" : "sasl_plaintext")},
      {"enable.ssl.certificate.verification", mode == "require" ? "false" : "true"},
      {"ssl.endpoint.identification.algorithm", mode == "require" ? "none" : "https"},
      {"isolation.level", "read_committed"},
      {"enable.auto.commit", "false"},
      {"enable.auto.offset.store", "false"},
      {"auto.offset.reset", "error"},
      {"enable.partition.eof", "true"},
      {"enable.metrics.push", "false"},
      {"check.crcs", "true"},
      {"fetch.wait.max.ms", "50"},  // Other requests wait behind a fetch.
      {"fetch.queue.backoff.ms", "10"},
      {"fetch.max.bytes", "8388608"},
      {"queued.max.messages.kbytes", "32768"},
      {"log_level", "0"}};
  if (!address.user.empty()) {
    settings.insert({{"sasl.mechanism", Upper(address.Option("mechanism", "plain"))},
                     {"sasl.username", address.user},
                     {"sasl.password", SecretOf(connection)}});
    if (settings["sasl.mechanism"] != "PLAIN" && !settings["sasl.mechanism"].starts_with("SCRAM-SHA-")) {
      throw FaultOf(connection, ErrorCode::kNotSupported,
                    "its mechanism must be plain, scram-sha-256 or scram-sha-512.");
    }
  }
  for (const auto& [option, setting] :
       {std::pair("sslrootcert", "ssl.ca.location"), std::pair("sslcert", "ssl.certificate.location"),
        std::pair("sslkey", "ssl.key.location")}) {
    if (address.options.contains(option)) {
      settings[setting] = address.Option(option);
    }
  }
  return settings;
}

}  // namespace

struct TopicReader::Parts {
  model::ConnectionDefinition connection;
  std::string name;
  std::string last_error;  // That the client has reported in the background.
  Owned<rd_kafka_t> client{nullptr, rd_kafka_destroy};
  Owned<rd_kafka_topic_t> topic{nullptr, rd_kafka_topic_destroy};
  Owned<rd_kafka_queue_t> queue{nullptr, rd_kafka_queue_destroy};
  Offsets positions;  // Of the partitions that are being fetched.

  /// With the reason why the broker is out of reach, which is more than a timeout says.
  [[nodiscard]] UserError Fault(std::string_view cause) {
    rd_kafka_poll(client.get(), 0);
    return FaultOf(connection, ErrorCode::kBusy,
                   last_error.empty() ? std::string(cause) : std::exchange(last_error, ""));
  }

  void StopFetching() {
    for (const auto& [partition, offset] : std::exchange(positions, {})) {
      rd_kafka_consume_stop(topic.get(), partition);
    }
    queue.reset();
  }

  void Fetch(const Offsets& from) {
    StopFetching();
    if (!topic) {
      topic.reset(rd_kafka_topic_new(client.get(), name.c_str(), nullptr));
    }
    queue.reset(rd_kafka_queue_new(client.get()));
    for (const auto& [partition, offset] : from) {
      if (rd_kafka_consume_start_queue(topic.get(), partition, offset, queue.get()) != 0) {
        throw Fault(rd_kafka_err2str(rd_kafka_last_error()));
      }
      positions[partition] = offset;
    }
  }

  /// Has `send` make a request of the admin's interface, and returns its result.
  template <typename Send>
  Owned<rd_kafka_event_t> Ask(rd_kafka_admin_op_t operation, Send send) {
    const Owned<rd_kafka_AdminOptions_t> options(rd_kafka_AdminOptions_new(client.get(), operation),
                                                 rd_kafka_AdminOptions_destroy);
    rd_kafka_AdminOptions_set_request_timeout(options.get(), kTimeoutMilliseconds, nullptr, 0);
    const Owned<rd_kafka_queue_t> replies(rd_kafka_queue_new(client.get()), rd_kafka_queue_destroy);
    send(options.get(), replies.get());
    Owned<rd_kafka_event_t> reply(rd_kafka_queue_poll(replies.get(), 2 * kTimeoutMilliseconds), rd_kafka_event_destroy);
    if (!reply || rd_kafka_event_error(reply.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw Fault(reply ? rd_kafka_event_error_string(reply.get()) : "the broker does not answer.");
    }
    rd_kafka_poll(client.get(), 0);
    last_error.clear();
    return reply;
  }

  Offsets ListOffsets(int32_t partitions, rd_kafka_OffsetSpec_t which) {
    const Owned<rd_kafka_topic_partition_list_t> wanted(rd_kafka_topic_partition_list_new(partitions),
                                                        rd_kafka_topic_partition_list_destroy);
    for (int32_t partition = 0; partition < partitions; ++partition) {
      rd_kafka_topic_partition_list_add(wanted.get(), name.c_str(), partition)->offset = which;
    }
    const auto reply =
        Ask(RD_KAFKA_ADMIN_OP_LISTOFFSETS, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
          rd_kafka_AdminOptions_set_isolation_level(options, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED);
          rd_kafka_ListOffsets(client.get(), wanted.get(), options, replies);
        });
    size_t count = 0;
    const auto* const* results =
        rd_kafka_ListOffsets_result_infos(rd_kafka_event_ListOffsets_result(reply.get()), &count);
    Offsets offsets;
    for (const rd_kafka_ListOffsetsResultInfo_t* result : std::span(results, count)) {
      const rd_kafka_topic_partition_t* own = rd_kafka_ListOffsetsResultInfo_topic_partition(result);
      if (own->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        throw Fault(fmt::format("partition {} of topic {}: {}", own->partition, name, rd_kafka_err2str(own->err)));
      }
      offsets[own->partition] = own->offset;
    }
    return offsets;
  }

  /// Adds it to the batch, or notes the end of a partition, beyond which lie only markers and aborted messages.
  void Take(const rd_kafka_message_t& message, MessageBatch& batch) {
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      throw FaultOf(connection, ErrorCode::kDataLoss,
                    fmt::format("topic {} no longer has offset {} of partition {}.", name, positions[message.partition],
                                message.partition));
    }
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && message.err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      throw FaultOf(connection, ErrorCode::kBadSource,
                    fmt::format("topic {}: {}", name, rd_kafka_message_errstr(&message)));
    }
    int64_t& position = positions.at(message.partition);
    if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR && message.offset >= position) {
      batch.messages.push_back({message.partition, message.offset, batch.bytes.size(), message.len});
      batch.bytes.append(static_cast<const char*>(message.payload), message.len);
    }
    position = std::max(position, message.offset + (message.err == RD_KAFKA_RESP_ERR_NO_ERROR ? 1 : 0));
  }
};

TopicReader::TopicReader(const model::ConnectionDefinition& connection, std::string topic)
    : parts_(std::make_unique<Parts>(connection, std::move(topic))) {
  std::array<char, 512> error{};
  Owned<rd_kafka_conf_t> settings(rd_kafka_conf_new(), rd_kafka_conf_destroy);
  for (const auto& [key, value] : SettingsOf(connection)) {
    if (rd_kafka_conf_set(settings.get(), key.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      throw FaultOf(connection, ErrorCode::kInvalidDefinition, error.data());
    }
  }
  rd_kafka_conf_set_opaque(settings.get(), parts_.get());
  rd_kafka_conf_set_error_cb(settings.get(), [](rd_kafka_t* /*client*/, int code, const char* reason, void* parts) {
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {  // Without the times in it, an outage reads the same each time.
      const std::string_view text = reason;
      static_cast<Parts*>(parts)->last_error = text.substr(0, text.find(" (after "));
    }
  });
  parts_->client.reset(rd_kafka_new(RD_KAFKA_CONSUMER, settings.get(), error.data(), error.size()));
  if (!parts_->client) {
    throw FaultOf(connection, ErrorCode::kBadSource, error.data());
  }
  std::ignore = settings.release();  // The client has taken them.
}

TopicReader::~TopicReader() {
  parts_->StopFetching();
}

std::vector<std::string> TopicReader::ListTopics() {
  const rd_kafka_metadata_t* found = nullptr;
  if (const rd_kafka_resp_err_t error =
          rd_kafka_metadata(parts_->client.get(), 1, nullptr, &found, kTimeoutMilliseconds);
      error != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw parts_->Fault(rd_kafka_err2str(error));
  }
  const Owned<const rd_kafka_metadata_t> metadata(found, rd_kafka_metadata_destroy);
  std::vector<std::string> names;
  for (const rd_kafka_metadata_topic_t& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    if (!std::string_view(topic.topic).starts_with("__")) {
      names.emplace_back(topic.topic);
    }
  }
  return names;
}

TopicState TopicReader::Look() {
  const char* name = parts_->name.c_str();
  const Owned<rd_kafka_TopicCollection_t> topics(rd_kafka_TopicCollection_of_topic_names(&name, 1),
                                                 rd_kafka_TopicCollection_destroy);
  const auto reply =
      parts_->Ask(RD_KAFKA_ADMIN_OP_DESCRIBETOPICS, [&](rd_kafka_AdminOptions_t* options, rd_kafka_queue_t* replies) {
        rd_kafka_DescribeTopics(parts_->client.get(), topics.get(), options, replies);
      });
  size_t count = 0;
  const rd_kafka_TopicDescription_t* topic =
      *rd_kafka_DescribeTopics_result_topics(rd_kafka_event_DescribeTopics_result(reply.get()), &count);
  if (const rd_kafka_error_t* error = rd_kafka_TopicDescription_error(topic);
      error != nullptr && rd_kafka_error_code(error) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    throw FaultOf(parts_->connection,
                  rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ? ErrorCode::kNotFound
                                                                                        : ErrorCode::kBadSource,
                  fmt::format("topic {}: {}", name, rd_kafka_error_string(error)));
  }
  rd_kafka_TopicDescription_partitions(topic, &count);
  const auto partitions = static_cast<int32_t>(count);
  return {rd_kafka_Uuid_base64str(rd_kafka_TopicDescription_topic_id(topic)),
          parts_->ListOffsets(partitions, RD_KAFKA_OFFSET_SPEC_EARLIEST),
          parts_->ListOffsets(partitions, RD_KAFKA_OFFSET_SPEC_LATEST)};
}

MessageBatch TopicReader::Read(const Offsets& from, const Offsets& end, size_t most_bytes,
                               const std::function<void()>& check) {
  constexpr std::chrono::seconds kPatience(20);
  constexpr size_t kBytesPerMessage = 48;  // What it takes besides its text, once it is parsed.
  constexpr int kWaitMilliseconds = 100;
  constexpr size_t kCheckEvery = 1024;
  MessageBatch batch{.next = from};
  if (CountBehind(from, end) == 0) {
    return batch;
  }
  if (from != parts_->positions) {
    parts_->Fetch(from);
  }
  try {
    Clock::time_point heard_at = Clock::now();
    for (size_t taken = 0; batch.bytes.size() + (kBytesPerMessage * batch.messages.size()) < most_bytes;) {
      const Owned<rd_kafka_message_t> message(rd_kafka_consume_queue(parts_->queue.get(), kWaitMilliseconds),
                                              rd_kafka_message_destroy);
      if (message) {
        parts_->Take(*message, batch);
        const auto own_end = end.find(message->partition);
        if ((own_end == end.end() || parts_->positions.at(message->partition) >= own_end->second) &&
            CountBehind(parts_->positions, end) == 0) {
          break;
        }
      }
      if (!message || ++taken % kCheckEvery == 0) {
        check();
        if (std::exchange(taken, 0) != 0) {
          heard_at = Clock::now();
        } else if (Clock::now() - heard_at > kPatience) {
          throw parts_->Fault("the broker has stopped sending.");
        }
      }
    }
  } catch (...) {
    parts_->StopFetching();
    throw;
  }
  batch.next = parts_->positions;
  return batch;
}

uint64_t CountBehind(const Offsets& next, const Offsets& end) {
  uint64_t count = 0;
  for (const auto& [partition, offset] : end) {
    const auto own = next.find(partition);
    count += std::max<int64_t>(offset - (own == next.end() ? 0 : own->second), 0);
  }
  return count;
}

}  // namespace kyanite::source
