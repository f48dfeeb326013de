#include "source/database/postgres_values.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/text.h"

namespace kyanite::source {
namespace {

constexpr int kMostDigits = 38;
constexpr int64_t kDaysTo2000 = 10'957;
constexpr int64_t kMicrosecondsTo2000 = kDaysTo2000 * 86'400'000'000;

struct KnownType {
  std::string_view name;
  std::string_view type;
  std::string_view cast;
};

constexpr auto kKnownTypes = std::to_array<KnownType>({
    {"bool", "BOOLEAN"},
    {"int2", "SMALLINT"},
    {"int4", "INTEGER"},
    {"int8", "BIGINT"},
    {"oid", "BIGINT", "::int8"},
    {"float4", "FLOAT"},
    {"float8", "DOUBLE"},
    {"date", "DATE"},
    {"time", "TIME"},
    {"timestamp", "TIMESTAMP"},
    {"timestamptz", "TIMESTAMP WITH TIME ZONE"},
    {"interval", "INTERVAL"},
    {"text", "VARCHAR"},
    {"varchar", "VARCHAR"},
    {"bytea", "BLOB"},
    {"uuid", "UUID", "::text"},
    {"json", "JSON", "::text"},
    {"jsonb", "JSON", "::text"},
    // The cast drops the padding of a char(n), which PostgreSQL's comparisons ignore.
    {"bpchar", "VARCHAR", "::text"},
    {"char", "VARCHAR", "::text"},
    {"name", "VARCHAR", "::text"},
    {"citext", "VARCHAR", "::text"},
    {"xml", "VARCHAR", "::text"},
    {"cidr", "VARCHAR", "::text"},
    {"macaddr", "VARCHAR", "::text"},
    {"bit", "VARCHAR", "::text"},
    {"varbit", "VARCHAR", "::text"},
});

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMostDigits + 1> powers{1};
  for (size_t exponent = 1; exponent < powers.size(); ++exponent) {
    powers.at(exponent) = 10 * powers.at(exponent - 1);
  }
  return powers;
}();

/// Signed, of 1, 2, 4 or 8 bytes.
int64_t BigEndian(std::string_view bytes) {
  const auto as = [bytes]<typename T>(T value) {
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  };
  switch (bytes.size()) {
    case 8:
      return static_cast<int64_t>(be64toh(as(uint64_t{0})));
    case 4:
      return static_cast<int32_t>(be32toh(as(uint32_t{0})));
    case 2:
      return static_cast<int16_t>(be16toh(as(uint16_t{0})));
    default:
      return bytes.starts_with('\1') ? 1 : 0;
  }
}

/// Its digits are in base 10,000. Nothing for NaN, infinity, and more digits than the type has.
std::optional<Int128> Unscaled(std::string_view bytes, const ValueType& type) {
  constexpr int64_t kNegative = 0x4000;
  const auto word = [bytes](size_t number) { return BigEndian(bytes.substr(2 * number, 2)); };
  const int64_t sign = word(2);
  Int128 value = 0;
  int64_t exponent = (4 * word(1)) + type.scale;  // Of ten, for the next digit.
  for (size_t number = 4; 2 * number < bytes.size(); ++number, exponent -= 4) {
    const int64_t digit = word(number);
    Int128 part = 0;
    if (exponent < 0) {
      const auto divisor = static_cast<int64_t>(kPowersOfTen.at(std::min<int64_t>(-exponent, 4)));
      part = digit / divisor;
      if (digit % divisor != 0) {
        return std::nullopt;
      }
    } else if (exponent >= kMostDigits ||
               (exponent > kMostDigits - 4 && digit >= kPowersOfTen.at(kMostDigits - exponent))) {
      return std::nullopt;
    } else {
      part = digit * kPowersOfTen.at(exponent);
    }
    value += part;
  }
  return (sign != 0 && sign != kNegative) || value >= kPowersOfTen.at(type.precision)
             ? std::nullopt
             : std::optional(sign == 0 ? value : -value);
}

void TypeNumeric(int32_t modifier, DatabaseColumn& column) {
  const int precision = (modifier - 4) >> 16;
  const int scale = (modifier - 4) & 0x7ff;  // A negative one comes out large.
  column.has_open_scale = modifier < 0 || precision > kMostDigits || scale > precision;
  column.type = ValueType::Named(column.has_open_scale ? fmt::format("DECIMAL({},0)", kMostDigits)
                                                       : fmt::format("DECIMAL({},{})", precision, scale));
}

}  // namespace

