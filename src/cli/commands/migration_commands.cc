#include "cli/commands/migration_commands.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cli/commands/kylin_client.h"
#include "cli/output/compare_report.h"
#include "cli/prompt/script_reader.h"
#include "dialect/tokens.h"
#include "kylin_import/import.h"

namespace kyanite::cli {
namespace {

constexpr uint64_t kMaxComparedRows = 1'000'000;

bool HasWord(std::string_view sql, std::span<const char* const> words) {
  for (dialect::Token token = dialect::NextToken(sql, 0); token.kind != dialect::TokenKind::kEnd;
       token = dialect::NextToken(sql, token.end())) {
    if (std::ranges::any_of(words, [&token](const char* word) { return token.Is(word); })) {
      return true;
    }
  }
  return false;
}

/// Runs one query everywhere. The source's answer is the one that the others are held against.
class QueryComparison {
 public:
  QueryComparison(const sql::ScriptStatement& statement, engine::RestrictedSession& session, KylinClient* kylin)
      : session_(session), kylin_(kylin), query_{.line = statement.line, .sql = statement.sql} {}

  ComparedQuery Run() && {
    constexpr std::array kSketches{"approx_count_distinct", "approx_quantile", "percentile", "percentile_approx"};
    is_sketched_ = HasWord(query_.sql, kSketches);
    std::optional<KeptAnswer> from_cube = Ask(sql::RoutePolicy::kAuto, query_.cube_ms);
    const std::optional<KeptAnswer> from_source = Ask(sql::RoutePolicy::kSource, query_.source_ms);
    if (from_cube && from_source) {
      Judge(*from_source, *std::move(from_cube), "the cube");
    }
    // What Kyanite refuses may be no query at all, and must not reach Kylin.
    if (kylin_ != nullptr && from_source) {
      AskKylin(*from_source);
    }
    if (query_.verdict == Verdict::kDifferent && HasWord(query_.sql, std::array{"limit", "fetch", "offset"})) {
      query_.details.emplace_back("Its LIMIT may pick other rows each time, unless ORDER BY leaves no ties.");
    }
    return std::move(query_);
  }

 private:
  void Note(Verdict verdict, std::string detail) {
    query_.verdict = std::max(query_.verdict, verdict);
    if (std::ranges::find(query_.details, detail) == query_.details.end()) {
      query_.details.push_back(std::move(detail));
    }
  }

  std::optional<KeptAnswer> Ask(sql::RoutePolicy policy, std::optional<double>& elapsed_ms) {
    try {
      sql::QueryResult result = session_.Execute(query_.sql, policy);
      result.Buffer();
      if (result.row_count > kMaxComparedRows) {
        throw UserError(ErrorCode::kLimitExceeded, "It has more than the {} rows that can be compared.",
                        FormatCount(kMaxComparedRows));
      }
      elapsed_ms = result.stats.elapsed_ms;
      query_.rows = result.row_count;
      if (policy == sql::RoutePolicy::kAuto) {
        query_.served_by = result.stats.served_by;
        query_.reason = result.stats.reason;
        is_sketched_ |= result.stats.approximate;
        if (result.stats.stale_warning) {
          Note(Verdict::kSame, *result.stats.stale_warning);
        }
      }
      return AnswerOf(std::move(result));
    } catch (const UserError& error) {
      const std::string_view message = error.what();
      Note(Verdict::kFailed, fmt::format("Kyanite fails: {}", message.substr(0, message.find("\n\nLINE "))));
      return std::nullopt;
    }
  }

  void AskKylin(const KeptAnswer& from_source) {
    std::variant<KeptAnswer, std::string> reply = kylin_->Query(query_.sql);
    if (auto* answer = std::get_if<KeptAnswer>(&reply)) {
      query_.kylin_ms = answer->elapsed_ms;
      Judge(from_source, std::move(*answer), "Kylin");
    } else {
      Note(Verdict::kFailed, "Kylin fails: " + std::get<std::string>(reply));
    }
  }

  void Judge(const KeptAnswer& from_source, KeptAnswer other, std::string_view name) {
    const auto [agreement, detail] = CompareAnswers(from_source, std::move(other), name, is_sketched_);
    if (agreement != Agreement::kSame) {
      Note(agreement == Agreement::kClose ? Verdict::kClose : Verdict::kDifferent, detail + ".");
    }
  }

  engine::RestrictedSession& session_;
  KylinClient* kylin_;
  ComparedQuery query_;
  bool is_sketched_ = false;
};

}  // namespace

void RunImport(const engine::EngineOptions& options, const ImportArguments& arguments, report::Output& out) {
  const kylin_import::KylinImport imported =
      kylin_import::ImportKylin({arguments.dump, arguments.data, options.project, arguments.metastore});
  out.Write(imported.yaml);
  std::ranges::for_each(imported.notes, PrintWarning);
  PrintNote(fmt::format(
      "Imported {} model{} over {} table{}.{}", imported.models, imported.models == 1 ? "" : "s", imported.tables,
      imported.tables == 1 ? "" : "s",
      arguments.data || arguments.metastore ? "" : " The paths are placeholders; --data DIR finds the files."));
}

ExitStatus RunCompare(const engine::EngineOptions& options, const CompareArguments& arguments, report::Output& out) {
  std::optional<KylinClient> kylin;
  if (arguments.kylin) {
    kylin.emplace(*arguments.kylin, options.project.value_or("default"));
  }
  ScriptReader reader(arguments.file);
  engine::Engine engine(options);
  // A restricted session runs nothing but queries, and leaves the history that `recommend` reads as it is.
  const std::unique_ptr<engine::RestrictedSession> session = engine.ConnectRestricted({.grants = {{}}}, "");
  session->SetDialect(arguments.dialect.value_or(kylin ? dialect::Dialect::kKylin : dialect::Dialect::kDuckDb));
  session->SetRowLimit(kMaxComparedRows + 1);
  std::vector<ComparedQuery> queries;
  for (auto statements = reader.Next(); !statements.empty(); statements = reader.Next()) {
    for (const sql::ScriptStatement& statement : statements) {
      queries.push_back(QueryComparison(statement, *session, kylin ? &*kylin : nullptr).Run());
    }
  }
  if (queries.empty()) {
    throw UserError(ErrorCode::kBadRequest, "{} has no query.", arguments.file);
  }
  (arguments.format == Format::kJson ? WriteComparisonJson : WriteComparisonText)(queries, kylin.has_value(), out);
  const bool agree =
      std::ranges::all_of(queries, [](const ComparedQuery& query) { return query.verdict <= Verdict::kClose; });
  return agree ? ExitStatus::kSuccess : ExitStatus::kFailure;
}

}  // namespace kyanite::cli
