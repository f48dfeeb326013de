#include "server/postgres/decoding.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <iterator>

#include "base/text.h"
#include "dialect/arrays.h"
#include "dialect/tokens.h"
#include "server/postgres/bytes.h"
#include "server/postgres/fault.h"
#include "server/postgres/numeric.h"
#include "server/postgres/temporal.h"
#include "server/server_options.h"

namespace kyanite::server::postgres {
namespace {

constexpr size_t kMaxDecimalDigits = 38;

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string Hex(std::string_view bytes, std::string_view before_each) {
  std::string text;
  for (const char byte : bytes) {
    fmt::format_to(std::back_inserter(text), "{}{:02x}", before_each, static_cast<uint8_t>(byte));
  }
  return text;
}

/// \x and pairs of hex digits; or else bytes as they are, \\ and \ooo.
std::string BytesOfText(std::string_view text) {
  std::string bytes;
  const auto take_digits = [&](size_t count, int base) {
    const std::string_view digits = text.substr(0, count);
    uint8_t byte = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), byte, base);
    if (error != std::errc() || static_cast<size_t>(end - digits.data()) != count) {
      throw Fault(sqlstate::kBadText, "A bytea has bad digits after {} bytes.", bytes.size());
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(count);
  };
  const bool is_hex = text.starts_with("\\x");
  for (text.remove_prefix(is_hex ? 2 : 0); !text.empty();) {
    if (is_hex) {
      take_digits(2, 16);
    } else if (text.starts_with('\\') && !text.starts_with("\\\\")) {
      text.remove_prefix(1);
      take_digits(3, 8);
    } else {
      bytes += text.front();
      text.remove_prefix(text.starts_with('\\') ? 2 : 1);
    }
  }
  return bytes;
}

/// Has the precision that the value needs, so that nothing is rounded.
dialect::Parameter NumericOf(std::string_view text) {
  if (SameName(text, "nan") || Lower(text).ends_with("infinity")) {
    return {std::string(text), "DOUBLE"};
  }
  const Decimal number = Decimal::Parse(text);
  const size_t digits = number.whole.size() + number.fraction.size();
  if (digits > kMaxDecimalDigits) {
    throw Fault(sqlstate::kOutOfRange, "The numeric has {} digits, and the limit is {}.", digits, kMaxDecimalDigits);
  }
  return {number.Text(), fmt::format("DECIMAL({},{})", std::max<size_t>(digits, 1), number.fraction.size())};
}

std::string BooleanOf(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>(  // False and true by turns.
      {"f", "t", "false", "true", "n", "y", "no", "yes", "off", "on", "0", "1"});
  const auto* word = std::ranges::find(kWords, Lower(text));
  if (word == kWords.end()) {
    throw Fault(sqlstate::kBadText, "'{}' is not a boolean.", text);
  }
  return (word - kWords.begin()) % 2 == 0 ? "false" : "true";
}

/// DuckDB would round a fraction away.
std::string IntegerOf(std::string_view text) {
  if (text.empty() || text.find_first_not_of("+-0123456789") != std::string_view::npos) {
    throw Fault(sqlstate::kBadText, "'{}' is not an integer.", text);
  }
  return std::string(text);
}

/// The JDBC driver sends a date as "2024-05-01 +02", which DuckDB cannot read as a timestamp.
std::string WithClockBeforeOffset(std::string_view text) {
  std::string shape(text.substr(0, 20));
  std::ranges::replace_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  std::ranges::replace(shape, '+', '-');
  const bool lacks_clock = shape == "0000-00-00 -00" || shape == "0000-00-00 -00:00";
  return lacks_clock ? std::string(text).insert(text.find(' ') + 1, "00:00:00") : std::string(text);
}

dialect::Parameter FromText(const Scalar& type, std::string_view text) {
  dialect::Parameter value{.type = std::string(type.duckdb_name)};
  switch (type.kind) {
    case Kind::kNumeric:
      return NumericOf(Trimmed(text));
    case Kind::kBoolean:
      value.text = BooleanOf(Trimmed(text));
      break;
    case Kind::kInteger:
    case Kind::kOid:
      value.text = IntegerOf(Trimmed(text));
      break;
    case Kind::kBytes:
      value.text = Hex(BytesOfText(text), "\\x");
      break;
    case Kind::kDate:
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      value.text = WithDuckDbEra(WithClockBeforeOffset(text));
      break;
    case Kind::kInterval:
      value.text = text;
      std::erase(*value.text, '+');
      break;
    default:
      value.text = text;
  }
  return value;
}

std::string ReadFixedSize(const Scalar& type, ByteReader& reader) {
  switch (type.kind) {
    case Kind::kBoolean:
      return reader.Integer<uint8_t>() != 0 ? "true" : "false";
    case Kind::kInteger:
      return std::to_string(type.bytes == 2   ? reader.Integer<int16_t>()
                            : type.bytes == 4 ? reader.Integer<int32_t>()
                                              : reader.Integer<int64_t>());
    case Kind::kOid:
      return std::to_string(reader.Integer<Oid>());
    case Kind::kFloat:
      return type.bytes == sizeof(float) ? fmt::to_string(std::bit_cast<float>(reader.Integer<uint32_t>()))
                                         : fmt::to_string(std::bit_cast<double>(reader.Integer<uint64_t>()));
    case Kind::kUuid:
      return Hex(reader.Bytes(16), "");
    case Kind::kDate:
      return DateText(reader.Integer<int32_t>());
    case Kind::kTime:
    case Kind::kTimeTz: {
      const std::string time = TimeText(reader.Integer<int64_t>());
      return type.kind == Kind::kTime ? time : time + OffsetText(reader.Integer<int32_t>());
    }
    case Kind::kInterval: {
      const Interval interval{reader.Integer<int64_t>(), reader.Integer<int32_t>(), reader.Integer<int32_t>()};
      return fmt::format("{} months {} days {} microseconds", interval.months, interval.days, interval.microseconds);
    }
    default:
      return TimestampText(reader.Integer<int64_t>(), type.kind == Kind::kTimestampTz ? "+00" : "");
  }
}

dialect::Parameter FromBinary(const Scalar& type, std::string_view bytes) {
  dialect::Parameter value{.type = std::string(type.duckdb_name)};
  ByteReader reader(bytes, sqlstate::kBadBinary);
  switch (type.kind) {
    case Kind::kNumeric:
      return NumericOf(TextOfBinaryNumeric(bytes));
    case Kind::kBytes:
      value.text = Hex(bytes, "\\x");
      break;
    case Kind::kJsonb:
      bytes.remove_prefix(reader.Bytes(1).size());  // The format's version.
      [[fallthrough]];
    case Kind::kText:
      value.text = CheckedText(bytes);
      break;
    default:
      value.text = ReadFixedSize(type, reader);
      reader.ExpectEnd();
  }
  return value;
}

dialect::Parameter DecodeScalar(const Scalar& type, Format format, std::optional<std::string_view> bytes) {
  if (!bytes) {
    return {std::nullopt, std::string(type.duckdb_name)};
  }
  dialect::Parameter value = format == Format::kText ? FromText(type, CheckedText(*bytes)) : FromBinary(type, *bytes);
  if (type.category == 'S') {
    value.type.clear();  // Drivers send dates and numbers as text too, and a plain literal compares with those.
  }
  return value;
}

std::vector<dialect::Parameter> DecodeArray(const Scalar& type, Format format, std::string_view bytes) {
  std::vector<dialect::Parameter> elements;
  if (format == Format::kText) {
    for (const auto& element : dialect::SplitPostgresArray(CheckedText(bytes))) {
      elements.push_back(DecodeScalar(type, format, element));
    }
    return elements;
  }
  ByteReader reader(bytes, sqlstate::kBadBinary);
  const auto dimensions = reader.Integer<uint32_t>();
  reader.Bytes(4);  // Whether it has a NULL.
  if (reader.Integer<Oid>() != type.oid || dimensions > 1) {
    throw Fault(sqlstate::kBadBinary, "Expected an array of {} with one dimension.", type.sql_name);
  }
  const uint32_t count = dimensions == 0 ? 0 : reader.Integer<uint32_t>();
  if (count > dialect::kMaxArrayElements) {
    throw Fault(sqlstate::kLimitExceeded, "An array may have at most {} elements.", dialect::kMaxArrayElements);
  }
  reader.Bytes(size_t{4} * dimensions);  // The first subscript.
  while (elements.size() < count) {
    elements.push_back(DecodeScalar(type, format, reader.Value()));
  }
  reader.ExpectEnd();
  return elements;
}

std::string DuckDbName(const Type& type) {
  return fmt::format("{}{}", type.scalar->duckdb_name, type.is_array ? "[]" : "");
}

/// `replace` gives the text for the placeholder at a position, counted from 0.
template <typename Replace>
std::string ReplacePlaceholders(std::string_view sql, size_t count, Replace replace) {
  std::string result;
  size_t copied = 0;
  for (dialect::Token token = dialect::NextToken(sql, 0); token.kind != dialect::TokenKind::kEnd;
       token = dialect::NextToken(sql, token.end())) {
    size_t number = 0;
    const char* end = token.text.data() + token.text.size();
    if (token.text.starts_with('$') && std::from_chars(token.text.data() + 1, end, number).ptr == end && number >= 1 &&
        number <= count) {
      result.append(sql, copied, token.start - copied).append(replace(number - 1, token.text));
      copied = token.end();
    }
    if (result.size() > kMaxSqlBytes) {
      throw Fault(sqlstate::kLimitExceeded, "With its parameters, the query has more than {} bytes.", kMaxSqlBytes);
    }
  }
  return result.append(sql, copied);
}

std::string Literal(const dialect::Parameter& value) {
  return dialect::BindParameters("$1", dialect::Placeholder::kNumbered, std::span(&value, 1));
}

}  // namespace

