#pragma once

#include <cstdint>
#include <ctime>
#include <string>

namespace kyanite::model {

/// Since 1970, of a moment as NowText writes it.
[[nodiscard]] inline int64_t SecondsOf(const std::string& moment) {
  std::tm parts{};
  strptime(moment.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts);
  return timegm(&parts);
}

}  // namespace kyanite::model