std::string SelectAs(const PostgresType& type, Declared declared, DatabaseColumn& column) {
  std::string name = QuoteName(column.name);
  const auto as = [&column](std::string_view own, std::string sql) {
    column.type = ValueType::Named(std::string(own));
    return sql;
  };
  if (type.name == "inet") {  // Its cast would add a mask to each address.
    return as("VARCHAR", fmt::format("abbrev({})", name));
  }
  if (declared == Declared::kText || type.is_enum) {
    return as("VARCHAR", name + "::text");
  }
  if (type.is_array) {
    return as("JSON", fmt::format("to_json({})::text", name));
  }
  if (type.name == "numeric" || type.name == "money") {
    name += type.name == "money" ? "::numeric" : "";
    TypeNumeric(type.modifier, column);
    column.has_open_scale = column.has_open_scale && declared != Declared::kFloat;
    return declared == Declared::kFloat ? as("DOUBLE", name + "::float8") : name;
  }
  const auto* known = std::ranges::find(kKnownTypes, type.name, &KnownType::name);
  return known == kKnownTypes.end() ? name : as(known->type, name + std::string(known->cast));
}

std::string_view PostgresRow::Take(size_t bytes) {
  if (bytes > rest_.size()) {
    throw UserError(ErrorCode::kBadSource, "PostgreSQL has sent a row that is cut short.");
  }
  const std::string_view taken = rest_.substr(0, bytes);
  rest_.remove_prefix(bytes);
  return taken;
}

[[gnu::flatten]] int64_t PostgresRow::Read(const std::string& table, const DatabaseColumn& column, RowWriter& out) {
  const int64_t size = BigEndian(Take(4));
  if (size < 0) {
    out.AddNull();
    return kNoGrain;
  }
  const std::string_view bytes = Take(size);
  const auto add_moment = [&](int64_t infinity, int64_t shift) {
    int64_t value = BigEndian(bytes);
    if (value == infinity || value < -infinity) {
      out.Add(value > 0 ? infinity : -infinity);
      return kNoGrain;
    }
    if (value >= infinity - shift) {
      throw Misfit(table, column, "a time in the far future");
    }
    out.Add(value += shift);
    return value;
  };
  switch (column.type.kind) {
    case TypeKind::kBoolean:
    case TypeKind::kSigned:
    case TypeKind::kTime:
      out.Add(BigEndian(bytes));
      return BigEndian(bytes);
    case TypeKind::kDate:
      return add_moment(INT32_MAX, kDaysTo2000);
    case TypeKind::kTimestamp:
    case TypeKind::kInstant:
      return add_moment(INT64_MAX, kMicrosecondsTo2000);
    case TypeKind::kFloat:
      out.Add(size == 4 ? double{std::bit_cast<float>(static_cast<int32_t>(BigEndian(bytes)))}
                        : std::bit_cast<double>(BigEndian(bytes)));
      break;
    case TypeKind::kDecimal:
      if (const std::optional<Int128> value = Unscaled(bytes, column.type)) {
        out.AddInteger(column.type, *value);
        break;
      }
      throw Misfit(table, column, "NaN, infinity or a number of too many digits");
    default:
      column.type.kind == TypeKind::kPrinted&& column.type.name == "INTERVAL"
          ? out.AddText(fmt::format("{} months {} days {} microseconds", BigEndian(bytes.substr(12, 4)),
                                    BigEndian(bytes.substr(8, 4)), BigEndian(bytes.substr(0, 8))))
          : out.AddText(bytes);
  }
  return kNoGrain;
}

}  // namespace kyanite::source
