#include "server/postgres/conversation.h"

#include <algorithm>

#include "server/postgres/decoding.h"
#include "sql/script.h"

namespace kyanite::server::postgres {
namespace {

constexpr int64_t kRowsBetweenChecks = 4096;

std::vector<std::string> StatementsOf(std::string_view sql) {
  if (sql.size() > kMaxSqlBytes) {
    throw Fault(sqlstate::kLimitExceeded, "The SQL has {} bytes, and the limit is {}.", sql.size(), kMaxSqlBytes);
  }
  sql::Script script = sql::SplitScript(std::string(sql));
  std::vector<std::string> statements;
  statements.reserve(script.statements.size() + 1);
  for (sql::ScriptStatement& statement : script.statements) {
    statements.push_back(std::move(statement.sql));
  }
  if (!script.rest_is_blank || statements.empty()) {
    statements.push_back(std::move(script.rest));
  }
  return statements;
}

/// One for each column. Throws if the client would misread the rows, since it was told of other types.
std::vector<Format> FormatsOf(const Portal& portal) {
  const Fields& fields = portal.rows->fields();
  const std::vector<Oid>* told = portal.statement && portal.statement->told ? &*portal.statement->told : nullptr;
  if (told != nullptr && told->size() != fields.size()) {
    throw Fault(sqlstate::kNotSupported, "{}", kChangedResult);
  }
  std::vector<Format> formats;
  for (size_t column = 0; column < fields.size(); ++column) {
    const bool differs = told != nullptr && (*told)[column] != fields[column].type.oid();
    if (differs && !Type::OfOid((*told)[column]).is_text()) {
      throw Fault(sqlstate::kNotSupported, "{}", kChangedResult);
    }
    formats.push_back(differs ? Format::kText : FormatAt(portal.formats, column, fields.size()));
  }
  return formats;
}

}  // namespace

Conversation::Conversation(const Services& services, SystemCatalogs& catalogs, Client client, const Startup& startup,
                           Replies& replies)
    : replies_(replies),
      is_abandoned_(client.is_abandoned),
      executor_(services, catalogs, std::move(client), portals_, replies, startup.settings) {
  executor_.Finish();
}

void Conversation::Answer(char type, std::string_view body) {
  if (!awaits_sync_ || type == 'S') {
    std::visit([this](const auto& message) { On(message); }, ParseBody(type, body));
  }
}

void Conversation::Refuse(char type, const std::exception& error) {
  replies_.Report(Severity::kError, SqlStateOf(error), error.what());
  executor_.Fail();
  awaits_sync_ = std::string_view("PBDCEH").find(type) != std::string_view::npos;
  awaits_sync_ ? replies_.Flush() : executor_.Finish();
}

void Conversation::On(const QueryMessage& message) {
  for (const std::string& sql : StatementsOf(message.sql)) {
    executor_.RefreshUser();
    Portal portal{.command = ParseCommand(sql)};
    RunOnce(portal, "");
    if (portal.rows) {
      replies_.Describe(portal.rows->fields(), {});
    }
    SendResult(portal, 0);
  }
  executor_.Finish();
}

// The query is not bound here. With its values it would have to be bound again, and a statement that is used once would
// pay twice.
void Conversation::On(const ParseMessage& message) {
  std::vector<std::string> statements = StatementsOf(message.sql);
  if (statements.size() > 1) {
    throw Fault(sqlstate::kSyntaxError, "A prepared statement must be one statement, not {}.", statements.size());
  }
  Prepared statement{.sql = std::move(statements.front()), .parameters = message.parameter_types};
  statement.command = ParseCommand(statement.sql);
  executor_.Admit(statement.command);
  const size_t placeholders = dialect::CountParameters(statement.sql, dialect::Placeholder::kNumbered);
  statement.parameters.resize(std::max(statement.parameters.size(), placeholders));
  std::ranges::replace(statement.parameters, kUnknownOid, 0);
  portals_.AddStatement(message.statement, std::move(statement));
  replies_.Add(Signal::kParsed);
}

void Conversation::On(const BindMessage& message) {
  const std::shared_ptr<Prepared>& statement = portals_.StatementNamed(message.statement);
  executor_.Admit(statement->command);
  const size_t count = statement->parameters.size();
  if (message.parameters.size() != count) {
    throw Fault(sqlstate::kProtocolViolation, "The statement has {} parameters, and {} values were given.", count,
                message.parameters.size());
  }
  std::vector<Argument> arguments;
  size_t elements = 0;
  for (size_t position = 0; position < count; ++position) {
    try {
      arguments.push_back(DecodeArgument(statement->parameters[position],
                                         FormatAt(message.parameter_formats, position, count),
                                         message.parameters[position]));
    } catch (const std::runtime_error& fault) {
      throw Fault(SqlStateOf(fault), "Parameter ${}: {}", position + 1, fault.what());
    }
    if (elements += arguments.back().elements.size(); elements > kMaxSqlBytes) {
      throw Fault(sqlstate::kLimitExceeded, "With its parameters, the query has more than {} bytes.", kMaxSqlBytes);
    }
  }
  Command command = count == 0 ? statement->command : ParseCommand(BindArguments(statement->sql, arguments));
  portals_.AddPortal(message.portal, std::make_shared<Portal>(std::move(command), statement, message.result_formats));
  replies_.Add(Signal::kBound);
}

void Conversation::On(const DescribeMessage& message) {
  executor_.RefreshUser();
  message.is_portal ? DescribePortal(message.name) : DescribeStatement(*portals_.StatementNamed(message.name));
}

void Conversation::DescribeStatement(Prepared& statement) {
  executor_.Admit(statement.command);
  const std::optional<Fields> fields = executor_.Describe(statement.command, statement.parameters);
  std::ranges::replace(statement.parameters, 0, kTextOid);
  replies_.ParameterTypes(statement.parameters);
  Tell(fields, {}, &statement);
}

void Conversation::DescribePortal(std::string_view name) {
  const std::shared_ptr<Portal> portal = portals_.PortalNamed(name);
  if (portal->command.verb == Verb::kQuery) {
    RunOnce(*portal, name);  // Execute nearly always follows, and running the query is how it gets bound only once.
  }
  std::vector<Oid> no_parameters;
  Tell(portal->rows                             ? std::optional(portal->rows->fields())
       : portal->command.verb == Verb::kDeclare ? std::nullopt
                                                : executor_.Describe(portal->command, no_parameters),
       portal->formats, portal->statement.get());
}

void Conversation::Tell(const std::optional<Fields>& fields, std::span<const Format> formats, Prepared* statement) {
  if (!fields) {
    replies_.Add(Signal::kNoData);
    return;
  }
  replies_.Describe(*fields, formats);
  if (statement != nullptr) {
    std::ranges::transform(*fields, std::back_inserter(statement->told.emplace()),
                           [](const Field& field) { return field.type.oid(); });
  }
}

void Conversation::On(const CloseMessage& message) {
  message.is_portal ? portals_.RemovePortal(message.name) : portals_.RemoveStatement(message.name);
  replies_.Add(Signal::kClosed);
}

void Conversation::On(const ExecuteMessage& message) {
  executor_.RefreshUser();
  const std::shared_ptr<Portal> portal = portals_.PortalNamed(message.portal);
  RunOnce(*portal, message.portal);
  SendResult(*portal, message.max_rows);
}

void Conversation::On(const FlushMessage& /*message*/) {
  replies_.Flush();
}

void Conversation::On(const SyncMessage& /*message*/) {
  awaits_sync_ = false;
  executor_.Finish();
}

void Conversation::RunOnce(Portal& portal, std::string_view name) {
  executor_.Admit(portal.command);
  if (!portal.has_run) {
    executor_.Run(portal);
    portal.has_run = true;
    portals_.CheckBytes(name);
  }
}

void Conversation::SendResult(Portal& portal, uint32_t max_rows) {
  const Command& command = portal.command;
  int64_t count = portal.moved;
  if (portal.rows) {
    const std::vector<Format> formats = FormatsOf(portal);
    const RowRange range = portal.Move({.count = max_rows == 0 ? Motion::kAll : max_rows});
    for (count = 0; count < range.count && portal.Seek(range.first + count);) {
      replies_.Row(*portal.rows, formats);
      if (++count % kRowsBetweenChecks == 0 && is_abandoned_()) {
        throw Fault(sqlstate::kCancelled, "The query was cancelled.");
      }
    }
    const bool has_more = count == range.count && portal.Seek(range.first + count);
    portal.rows->Suspend();
    if (has_more) {
      replies_.Add(Signal::kSuspended);
      return;
    }
  }
  if (command.verb == Verb::kEmpty) {
    replies_.Add(Signal::kEmptyQuery);
  } else if (command.verb == Verb::kMove || (portal.rows && command.verb != Verb::kShow)) {
    replies_.Complete(fmt::format("{} {}", command.tag, count));
  } else {
    replies_.Complete(command.tag);
  }
}

}  // namespace kyanite::server::postgres
