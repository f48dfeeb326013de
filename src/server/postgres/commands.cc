#include "server/postgres/commands.h"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "base/number_text.h"
#include "base/text.h"
#include "dialect/tokens.h"
#include "server/postgres/fault.h"

namespace kyanite::server::postgres {
namespace {

constexpr size_t kMaxNameBytes = 1000;

constexpr auto kWrites = std::to_array<std::string_view>({"alter", "comment", "create", "delete", "drop", "grant",
                                                          "insert", "merge", "revoke", "truncate", "update", "vacuum"});
constexpr auto kUnsupported = std::to_array<std::string_view>({"copy", "do", "execute", "listen", "notify", "prepare"});

class CommandParser {
 public:
  explicit CommandParser(std::string_view sql) : sql_(sql), next_(dialect::NextToken(sql, 0)) {}

  Command Parse() && {
    const std::string word = next_.kind == dialect::TokenKind::kWord ? Lower(next_.text) : "";
    if (next_.kind == dialect::TokenKind::kEnd) {
      return {};
    }
    if (std::ranges::find(kWrites, word) != kWrites.end()) {
      throw Fault(sqlstate::kReadOnly, "The server only reads, so it cannot run {}.", next_.text);
    }
    if (std::ranges::find(kUnsupported, word) != kUnsupported.end()) {
      throw Fault(sqlstate::kNotSupported, "{} is not supported.", next_.text);
    }
    Advance();
    if (!ParseSetting(word) && !ParseTransaction(word) && !ParseCursor(word) && !ParseCleanup(word)) {
      return {.verb = Verb::kQuery, .tag = "SELECT", .sql = std::string(sql_)};
    }
    if (next_.kind != dialect::TokenKind::kEnd) {
      throw Unexpected("the end of the statement");
    }
    return std::move(command_);
  }

 private:
  dialect::Token Advance() { return std::exchange(next_, dialect::NextToken(sql_, next_.end())); }

  /// Takes all of the words, or none.
  bool Take(std::initializer_list<std::string_view> words) {
    dialect::Token token = next_;
    for (const std::string_view word : words) {
      if (!token.Is(word)) {
        return false;
      }
      token = dialect::NextToken(sql_, token.end());
    }
    next_ = token;
    return true;
  }

  bool TakeOne(std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return Take({word}); });
  }

  [[nodiscard]] Fault Unexpected(std::string_view expected) const {
    return {sqlstate::kSyntaxError, "Expected {} at byte {}{}.", expected, next_.start + 1,
            next_.text.empty() ? "" : fmt::format(", in place of {:.40}", next_.text)};
  }

  bool Become(Verb verb, std::string_view tag) {
    command_.verb = verb;
    command_.tag = tag;
    return true;
  }

  std::string TakeName() {
    if (NameValue(next_).empty() || next_.text.size() > kMaxNameBytes) {
      throw Unexpected("a name");
    }
    return NameValue(Advance());
  }

  std::string TakeSettingName() {
    if (Take({"time", "zone"})) {
      return "TimeZone";
    }
    if (Take({"transaction", "isolation", "level"})) {
      return "transaction_isolation";
    }
    std::string name = TakeName();
    while (Take({"."})) {
      name += '.' + TakeName();
    }
    return name == "names" ? "client_encoding" : name == "schema" ? "search_path" : name;
  }

  /// Words, numbers and strings between commas.
  std::optional<std::string> TakeValue() {
    if (TakeOne({"default", "local"})) {
      return std::nullopt;
    }
    std::string value;
    do {
      if (next_.kind == dialect::TokenKind::kEnd || next_.kind == dialect::TokenKind::kUnfinished || next_.Is("(")) {
        throw Unexpected("a value");
      }
      const dialect::Token token = Advance();
      const bool keeps_quotes = command_.name == "search_path" && token.kind == dialect::TokenKind::kQuotedName;
      const bool is_name = token.kind == dialect::TokenKind::kQuotedName && !keeps_quotes;
      value += StringValue(token).value_or(is_name ? NameValue(token) : std::string(token.text));
      value += token.Is(",") ? " " : "";
    } while (next_.kind != dialect::TokenKind::kEnd);
    return value;
  }

