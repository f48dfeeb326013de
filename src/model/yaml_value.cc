#include "model/yaml_value.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/number_text.h"
#include "base/text.h"
#include "base/utf8.h"
#include "model/connection.h"

namespace kyanite::model {
namespace {

using Kind = YamlNode::Kind;

/// Keeps a message short when the file turns out to be something else, such as data.
std::string Excerpt(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  return text.size() <= kMostBytes ? std::string(text) : fmt::format("{}...", WholeCharacters(text, kMostBytes));
}

std::string Describe(const YamlNode& node) {
  if (node.kind == Kind::kList) {
    return "a list";
  }
  if (node.kind == Kind::kMap) {
    return "a map";
  }
  if (HoldsPassword(node.text)) {
    return "a URL with a password";
  }
  return node.text.empty() ? "empty" : fmt::format("'{}'", Excerpt(node.text));
}

}  // namespace

bool YamlValue::IsEmpty() const {
  return node_->kind != Kind::kScalar && node_->values.empty();
}

std::string YamlValue::AnyText() const {
  if (node_->kind == Kind::kList || node_->kind == Kind::kMap) {
    throw Expected("text", " Quote text that starts with a bracket or holds ': '.");
  }
  return node_->text;
}

Located YamlValue::Text() const {
  std::string text = AnyText();
  if (text.find_first_not_of(" \t\r\n") == std::string::npos || (node_->kind == Kind::kNull && text == "~")) {
    throw ErrorAt(place(), ErrorCode::kInvalidDefinition, "{} needs a value.", label_);
  }
  return {std::move(text), place()};
}

std::vector<Located> YamlValue::Texts() const {
  std::vector<Located> texts;
  for (const YamlValue& item : Items()) {
    texts.push_back(item.Text());
  }
  return texts;
}

bool YamlValue::Flag() const {
  const std::string word = Lower(node_->text);
  if (word == "true" || word == "yes" || word == "on") {
    return true;
  }
  if (word == "false" || word == "no" || word == "off") {
    return false;
  }
  throw Expected("true or false");
}

uint32_t YamlValue::Number(uint32_t least, uint32_t most) const {
  const std::optional<uint32_t> number = ParseNumber<uint32_t>(node_->text);
  if (!number || *number < least || *number > most) {
    throw Expected(fmt::format("a whole number from {} to {}", FormatCount(least), FormatCount(most)));
  }
  return *number;
}

size_t YamlValue::Choice(std::span<const std::string_view> choices) const {
  const auto found = std::ranges::find(choices, Lower(node_->text));
  if (found == choices.end()) {
    throw Expected(fmt::format("{}", fmt::join(choices, " or ")));
  }
  return static_cast<size_t>(found - choices.begin());
}

std::vector<YamlValue> YamlValue::Items() const {
  if (node_->kind != Kind::kList) {
    throw Expected("a list", " Put the entries in [...], or start each with '- '.");
  }
  const std::string label = label_.starts_with('\'') ? "An entry of " + label_ : label_;
  std::vector<YamlValue> items;
  items.reserve(node_->values.size());
  for (const YamlNode::Pointer& item : node_->values) {
    items.emplace_back(*item, *file_, label);
  }
  return items;
}

std::vector<std::pair<Located, YamlValue>> YamlValue::Entries() const {
  if (node_->kind != Kind::kMap) {
    throw Expected("a map", " Write its entries as 'key: value'.");
  }
  std::vector<std::pair<Located, YamlValue>> entries;
  for (size_t at = 0; at < node_->keys.size(); ++at) {
    const YamlNode& key = *node_->keys[at];
    entries.emplace_back(Located{key.text, {*file_, key.line}},
                         YamlValue(*node_->values[at], *file_, fmt::format("'{}'", Excerpt(key.text))));
  }
  return entries;
}

UserError YamlValue::Expected(std::string_view expected, std::string_view advice) const {
  return ErrorAt(place(), ErrorCode::kInvalidDefinition, "{} must be {}, but is {}.{}", label_, expected,
                 Describe(*node_), advice);
}

YamlFields::YamlFields(const YamlValue& map, std::string_view owner, std::span<const std::string> keys)
    : place_(map.place()), owner_(owner), entries_(map.Entries()) {
  for (const auto& [key, value] : entries_) {
    if (std::ranges::find(keys, key.text) == keys.end()) {
      const std::string shown = Excerpt(key.text);
      throw ErrorAt(key.place, ErrorCode::kInvalidDefinition, "Unknown key '{}' in {}.{}", shown, owner,
                    Suggest(shown, keys));
    }
  }
}

std::optional<YamlValue> YamlFields::Find(std::string_view key) const {
  const auto found = std::ranges::find_if(entries_, [key](const auto& entry) { return entry.first.text == key; });
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<YamlValue> YamlFields::Optional(std::string_view key) const {
  std::optional<YamlValue> value = Find(key);
  return value && value->IsEmpty() ? std::nullopt : value;
}

YamlValue YamlFields::Required(std::string_view key) const {
  std::optional<YamlValue> value = Find(key);
  if (!value) {
    throw ErrorAt(place_, ErrorCode::kInvalidDefinition, "The key '{}' is missing from {}.", key, owner_);
  }
  return *std::move(value);
}

std::vector<YamlValue> YamlFields::Items(std::string_view key) const {
  const std::optional<YamlValue> list = Optional(key);
  return list ? list->Items() : std::vector<YamlValue>();
}

}  // namespace kyanite::model
