#pragma once

#include <string_view>

namespace kyanite {

/// One line on standard error, after the time. Control characters are escaped, so users' text cannot forge a line.
void Log(std::string_view message);

}  // namespace kyanite
