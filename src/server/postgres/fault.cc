#include "server/postgres/fault.h"

#include <array>

#include "base/error.h"

namespace kyanite::postgres {
namespace {

struct QueryFault {
  std::string_view kind;   // That DuckDB's message starts with.
  std::string_view words;  // That its first line holds.
  std::string_view state;
};

/// The first that fits is taken.
constexpr auto kQueryFaults = std::to_array<QueryFault>({
    {"Parser Error", "", "42601"},
    {"Catalog Error", "Table with name", "42P01"},
    {"Catalog Error", "Function with name", "42883"},
    {"Catalog Error", "Schema with name", "3F000"},
    {"Catalog Error", "", "42704"},
    {"Binder Error", "Referenced column", "42703"},
    {"Binder Error", "does not have a column named", "42703"},
    {"Binder Error", "Referenced table", "42P01"},
    {"Binder Error", "Ambiguous reference", "42702"},
    {"Binder Error", "No function matches", "42883"},
    {"Binder Error", "GROUP BY clause", "42803"},
    {"Binder Error", "Cannot compare", "42804"},
    {"Conversion Error", "out of range", "22003"},
    {"Conversion Error", "field format", "22007"},
    {"Conversion Error", "", "22P02"},
    {"Out of Range Error", "", "22003"},
    {"Invalid Input Error", "format specifier", "22007"},
    {"Invalid Input Error", "There is no table", "42P01"},
    {"Invalid Input Error", "", "22023"},
    {"Out of Memory Error", "", "53200"},
    {"Permission Error", "", "42501"},
    {"Not implemented Error", "", "0A000"},
    {"IO Error", "", "58030"},
});

std::string_view StateOfQueryFault(std::string_view message) {
  const std::string_view line = message.substr(0, message.find('\n'));
  for (const QueryFault& fault : kQueryFaults) {
    if (line.starts_with(fault.kind) && line.find(fault.words) != std::string_view::npos) {
      return fault.state;
    }
  }
  return "42000";
}

std::string_view StateOf(const UserError& error) {
  switch (error.code()) {
    case ErrorCode::kInvalidQuery:
      return StateOfQueryFault(error.what());
    case ErrorCode::kNotSupported:
      return sqlstate::kNotSupported;
    case ErrorCode::kLimitExceeded:
      return sqlstate::kLimitExceeded;
    case ErrorCode::kNotFound:
      return sqlstate::kNoSuchDatabase;
    case ErrorCode::kBadRequest:
      return sqlstate::kBadSettingValue;
    case ErrorCode::kStopped:
    case ErrorCode::kTimedOut:
      return sqlstate::kCancelled;
    case ErrorCode::kThrottled:
      return sqlstate::kBadAuthorization;
    case ErrorCode::kUnauthenticated:
      return sqlstate::kBadPassword;
    case ErrorCode::kForbidden:
      return "42501";
    case ErrorCode::kBusy:
      return "53000";
    case ErrorCode::kBadSource:
    case ErrorCode::kStorage:
      return "58030";
    default:
      return "55000";
  }
}

}  // namespace

std::string_view SqlStateOf(const std::exception& error) {
  if (const auto* fault = dynamic_cast<const Fault*>(&error)) {
    return fault->state();
  }
  const auto* user_error = dynamic_cast<const UserError*>(&error);
  return user_error != nullptr ? StateOf(*user_error) : sqlstate::kInternalError;
}

}  // namespace kyanite::postgres
