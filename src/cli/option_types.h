#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <map>
#include <string>

#include "cli/byte_size.h"
#include "cli/output/format.h"
#include "dialect/dialect.h"

// The kinds of option that several commands have. Include it sparingly, as CLI11 is slow to compile.

namespace kyanite::cli {

/// CLI11 would take an empty value for an absent one, so that an unset shell variable could mean "every model".
template <typename Target>
CLI::Option* AddText(CLI::App& command, const std::string& name, Target& target, const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    if (text.empty()) {
      throw CLI::ValidationError(name, "must not be empty");
    }
    target = text;
  };
  return command.add_option_function<std::string>(name, store, help)->type_name("");
}

/// Has `option` take only these words, and its help list them.
inline CLI::Option* Restrict(CLI::Option* option, const CLI::IsMember& words) {
  return option->check(words)->option_text(words.get_description());
}

template <typename Value>
void AddChoice(CLI::App& command, const std::string& name, Value& target, const std::map<std::string, Value>& choices,
               const std::string& help) {
  const auto store = [&target, choices](const std::string& choice) { target = choices.at(choice); };
  Restrict(command.add_option_function<std::string>(name, store, help), CLI::IsMember(choices));
}

template <typename Target>
CLI::Option* AddSize(CLI::App& command, const std::string& name, Target& target, const std::string& help) {
  const auto store = [&target, name](const std::string& text) {
    const std::optional<uint64_t> parsed = ParseByteSize(text);
    if (!parsed) {
      throw CLI::ValidationError(name, fmt::format("'{}' is no size like 2GB, 512MB or 1.5GiB", text));
    }
    const uint64_t bytes = *parsed;  // The target may be an optional, or not.
    target = bytes;
  };
  return command.add_option_function<std::string>(name, store, help)->type_name("SIZE");
}

inline void AddReportFormat(CLI::App& command, Format& format) {
  AddChoice(command, "--format", format, {{"table", Format::kTable}, {"json", Format::kJson}}, "Default: table");
}

inline void AddDialect(CLI::App& command, dialect::Dialect& dialect) {
  AddChoice(command, "--dialect", dialect,
            {{"duckdb", dialect::Dialect::kDuckDb},
             {"kylin", dialect::Dialect::kKylin},
             {"postgres", dialect::Dialect::kPostgres}},
            "Whose meaning SQL has where they differ. Default: duckdb");
}

}  // namespace kyanite::cli