  void TakeTransactionModes() {
    while (true) {
      if (Take({"isolation", "level", "serializable"}) || Take({"isolation", "level", "repeatable", "read"})) {
        command_.asks_isolation = true;
      } else if (!Take({"isolation", "level", "read", "committed"}) &&
                 !Take({"isolation", "level", "read", "uncommitted"}) && !Take({"read", "only"}) &&
                 !Take({"read", "write"}) && !Take({"not", "deferrable"}) && !TakeOne({"deferrable", ","})) {
        return;
      }
    }
  }

  bool ParseSet() {
    if (Take({"session", "authorization", "default"})) {
      return Become(Verb::kNothing, "SET");
    }
    command_.is_local = !Take({"session"}) && Take({"local"});
    if (Take({"transaction"}) || Take({"characteristics", "as", "transaction"})) {
      TakeTransactionModes();
      return Become(Verb::kSetTransaction, "SET");
    }
    command_.name = TakeSettingName();
    TakeOne({"to", "="});
    command_.value = TakeValue();
    return Become(Verb::kSet, "SET");
  }

  struct Argument {
    std::string_view text;
    std::optional<std::string> constant;  // Of a string, which may be in brackets or be cast to text.
  };

  Argument TakeArgument() {
    const size_t start = next_.start;
    std::optional<std::string> constant;
    size_t parts = 0;
    for (size_t depth = 0;
         next_.kind != dialect::TokenKind::kEnd && (depth != 0 || (!next_.Is(",") && !next_.Is(")")));) {
      if (Take({"("})) {
        ++depth;
      } else if (Take({")"})) {
        --depth;
      } else if (!Take({":", ":", "text"}) && !Take({":", ":", "varchar"})) {
        constant = StringValue(Advance());
        ++parts;
      }
    }
    return {sql_.substr(start, next_.start - start), parts == 1 ? constant : std::nullopt};
  }

  /// Leaves the value out unless the arguments are constants.
  bool ParseSetConfig() {
    if (!Take({"set_config"}) && !Take({"pg_catalog", ".", "set_config"})) {
      return false;
    }
    std::vector<Argument> arguments;
    if (Take({"("})) {
      do {
        arguments.push_back(TakeArgument());
      } while (Take({","}));
    }
    if (arguments.size() != 3 || !Take({")"}) || next_.kind != dialect::TokenKind::kEnd) {
      throw Fault(sqlstate::kNotSupported, "set_config takes three arguments, and must be alone in its SELECT.");
    }
    const std::string is_local = Lower(arguments[2].text);
    command_.name = arguments[0].constant.value_or("");
    command_.value = arguments[1].constant;
    command_.is_local = is_local.find("true") != std::string::npos || is_local.find("'t'") != std::string::npos;
    return Become(Verb::kSetConfig, "SELECT");
  }

  bool ParseSetting(std::string_view word) {
    if (word == "reset" || word == "show") {
      command_.name = Take({"all"}) ? "" : TakeSettingName();
      return word == "show" ? Become(Verb::kShow, "SHOW")
                            : Become(command_.name.empty() ? Verb::kResetAll : Verb::kSet, "RESET");
    }
    return word == "set" ? ParseSet() : word == "select" && ParseSetConfig();
  }

  bool ParseTransaction(std::string_view word) {
    if (word == "savepoint" || word == "release") {
      if (word == "release") {
        Take({"savepoint"});
      }
      command_.name = TakeName();
      return word == "release" ? Become(Verb::kRelease, "RELEASE") : Become(Verb::kSavepoint, "SAVEPOINT");
    }
    const bool begins = word == "begin" || word == "start";
    const bool commits = word == "commit" || word == "end";
    if (!begins && !commits && word != "rollback" && word != "abort") {
      return false;
    }
    TakeOne({"work", "transaction"});
    if (begins) {
      TakeTransactionModes();
      return Become(Verb::kBegin, word == "begin" ? "BEGIN" : "START TRANSACTION");
    }
    if (!commits && Take({"to"})) {
      Take({"savepoint"});
      command_.name = TakeName();
      return Become(Verb::kRollbackTo, "ROLLBACK");
    }
    command_.is_chained = !Take({"and", "no", "chain"}) && Take({"and", "chain"});
    return commits ? Become(Verb::kCommit, "COMMIT") : Become(Verb::kRollback, "ROLLBACK");
  }

