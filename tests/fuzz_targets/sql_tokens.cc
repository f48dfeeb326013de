// Feeds any text to what rewrites SQL on its tokens. Each may refuse it, and must not crash.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "dialect/arrays.h"
#include "dialect/parameters.h"
#include "dialect/respelling.h"
#include "dialect/time_templates.h"
#include "dialect/tokens.h"
#include "server/postgres/commands.h"
#include "server/postgres/settings.h"

namespace kyanite::server::postgres {
namespace {

void Tokenize(std::string_view sql) {
  size_t position = 0;
  for (dialect::Token token = dialect::NextToken(sql, 0); token.kind != dialect::TokenKind::kEnd;
       token = dialect::NextToken(sql, position)) {
    KYANITE_CHECK(token.start >= position && !token.text.empty() && token.end() <= sql.size());
    position = token.end();
  }
}

void CheckRespelling(std::string_view sql, dialect::Dialect dialect) {
  const dialect::Respelling respelling = dialect::Respell(sql, dialect);
  KYANITE_CHECK(respelling.SourcePosition(respelling.text.size()) == sql.size());
}

void Bind(std::string_view sql, dialect::Placeholder style) {
  const std::vector<dialect::Parameter> values(dialect::CountParameters(sql, style), {"it's"});
  KYANITE_CHECK(dialect::CountParameters(dialect::BindParameters(sql, style, values), style) == 0);
}

/// Whatever it holds, a parameter stays one string.
void BindAsValue(std::string_view text) {
  const std::vector<dialect::Parameter> values = {{std::string(text)}};
  const std::string sql = dialect::BindParameters("SELECT $1 FROM a.t", dialect::Placeholder::kNumbered, values);
  const std::string respelled = dialect::Respell(sql, dialect::Dialect::kPostgres).text;
  const dialect::Token value = dialect::NextToken(respelled, respelled.find('(') + 1);
  KYANITE_CHECK(dialect::StringValue(value) == text && respelled.substr(value.end()) == ") FROM a.t");
}

void Obey(std::string_view sql) {
  const Command command = ParseCommand(sql);
  Settings settings;
  settings.Set(command.name, command.value, command.is_local);
  KYANITE_CHECK(settings.Find(command.name) && settings.timeout_seconds() >= 0);
  static_cast<void>(settings.SearchPath());
  static_cast<void>(ZoneName(settings.time_zone()));
}

template <typename Rewrite>
void Try(Rewrite rewrite) {
  try {
    rewrite();
  } catch (const Fault&) {
    return;
  } catch (const UserError&) {
    return;
  }
}

void Feed(std::string_view sql) {
  Tokenize(sql);
  BindAsValue(sql);
  Try([&] { CheckRespelling(sql, dialect::Dialect::kDuckDb); });
  Try([&] { CheckRespelling(sql, dialect::Dialect::kKylin); });
  Try([&] { CheckRespelling(sql, dialect::Dialect::kPostgres); });
  Try([&] { Bind(sql, dialect::Placeholder::kNumbered); });
  Try([&] { Bind(sql, dialect::Placeholder::kQuestionMark); });
  Try([&] { Obey(sql); });
  Try([&] { static_cast<void>(dialect::SplitPostgresArray(sql)); });
  Try([&] { static_cast<void>(dialect::PrintingSql("x", sql)); });
  Try([&] { static_cast<void>(dialect::ReadingFormat(sql)); });
}

}  // namespace
}  // namespace kyanite::server::postgres

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kyanite::server::postgres::Feed({reinterpret_cast<const char*>(data), size});
  return 0;
}
