#include "server/postgres/encoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

#include "dialect/arrays.h"
#include "server/postgres/bytes.h"
#include "server/postgres/fault.h"
#include "server/postgres/numeric.h"
#include "server/postgres/temporal.h"

namespace kyanite::server::postgres {
namespace {

/// An integer's base may follow.
template <typename T, typename... Base>
T Number(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  if (error != std::errc() || end != text.data() + text.size()) {
    throw Fault(sqlstate::kOutOfRange, "'{}' does not fit its column's type.", text);
  }
  return value;
}

/// DuckDB prints some bytes as they are, and the others as \xAB.
std::string BytesOfBlob(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const bool is_escape = text.starts_with("\\x") && text.size() >= 4;
    bytes += is_escape ? static_cast<char>(Number<uint8_t>(text.substr(2, 2), 16)) : text.front();
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

/// The fewest digits that give the value back, with an exponent where printf's %g has one.
template <typename T>
void AppendFloat(T value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
    return;
  }
  const T size = std::abs(value);
  const bool is_plain = size == 0 || (size >= T{1e-4} && size < std::pow(10.0, std::numeric_limits<T>::digits10));
  std::array<char, 32> digits{};
  const auto style = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  out.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, style).ptr);
}

void AppendText(const Scalar& type, std::string_view text, std::string& out) {
  switch (type.kind) {
    case Kind::kBoolean:
      out += text.substr(0, 1);
      break;
    case Kind::kNumeric:
      out += text.starts_with('.') || text.starts_with("-.") ? Decimal::Parse(text).Text() : text;
      break;
    case Kind::kFloat:
      type.bytes == sizeof(float) ? AppendFloat(Number<float>(text), out) : AppendFloat(Number<double>(text), out);
      break;
    case Kind::kBytes:
      out += "\\x";
      for (const char byte : BytesOfBlob(text)) {
        fmt::format_to(std::back_inserter(out), "{:02x}", static_cast<uint8_t>(byte));
      }
      break;
    case Kind::kDate:
    case Kind::kTime:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      AppendTemporal(text, out);
      break;
    case Kind::kInterval:
      AppendInterval(ReadInterval(text), out);
      break;
    default:
      out += text;
  }
}

void AppendUuid(std::string_view text, std::string& out) {
  while (!text.empty()) {
    text.remove_prefix(text.starts_with('-') ? 1 : 0);
    AppendInteger(out, Number<uint8_t>(text.substr(0, 2), 16));
    text.remove_prefix(std::min<size_t>(text.size(), 2));
  }
}

void AppendBinary(const Scalar& type, std::string_view text, std::string& out) {
  switch (type.kind) {
    case Kind::kBoolean:
      AppendInteger<uint8_t>(out, text == "true" ? 1 : 0);
      break;
    case Kind::kInteger:
      type.bytes == 2   ? AppendInteger(out, Number<int16_t>(text))
      : type.bytes == 4 ? AppendInteger(out, Number<int32_t>(text))
                        : AppendInteger(out, Number<int64_t>(text));
      break;
    case Kind::kOid:
      AppendInteger(out, Number<Oid>(text));
      break;
    case Kind::kNumeric:
      AppendBinaryNumeric(Decimal::Parse(text), out);
      break;
    case Kind::kFloat:
      type.bytes == sizeof(float) ? AppendInteger(out, std::bit_cast<uint32_t>(Number<float>(text)))
                                  : AppendInteger(out, std::bit_cast<uint64_t>(Number<double>(text)));
      break;
    case Kind::kUuid:
      AppendUuid(text, out);
      break;
    case Kind::kDate:
      AppendInteger(out, ReadDate(text));
      break;
    case Kind::kTime:
      AppendInteger(out, ReadTime(text).microseconds);
      break;
    case Kind::kTimeTz:
      AppendInteger(out, ReadTime(text).microseconds);
      AppendInteger(out, ReadTime(text).seconds_west);
      break;
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      AppendInteger(out, ReadTimestamp(text));
      break;
    case Kind::kInterval: {
      const Interval interval = ReadInterval(text);
      AppendInteger(out, interval.microseconds);
      AppendInteger(out, interval.days);
      AppendInteger(out, interval.months);
      break;
    }
    case Kind::kBytes:
      out += BytesOfBlob(text);
      return;
    case Kind::kJsonb:
      out += '\1';  // The format's version.
      [[fallthrough]];
    case Kind::kText:
      out += text;
  }
}