  std::optional<int64_t> TakeCount() {
    if (Take({"all"})) {
      return Motion::kAll;
    }
    const bool is_negative = !Take({"+"}) && Take({"-"});
    if (!is_negative && !next_.IsNumber()) {
      return std::nullopt;
    }
    const std::optional<uint64_t> count = ParseNumber<uint64_t>(next_.text);
    if (!count) {
      throw Unexpected("a number of rows");
    }
    Advance();
    return (is_negative ? -1 : 1) * static_cast<int64_t>(std::min<uint64_t>(*count, Motion::kAll));
  }

  Motion TakeMotion() {
    using Way = Motion::Way;
    if (const bool is_first = next_.Is("first"); TakeOne({"first", "last"})) {
      return {Way::kAbsolute, is_first ? 1 : -1};
    }
    const Way way = Take({"absolute"}) ? Way::kAbsolute : Take({"relative"}) ? Way::kRelative : Way::kAlong;
    const bool is_backward = !TakeOne({"next", "forward"}) && TakeOne({"prior", "backward"});
    return {way, (is_backward ? -1 : 1) * TakeCount().value_or(1)};
  }

  bool ParseCursor(std::string_view word) {
    if (word == "fetch" || word == "move") {
      command_.motion = TakeMotion();
      TakeOne({"from", "in"});
      command_.name = TakeName();
      return word == "fetch" ? Become(Verb::kFetch, "FETCH") : Become(Verb::kMove, "MOVE");
    }
    if (word != "declare") {
      return false;
    }
    command_.name = TakeName();
    while (TakeOne({"asensitive", "insensitive", "scroll"})) {
    }
    command_.scrolls = !Take({"no", "scroll"});
    while (TakeOne({"asensitive", "insensitive"})) {
    }
    if (!Take({"cursor"})) {
      throw Unexpected("CURSOR");
    }
    command_.is_held = !Take({"without", "hold"}) && Take({"with", "hold"});
    if (!Take({"for"})) {
      throw Unexpected("FOR");
    }
    command_.sql = sql_.substr(next_.start);
    while (next_.kind != dialect::TokenKind::kEnd) {
      const size_t end = next_.start;
      if (Take({"for", "read", "only"}) && next_.kind == dialect::TokenKind::kEnd) {
        command_.sql.resize(command_.sql.size() - (sql_.size() - end));
      }
      Advance();
    }
    return Become(Verb::kDeclare, "DECLARE CURSOR");
  }

  bool ParseCleanup(std::string_view word) {
    if (word == "close" || word == "deallocate") {
      Take({"prepare"});
      const bool is_all = Take({"all"});
      command_.name = is_all ? "" : TakeName();
      return word == "close" ? Become(Verb::kClose, is_all ? "CLOSE CURSOR ALL" : "CLOSE CURSOR")
                             : Become(Verb::kDeallocate, is_all ? "DEALLOCATE ALL" : "DEALLOCATE");
    }
    if (word == "discard") {
      if (TakeOne({"plans", "sequences", "temp", "temporary"})) {
        return Become(Verb::kNothing, "DISCARD");
      }
      return Take({"all"}) ? Become(Verb::kDiscardAll, "DISCARD ALL") : throw Unexpected("ALL");
    }
    if (word == "unlisten") {
      Advance();
      return Become(Verb::kNothing, "UNLISTEN");
    }
    return false;
  }

  std::string_view sql_;
  dialect::Token next_;
  Command command_;
};

}  // namespace

Command ParseCommand(std::string_view sql) {
  return CommandParser(sql).Parse();
}

}  // namespace kyanite::server::postgres
