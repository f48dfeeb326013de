#include "server/postgres/settings.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "dialect/surroundings.h"
#include "dialect/tokens.h"

namespace kyanite::server::postgres {
namespace {

constexpr size_t kMaxValueBytes = 1000;
constexpr size_t kMaxChanged = 100;

enum class Rule : uint8_t {
  kAny,
  kFixed,
  kChoice,   // One of the words.
  kAlias,    // One of the words, all of which stand for the default.
  kIgnored,  // Takes any value, and keeps the default.
  kDuration,
  kDateStyle,
};

struct Known {
  std::string_view name;
  std::string_view value;
  Rule rule = Rule::kAny;
  bool is_reported = false;
  std::string_view words;
};

constexpr auto kKnown = std::to_array<Known>({
    {"application_name", "", Rule::kAny, true},
    {"bytea_output", "hex", Rule::kAlias, false, "hex"},
    {"client_encoding", "UTF8", Rule::kAlias, true, "utf8, utf-8, unicode, sql_ascii"},
    {"client_min_messages", "notice"},
    {"DateStyle", "ISO, MDY", Rule::kDateStyle, true},
    {"default_table_access_method", "heap"},
    {"default_transaction_isolation", "read committed", Rule::kIgnored},
    {"default_transaction_read_only", "on", Rule::kIgnored, true},
    {"extra_float_digits", "1"},
    {"geqo", "on"},
    {"idle_in_transaction_session_timeout", "0", Rule::kIgnored},
    {"idle_session_timeout", "0", Rule::kIgnored},
    {"in_hot_standby", "off", Rule::kFixed, true},
    {"integer_datetimes", "on", Rule::kFixed, true},
    {"IntervalStyle", "postgres", Rule::kAlias, true, "postgres"},
    {"is_superuser", "off", Rule::kFixed, true},
    {"jit", "off"},
    {"kyanite.route", "auto", Rule::kChoice, false, "auto, cube, source"},
    {"lc_collate", "C", Rule::kFixed},
    {"lc_ctype", "C", Rule::kFixed},
    {"lc_messages", "C", Rule::kIgnored},
    {"lc_monetary", "C", Rule::kIgnored},
    {"lock_timeout", "0", Rule::kDuration},
    {"max_identifier_length", "63", Rule::kFixed},
    {"max_index_keys", "32", Rule::kFixed},
    {"search_path", "\"$user\", public"},
    {"server_encoding", "UTF8", Rule::kFixed, true},
    {"server_version", dialect::kPostgresVersion, Rule::kFixed, true},
    {"server_version_num", "160000", Rule::kFixed},
    {"standard_conforming_strings", "on", Rule::kAlias, true, "on, true"},
    {"statement_timeout", "0", Rule::kDuration},
    {"TimeZone", "UTC", Rule::kAny, true},
    {"transaction_isolation", "read committed", Rule::kIgnored},
    {"transaction_read_only", "on", Rule::kIgnored},
    {"work_mem", "4MB"},
});

const Known* FindKnown(std::string_view name) {
  const auto* known = std::ranges::find_if(
      kKnown, [&](const Known& other) { return other.name.size() == name.size() && SameName(other.name, name); });
  return known == kKnown.end() ? nullptr : known;
}

/// Of "500", which counts milliseconds, "1.5s" and the like.
std::optional<double> SecondsOf(std::string_view text) {
  using Unit = std::pair<std::string_view, double>;
  constexpr auto kUnits =
      std::to_array<Unit>({{"", 1e-3}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86'400}});
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  text.remove_prefix(end - text.data());
  const auto* unit = std::ranges::find(kUnits, text.substr(text.starts_with(' ') ? 1 : 0), &Unit::first);
  const bool is_valid = error == std::errc() && unit != kUnits.end() && number >= 0 && number <= INT32_MAX;
  return is_valid ? std::optional(number * unit->second) : std::nullopt;
}

std::string Checked(const Known& known, const std::string& value) {
  const auto refuse = [&](std::string_view allowed) {
    return Fault(sqlstate::kBadSettingValue, "{} cannot be '{}'. It takes {}.", known.name, value, allowed);
  };
  const std::string word = Lower(value);
  switch (known.rule) {
    case Rule::kAny:
      return value;
    case Rule::kFixed:
      throw Fault(sqlstate::kFixedSetting, "{} cannot be changed.", known.name);
    case Rule::kChoice:
    case Rule::kAlias:
      if (word.find(',') != std::string::npos ||
          fmt::format(", {},", known.words).find(fmt::format(", {},", word)) == std::string::npos) {
        throw refuse(known.words);
      }
      return known.rule == Rule::kChoice ? word : std::string(known.value);
    case Rule::kDuration:
      return SecondsOf(value) ? value : throw refuse("milliseconds, or a time such as '30s'");
    case Rule::kDateStyle:
      return word.find("iso") != std::string::npos ? std::string(known.value) : throw refuse("ISO");
    default:
      return std::string(known.value);
  }
}

}  // namespace

Fault UnknownSetting(std::string_view name) {
  return {sqlstate::kNoSuchSetting, "There is no setting '{}'. SHOW ALL lists them.", name};
}

void Settings::Set(std::string_view name, const std::optional<std::string>& value, bool is_local) {
  const std::string key = Lower(name);
  const Known* known = FindKnown(key);
  // As in PostgreSQL, applications may keep values of their own under names with a dot.
  if (known == nullptr && (key.find('.') == std::string::npos || key.starts_with("kyanite."))) {
    throw UnknownSetting(name);
  }
  if (key.size() + value.value_or("").size() > kMaxValueBytes ||
      (known == nullptr && !Find(key) && defaults_.size() + session_.size() + local_.size() >= kMaxChanged)) {
    throw Fault(sqlstate::kLimitExceeded, "A connection may have {} settings of {} bytes each.", kMaxChanged,
                kMaxValueBytes);
  }
  const auto kept = defaults_.find(key);
  const std::string fallback = kept != defaults_.end() ? kept->second
                               : known != nullptr      ? std::string(known->value)
                                                       : "";
  const std::string checked = !value ? fallback : known != nullptr ? Checked(*known, *value) : *value;
  local_.erase(key);
  (is_local ? local_ : session_)[key] = checked;
}

void Settings::KeepAsDefaults() {
  session_.merge(defaults_);
  defaults_ = std::exchange(session_, {});
}

void Settings::ResetAll() {
  session_.clear();
  local_.clear();
}

void Settings::DropLocal() {
  local_.clear();
}

const std::string* Settings::Changed(std::string_view key) const {
  for (const Values* values : {&local_, &session_, &defaults_}) {
    if (const auto found = values->find(key); found != values->end()) {
      return &found->second;
    }
  }
  return nullptr;
}

std::string_view Settings::Value(std::string_view key) const {
  const std::string* changed = Changed(key);
  return changed != nullptr ? std::string_view(*changed) : FindKnown(key)->value;
}

std::optional<Setting> Settings::Find(std::string_view name) const {
  const std::string key = Lower(name);
  if (const Known* known = FindKnown(key)) {
    return Setting{std::string(known->name), std::string(Value(key)), known->is_reported};
  }
  const std::string* changed = Changed(key);
  return changed != nullptr ? std::optional(Setting{key, *changed}) : std::nullopt;
}

std::vector<Setting> Settings::All() const {
  std::vector<Setting> all;
  all.reserve(kKnown.size());
  for (const Known& known : kKnown) {
    all.push_back(*Find(known.name));
  }
  return all;
}

double Settings::timeout_seconds() const {
  return *SecondsOf(Value("statement_timeout"));
}

sql::RoutePolicy Settings::route() const {
  const std::string_view route = Value("kyanite.route");
  return route == "cube"     ? sql::RoutePolicy::kCube
         : route == "source" ? sql::RoutePolicy::kSource
                             : sql::RoutePolicy::kAuto;
}

std::vector<std::string> Settings::SearchPath() const {
  const std::string_view path = Value("search_path");
  std::vector<std::string> schemas;
  for (dialect::Token token = dialect::NextToken(path, 0); token.kind != dialect::TokenKind::kEnd;
       token = dialect::NextToken(path, token.end())) {
    if (std::string name = Lower(NameValue(token)); !name.empty() && name != "$user" && name != "pg_catalog") {
      schemas.push_back(std::move(name));
    }
  }
  return schemas;
}

std::string ZoneName(std::string_view zone) {
  const bool is_posix = SameName(zone.substr(0, 3), "GMT") || SameName(zone.substr(0, 3), "UTC");
  std::string_view hours = zone.substr(is_posix ? 3 : 0);
  const bool has_minutes = hours.ends_with(":00");
  const bool is_west = hours.starts_with('-') != (is_posix || has_minutes);
  hours.remove_suffix(has_minutes ? 3 : 0);
  hours.remove_prefix(hours.starts_with('-') || hours.starts_with('+') ? 1 : 0);
  unsigned number = 0;
  const auto [end, error] = std::from_chars(hours.data(), hours.data() + hours.size(), number);
  if (error != std::errc() || end != hours.data() + hours.size()) {
    // The engine takes GMT-05:30 too, but with the other sign.
    const bool is_signed = is_posix && error == std::errc() && (zone[3] == '+' || zone[3] == '-');
    return is_signed ? fmt::format("GMT{}{}", is_west ? '-' : '+', hours) : std::string(zone);
  }
  return number == 0 ? "UTC" : fmt::format("Etc/GMT{}{}", is_west ? '+' : '-', number);
}

}  // namespace kyanite::server::postgres
