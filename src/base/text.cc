#include "base/text.h"

#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

namespace kyanite {
namespace {

char LowerLetter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

size_t EditDistance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (LowerLetter(letter) == LowerLetter(right[column - 1]) ? 0 : 1);
      diagonal = std::exchange(row[column], std::min({replaced, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
}

std::string Quote(std::string_view text, char mark) {
  std::string quoted(1, mark);
  for (const char letter : text) {
    quoted.append(letter == mark ? 2 : 1, letter);
  }
  return quoted + mark;
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerLetter);
  return lower;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), [](char letter) {
    return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  });
  return upper;
}

bool SameName(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, LowerLetter, LowerLetter);
}

std::string Suggest(std::string_view name, std::span<const std::string> candidates) {
  const auto nearest = std::ranges::min_element(
      candidates, {}, [name](const std::string& candidate) { return EditDistance(name, candidate); });
  return nearest == candidates.end() ? "" : fmt::format(" Did you mean '{}'?", *nearest);
}

std::string FreeName(const std::string& stem, const std::function<bool(const std::string&)>& is_taken) {
  std::string name = stem;
  for (int number = 2; is_taken(name); ++number) {
    name = fmt::format("{}_{}", stem, number);
  }
  return name;
}

std::string QuoteName(std::string_view text) {
  return Quote(text, '"');
}

std::string QuoteText(std::string_view text) {
  return Quote(text, '\'');
}

std::string StableDigest(std::string_view text) {
  return fmt::format("{:016x}", StableHash(text));
}

uint64_t StableHash(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

std::string FormatCount(uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string FormatBytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 999.95 && unit + 1 < kUnits.size(); ++unit) {
    amount /= 1000;
  }
  return fmt::format("{:.{}f} {}", amount, unit == 0 ? 0 : 1, kUnits[unit]);
}

}  // namespace kyanite
