#include "server/kylin/tableau.h"

#include <array>
#include <utility>

#include "dialect/tokens.h"

namespace kyanite::kylin {
namespace {

constexpr auto kProbes = std::to_array<std::pair<std::string_view, ProbeReply>>({
    {R"(CREATE LOCAL TEMPORARY TABLE "XTableau_B_Connect" ("COL" INTEGER) ON COMMIT PRESERVE ROWS)", ProbeReply::kDone},
    {R"(DROP TABLE "XTableau_B_Connect")", ProbeReply::kDone},
    {R"(DROP TABLE "XTableau_C_Connect")", ProbeReply::kFailed},
    {R"(INSERT INTO "XTableau_B_Connect" SELECT * FROM (SELECT 1 AS COL) AS CHECKTEMP LIMIT 1)", ProbeReply::kFailed},
    {R"(INSERT INTO "XTableau_C_Connect" SELECT * FROM (SELECT 1 AS COL) AS CHECKTEMP LIMIT 1)", ProbeReply::kFailed},
    {R"(SELECT TOP 1 "COL" FROM (SELECT 1 AS "COL") AS "CHECKTOP")", ProbeReply::kFailed},
    {R"(SELECT "SUBCOL" AS "COL" FROM (SELECT 1 AS "SUBCOL") "SUBQUERY" GROUP BY 2)", ProbeReply::kFailed},
});

bool HaveSameTokens(std::string_view left, std::string_view right) {
  Token one = NextToken(left, 0);
  Token other = NextToken(right, 0);
  while (one.kind != TokenKind::kEnd && one.text == other.text) {
    one = NextToken(left, one.end());
    other = NextToken(right, other.end());
  }
  return one.kind == TokenKind::kEnd && other.kind == TokenKind::kEnd;
}

}  // namespace

ProbeReply ReplyToProbe(std::string_view sql) {
  for (const auto& [probe, reply] : kProbes) {
    if (HaveSameTokens(sql, probe)) {
      return reply;
    }
  }
  return ProbeReply::kRun;
}

}  // namespace kyanite::kylin
