#include "base/piece.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.h"

namespace kyanite {
namespace {

constexpr std::string_view kRangeMark = "#bytes-";
constexpr size_t kDigits = 15;
constexpr size_t kRangeLength = kRangeMark.size() + (3 * kDigits) + 2;

bool IsRange(std::string_view path) {
  return path.size() > kRangeLength && path.substr(path.size() - kRangeLength).starts_with(kRangeMark);
}

bool HasFile(std::span<const Piece> pieces, std::string_view file) {
  const std::string ranges = fmt::format("{}{}", file, kRangeMark);
  const auto next = std::ranges::lower_bound(pieces, ranges, {}, &Piece::path);
  return FindPath(pieces, file) != nullptr || (next != pieces.end() && next->path.starts_with(ranges));
}

}  // namespace

std::string RangePath(std::string_view file, ByteRange range) {
  return fmt::format("{0}{1}{2:0{5}}-{3:0{5}}-{4:0{5}}", file, kRangeMark, range.start, range.end, range.header,
                     kDigits);
}

std::optional<ByteRange> RangeOf(std::string_view path) {
  if (!IsRange(path)) {
    return std::nullopt;
  }
  const auto field = [numbers = path.substr(path.size() - kRangeLength + kRangeMark.size())](size_t number) {
    return ParseNumber<uint64_t>(numbers.substr(number * (kDigits + 1), kDigits)).value_or(0);
  };
  return ByteRange{.header = field(2), .start = field(0), .end = std::max(field(0), field(1))};
}

std::string_view FileOf(std::string_view path) {
  return IsRange(path) ? path.substr(0, path.size() - kRangeLength) : path;
}

const Piece* FindPath(std::span<const Piece> pieces, std::string_view path) {
  const auto found = std::ranges::lower_bound(pieces, path, {}, &Piece::path);
  return found != pieces.end() && found->path == path ? &*found : nullptr;
}

bool Contains(std::span<const Piece> pieces, const Piece& piece) {
  return std::ranges::binary_search(pieces, piece);
}

std::string DescribeArrival(const Piece& piece) {
  return fmt::format("{} {}", FileOf(piece.path),
                     RangeOf(piece.path).value_or(ByteRange()).start != 0 ? "has new rows" : "is new");
}

std::string DescribeLoss(const Piece& piece, std::span<const Piece> now) {
  const std::string_view file = FileOf(piece.path);
  return fmt::format("{} {}", file, HasFile(now, file) ? "has changed" : "is gone");
}

std::optional<std::string> DescribeChange(std::span<const Piece> before, std::span<const Piece> now) {
  const auto [old, fresh] = std::ranges::mismatch(before, now);
  if (old != before.end() && !Contains(now, *old)) {
    return DescribeLoss(*old, now);
  }
  return fresh == now.end() ? std::nullopt : std::optional(DescribeArrival(*fresh));
}

}  // namespace kyanite
