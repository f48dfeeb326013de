// DuckDB's errors as ours.

#include <algorithm>
#include <array>

#include "base/activity.h"
#include "sql/duckdb/internal.h"
#include "sql/duckdb/sql_states.h"

namespace kyanite::sql {
namespace {

using Type = dd::ExceptionType;

struct StateRule {
  Type type;
  std::string_view detail;  // DuckDB's code for the error, or for the kind of entry that is missing. Empty for any.
  std::string_view state;
};

/// The first that fits is taken.
constexpr auto kStateRules = std::to_array<StateRule>({
    {Type::PARSER, "", "42601"},
    {Type::CATALOG, "Table", "42P01"},
    {Type::CATALOG, "Scalar Function", "42883"},
    {Type::CATALOG, "Table Function", "42883"},
    {Type::CATALOG, "Schema", "3F000"},
    {Type::CATALOG, "", "42704"},
    {Type::BINDER, "COLUMN_NOT_FOUND", "42703"},
    {Type::BINDER, "NO_MATCHING_FUNCTION", "42883"},
    {Type::CONVERSION, "", kBadValueState},
    {Type::OUT_OF_RANGE, "", kOutOfRangeState},
    {Type::INVALID_INPUT, "", kBadInputState},
    {Type::PERMISSION, "", "42501"},
    {Type::NOT_IMPLEMENTED, "", "0A000"},
    {Type::IO, "", "58030"},
});

}  // namespace

std::string_view SqlStateOf(const dd::ErrorData& error) {
  const auto detail = error.ExtraInfo().find(error.Type() == Type::CATALOG ? "type" : "error_subtype");
  const auto* rule = std::ranges::find_if(kStateRules, [&](const StateRule& one) {
    return one.type == error.Type() &&
           (one.detail.empty() || (detail != error.ExtraInfo().end() && detail->second == one.detail));
  });
  return rule != kStateRules.end() ? rule->state : "";
}

std::string MessageOf(const dd::ErrorData& error) {
  std::string message = error.Message();
  for (const char* advice : {"\nPossible fixes:", "\nPossible solutions:", "\nPossible Solution:", "\n\n  file = ",
                             "\nThis type was", "\n Try increasing"}) {
    message.resize(std::min(message.find(advice), message.size()));
  }
  constexpr std::string_view kExcerpt = "\n\nLINE ";  // A syntax error comes with it twice.
  if (const size_t first = message.find(kExcerpt); first != std::string::npos) {
    message.resize(std::min(message.find(kExcerpt, first + 1), message.size()));
  }
  if (error.Type() == dd::ExceptionType::OUT_OF_MEMORY) {
    message += "\nRaise --memory-limit.";
  }
  message.erase(message.find_last_not_of(" \n") + 1);
  const std::string& whole = error.Message();
  if (const size_t file = whole.find("\n  file = "); file != std::string::npos) {
    const size_t start = whole.find('=', file) + 2;
    message += "\nIn file: " + whole.substr(start, whole.find('\n', start) - start);
  }
  return message;
}

UserError SourceError(const dd::ErrorData& error, ErrorCode code) {
  CheckStopped();
  const std::string message = MessageOf(error);
  return UserError(code, "{}", message.substr(0, message.find("\n\nLINE "))).WithSqlState(SqlStateOf(error));
}

}  // namespace kyanite::sql