Argument DecodeArgument(Oid oid, Format format, std::optional<std::string_view> bytes) {
  const Type type = Type::OfOid(oid);
  if (type.scalar == nullptr) {
    if (bytes && format == Format::kBinary && oid != 0 && oid != kUnknownOid) {
      throw Fault(sqlstate::kNotSupported, "The type with OID {} has no binary format here. Send it as text.", oid);
    }
    return {{bytes ? std::optional(WithClockBeforeOffset(CheckedText(*bytes))) : std::nullopt}};
  }
  if (!type.is_array) {
    return {DecodeScalar(*type.scalar, format, bytes)};
  }
  if (!bytes) {
    return {{std::nullopt, DuckDbName(type)}};
  }
  return {{"[]", DuckDbName(type)}, DecodeArray(*type.scalar, format, *bytes)};
}

std::string BindArguments(std::string_view sql, std::span<const Argument> arguments) {
  return ReplacePlaceholders(sql, arguments.size(), [&](size_t position, std::string_view /*placeholder*/) {
    const Argument& argument = arguments[position];
    if (argument.elements.empty()) {
      return Literal(argument.value);
    }
    std::string list;
    for (const dialect::Parameter& element : argument.elements) {
      list.append(list.empty() ? " ARRAY[" : ", ").append(Literal(element));
    }
    return list + ']';
  });
}

std::string CastPlaceholders(std::string_view sql, std::span<const Oid> types) {
  return ReplacePlaceholders(sql, types.size(), [&](size_t position, std::string_view placeholder) {
    const Type type = Type::OfOid(types[position]);
    return type.scalar == nullptr ? std::string(placeholder)
                                  : fmt::format(" CAST({} AS {})", placeholder, DuckDbName(type));
  });
}

}  // namespace kyanite::server::postgres
