#include "cli/output/report_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/text.h"
#include "cli/output/table_format.h"
#include "cli/output/terminal_text.h"
#include "model/definition_words.h"

namespace kyanite::cli {
namespace {

std::string Rows(uint64_t count) {
  return FormatCount(count) + (count == 1 ? " row" : " rows");
}

std::string Indexes(uint64_t count) {
  return FormatCount(count) + (count == 1 ? " index" : " indexes");
}

std::string Duration(double milliseconds) {
  if (milliseconds >= 1000) {
    return fmt::format("{:.2f} s", milliseconds / 1000);
  }
  return fmt::format("{:.{}f} ms", milliseconds, milliseconds < 10 ? 2 : 0);
}

std::string ListOrNone(const std::vector<std::string>& names) {
  return names.empty() ? "(none)" : fmt::to_string(fmt::join(names, ", "));
}

std::string_view Verb(engine::Action action, bool dry_run) {
  switch (action) {
    case engine::Action::kAdded:
      return dry_run ? "Would add" : "Added";
    case engine::Action::kChanged:
      return dry_run ? "Would change" : "Changed";
    case engine::Action::kRemoved:
      return dry_run ? "Would remove" : "Removed";
    case engine::Action::kUnchanged:
      break;
  }
  return dry_run ? "Would keep" : "Kept";
}

/// Empty for a statement that read neither an index nor the source.
std::string Origin(const sql::QueryStats& stats) {
  std::vector<std::string> origins;
  for (const sql::IndexUse& index : stats.indexes) {
    if (const std::string origin = "index " + index.name; std::ranges::find(origins, origin) == origins.end()) {
      origins.push_back(origin);
    }
  }
  if (stats.served_by != sql::ServedBy::kCube) {
    origins.push_back(stats.reason ? "the source: " + *stats.reason : "the source");
  }
  return origins.empty()
             ? ""
             : fmt::format(", {}from {}", stats.approximate ? "approximate, " : "", fmt::join(origins, " and "));
}

}  // namespace

void WriteChange(const engine::Change& change, bool dry_run, report::Output& out) {
  Say(out, "{} {} {}", Verb(change.action, dry_run), engine::kSubjectWords.at(Position(change.subject)), change.name);
}

void WriteApplyText(const engine::ApplyReport& report, bool dry_run, report::Output& out) {
  bool changed = false;
  for (const engine::Change& change : report.changes) {
    if (change.action != engine::Action::kUnchanged) {
      WriteChange(change, dry_run, out);
      changed = true;
    }
  }
  if (!changed) {
    Say(out, "No changes to project {}.", report.project);
  }
  if (!report.models_to_build.empty()) {
    Say(out, "{} building: {}", dry_run ? "Would need" : "Needs", fmt::join(report.models_to_build, ", "));
  }
}

void WriteStatisticsText(const std::vector<engine::TableReport>& tables, report::Output& out) {
  for (const engine::TableReport& report : tables) {
    Say(out, "Table {} has {}.", report.table, Rows(report.statistics.rows));
    sql::QueryResult table;
    table.columns = {{.name = "column"},
                     {.name = "type"},
                     {.name = "cardinality", .kind = sql::CellKind::kNumber},
                     {.name = "nulls", .kind = sql::CellKind::kNumber},
                     {.name = "min"},
                     {.name = "max"}};
    table = sql::TextResult(std::move(table.columns), [&](const sql::RowVisitor& visit) {
      for (const catalog::ColumnStatistics& column : report.statistics.columns) {
        visit(std::array<std::optional<std::string_view>, 6>{column.name, column.type, FormatCount(column.cardinality),
                                                             FormatCount(column.nulls), column.min, column.max});
      }
    });
    WriteTable(table, out);
    out.Write('\n');
  }
}

void WritePlanText(const engine::PlanReport& plan, report::Output& out) {
  sql::QueryResult table;
  table.columns = {{.name = "index"},
                   {.name = "rows", .kind = sql::CellKind::kNumber},
                   {.name = "size", .kind = sql::CellKind::kNumber},
                   {.name = "origin"},
                   {.name = "dimensions"},
                   {.name = "measures"}};
  table = sql::TextResult(std::move(table.columns), [&](const sql::RowVisitor& visit) {
    for (const engine::IndexSummary& index : plan.indexes) {
      const std::string rows = index.built      ? FormatCount(index.rows)
                               : index.estimate ? "~" + FormatCount(index.estimate->rows)
                                                : "-";
      const std::string size = index.built      ? FormatBytes(index.bytes)
                               : index.estimate ? "~" + FormatBytes(index.estimate->bytes)
                                                : "-";
      visit(std::array<std::optional<std::string_view>, 6>{index.id, rows, size,
                                                           engine::kIndexOriginWords.at(Position(index.origin)),
                                                           ListOrNone(index.dimensions), ListOrNone(index.measures)});
    }
  });
  WriteTable(table, out);
  Say(out, "Model {} has {}, {} built.", plan.model, Indexes(plan.indexes.size()),
      FormatCount(std::ranges::count(plan.indexes, true, &engine::IndexSummary::built)));
  if (const std::optional<double> rate = engine::ExpansionRate(plan)) {
    Say(out, "Estimated size {}, an expansion rate of {:.1f}% of the source's {}.", FormatBytes(*plan.estimated_bytes),
        *rate * 100, FormatBytes(plan.source_bytes));
  } else if (!plan.estimated_bytes) {
    Say(out, "For estimates, run `kyanite analyze`.");
  }
  for (const engine::JointSummary& joint : plan.joints) {
    Say(out, "The joint [{}] has a cardinality product of {:.0f}.", ListOrNone(joint.dimensions),
        joint.cardinality_product);
  }
}

void WriteBuildText(const engine::BuildReport& report, report::Output& out) {
  if (report.was_fresh) {
    Say(out, "Model {} is up to date; nothing was built.", report.model);
  } else {
    Say(out, "Built model {} in {}.", report.model, Duration(report.seconds * 1000));
  }
  for (const std::string& note : report.notes) {
    Say(out, "  {}", note);
  }
  if (report.segments > 1 || (!report.built.empty() && report.built.front() != model::DayRange().Label())) {
    constexpr size_t kMaxListed = 4;
    Say(out, "  Segments        {}; written now: {}", FormatCount(report.segments),
        report.built.size() > kMaxListed ? FormatCount(report.built.size()) : ListOrNone(report.built));
  }
  Say(out, "  Fact rows       {}", FormatCount(report.fact_rows));
  Say(out, "  Indexes         {}, with {}", FormatCount(report.indexes), Rows(report.index_rows));
  Say(out, "  Size            {}", FormatBytes(report.bytes));
  if (const std::optional<double> rate = engine::ExpansionRate(report)) {
    Say(out, "  Expansion rate  {:.1f}% of the source's {}", *rate * 100, FormatBytes(report.source_bytes));
  }
  if (report.algorithm) {
    Say(out, "  Algorithm       {}: {}", model::kAlgorithmWords.at(Position(report.algorithm->algorithm)),
        report.algorithm->reason);
  }
  for (const engine::DroppedRows& dropped : report.dropped) {
    Say(out, "  The inner join '{}' dropped {} without a match. To keep such rows, make it `type: left`.", dropped.join,
        Rows(dropped.rows));
  }
}

void WriteExplanationText(const sql::QueryStats& stats, report::Output& out) {
  for (const sql::IndexUse& index : stats.indexes) {
    Say(out, "Index {} would answer{}.", index.name, stats.served_by == sql::ServedBy::kMixed ? " in part" : "");
    Say(out, "  Dimensions  {}", ListOrNone(index.dimensions));
    Say(out, "  Rows        {}", FormatCount(index.rows));
  }
  for (const std::string& note : stats.notes) {
    Say(out, "{}", note);
  }
  if (stats.served_by != sql::ServedBy::kCube || stats.full_scan) {
    Say(out, "{}",
        stats.full_scan                            ? "That is a full scan of a large snapshot."
        : stats.served_by == sql::ServedBy::kMixed ? "The source would answer the rest."
                                                   : "The source would answer.");
    if (stats.reason) {
      Say(out, "  {}", *stats.reason);
    }
    if (stats.addition) {
      Say(out, "To answer it from the cube, add this to model {}, then apply and build:", stats.addition->model);
      std::istringstream lines(stats.addition->yaml);
      for (std::string line; std::getline(lines, line);) {
        Say(out, "    {}", line);
      }
    }
  } else if (stats.indexes.empty()) {
    Say(out, "The statement needs neither an index nor the source.");
  }
}

std::string DescribeAnswer(const sql::QueryResult& result) {
  return Printable(fmt::format("{} in {}{}", result.columns.empty() ? "Done" : Rows(result.row_count),
                               Duration(result.stats.elapsed_ms), Origin(result.stats)));
}

}  // namespace kyanite::cli