void AppendTextArray(const Scalar& type, const dialect::Elements& elements, std::string& out) {
  out += '{';
  std::string text;
  for (const auto& element : elements) {
    out += &element == elements.data() ? "" : ",";
    if (element) {
      text.clear();
      AppendText(type, *element, text);
      dialect::AppendArrayElement(text, out);
    } else {
      out += "NULL";
    }
  }
  out += '}';
}

void AppendBinaryArray(const Scalar& type, const dialect::Elements& elements, std::string& out) {
  AppendInteger<int32_t>(out, elements.empty() ? 0 : 1);  // Dimensions.
  AppendInteger<int32_t>(out, std::ranges::any_of(elements, [](const auto& element) { return !element; }) ? 1 : 0);
  AppendInteger(out, type.oid);
  if (!elements.empty()) {
    AppendInteger(out, static_cast<int32_t>(elements.size()));
    AppendInteger<int32_t>(out, 1);  // The first subscript.
  }
  for (const auto& element : elements) {
    if (element) {
      const size_t length = ReserveLength(out);
      AppendBinary(type, *element, out);
      FillLength(out, length);
    } else {
      AppendInteger<int32_t>(out, -1);
    }
  }
}

void EncodeFloat(const Scalar& type, Format format, double value, std::string& out) {
  const auto single = static_cast<float>(type.bytes == sizeof(float) ? value : 0);
  if (format == Format::kText) {
    type.bytes == sizeof(float) ? AppendFloat(single, out) : AppendFloat(value, out);
  } else {
    type.bytes == sizeof(float) ? AppendInteger(out, std::bit_cast<uint32_t>(single))
                                : AppendInteger(out, std::bit_cast<uint64_t>(value));
  }
}

/// PostgreSQL counts from 2000, and DuckDB from 1970. Returns false for a time so far away that it may be infinite, or
/// beyond PostgreSQL's.
template <typename T>
bool EncodeTime(int64_t value, int64_t units_per_day, std::string& out) {
  constexpr int64_t kDaysTo2000 = 10'957;
  constexpr int64_t kMostDays = 2'000'000;
  if (std::abs(value / units_per_day) > kMostDays) {
    return false;
  }
  AppendInteger(out, static_cast<T>(value - (kDaysTo2000 * units_per_day)));
  return true;
}

bool EncodeBinaryInteger(const Scalar& type, int64_t value, std::string& out) {
  constexpr int64_t kMicrosecondsPerDay = 86'400'000'000;
  switch (type.kind) {
    case Kind::kBoolean:
      AppendInteger(out, static_cast<uint8_t>(value));
      return true;
    case Kind::kInteger:
      type.bytes == 2   ? AppendInteger(out, static_cast<int16_t>(value))
      : type.bytes == 4 ? AppendInteger(out, static_cast<int32_t>(value))
                        : AppendInteger(out, value);
      return true;
    case Kind::kDate:
      return EncodeTime<int32_t>(value, 1, out);
    case Kind::kTimestamp:
      return EncodeTime<int64_t>(value, kMicrosecondsPerDay, out);
    default:
      return false;
  }
}

}  // namespace

bool EncodeHeld(const Type& type, Format format, const ValueType& held, const Column& values, size_t row,
                std::string& out) {
  if (held.kind == TypeKind::kFloat) {
    EncodeFloat(*type.scalar, format, values.values<double>()[row], out);
    return true;
  }
  if (values.storage() != Storage::kInt64) {
    return false;
  }
  const int64_t value = values.values<int64_t>()[row];
  if (format == Format::kText && type.scalar->kind == Kind::kInteger) {
    const fmt::format_int digits(value);
    out.append(digits.data(), digits.size());
    return true;
  }
  return format == Format::kBinary && EncodeBinaryInteger(*type.scalar, value, out);
}

void EncodeValue(const Type& type, Format format, std::string_view text, std::string& out) {
  if (type.is_array) {
    (format == Format::kText ? AppendTextArray : AppendBinaryArray)(*type.scalar, dialect::SplitDuckDbList(text), out);
  } else {
    (format == Format::kText ? AppendText : AppendBinary)(*type.scalar, text, out);
  }
}

}  // namespace kyanite::server::postgres
