#include "cli/environment.h"

#include <cstdlib>

#include "base/error.h"
#include "base/names.h"
#include "base/number_text.h"
#include "cli/byte_size.h"

namespace kyanite {
namespace {

std::string Variable(const char* name, const char* otherwise = "") {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

void ReadSeconds(const char* name, std::chrono::seconds& target) {
  const std::string text = Variable(name);
  if (const uint32_t seconds = ParseNumber<uint32_t>(text).value_or(0); seconds != 0) {
    target = std::chrono::seconds(seconds);
  } else if (!text.empty()) {
    throw UserError(ErrorCode::kBadRequest, "{} is '{}', which is no whole number of seconds above 0.", name, text);
  }
}

}  // namespace

EngineOptions OptionsFromEnvironment() {
  EngineOptions options{.home = Variable("KYANITE_HOME", ".kyanite"),
                        .cluster = {Variable("KYANITE_CATALOG"), Variable("KYANITE_STORAGE")}};
  ClusterOptions& cluster = options.cluster;
  if (cluster.storage.find("://") != std::string::npos &&
      (!IsRemote(cluster.storage) || HasCredentials(cluster.storage))) {
    throw UserError(ErrorCode::kBadRequest,
                    "KYANITE_STORAGE must be a folder, or an s3:// or hdfs:// URL without credentials.");
  }
  if (const std::string size = Variable("KYANITE_CACHE_SIZE"); !size.empty()) {
    const std::optional<uint64_t> bytes = ParseByteSize(size);
    if (!bytes) {
      throw UserError(ErrorCode::kBadRequest, "KYANITE_CACHE_SIZE is '{}', which is no size like 2GB or 512MB.", size);
    }
    cluster.cache_bytes = *bytes;
  }
  ReadSeconds("KYANITE_LEASE_SECONDS", cluster.lease);
  ReadSeconds("KYANITE_GRACE_SECONDS", cluster.grace);
  return options;
}

}  // namespace kyanite
