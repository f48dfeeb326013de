#include "advisor/commented_definition.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/text.h"
#include "model/definition_writer.h"

namespace kyanite::advisor {
namespace {

constexpr size_t kWidth = 120;

std::string Rows(uint64_t count) {
  return FormatCount(count) + (count == 1 ? " row" : " rows");
}

std::vector<std::string> LinesOf(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    lines.push_back(line);
  }
  return lines;
}

/// Sets the writer's YAML, piece by piece, among comments.
class Page {
 public:
  void Comment(size_t indent, const std::string& text) {
    for (std::string line : LinesOf(text)) {
      std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' ' || letter == '\x7f'; }, ' ');
      while (!line.empty()) {
        const size_t end = indent + 2 + line.size() <= kWidth ? line.size() : line.rfind(' ', kWidth - indent - 2);
        text_ += fmt::format("{:{}}# {}\n", "", indent, line.substr(0, end));
        line.erase(0, end == std::string::npos ? end : end + 1);
      }
    }
  }

  /// Without its first `skipped` lines.
  void Yaml(size_t indent, const std::string& yaml, size_t skipped = 0) {
    const std::vector<std::string> lines = LinesOf(yaml);
    for (size_t number = skipped; number < lines.size() && yaml != "{}\n"; ++number) {
      AddWrapped(std::string(indent, ' ') + lines[number]);
    }
  }

  /// The comment is left out with the keys, if they are empty.
  void Keys(const std::string& comment, const model::ModelDefinition& keys) {
    if (const std::string yaml = model::WriteModelKeys(keys); yaml != "{}\n") {
      Comment(4, comment);
      Yaml(4, yaml);
    }
  }

  void Line(std::string_view line) { text_.append(line).append("\n"); }
  [[nodiscard]] std::string text() && { return std::move(text_); }

 private:
  /// Breaks a long list after commas that are outside quotes.
  void AddWrapped(const std::string& line) {
    const size_t list = line.find(": [");
    if (list == std::string::npos || line.find('"') < list) {
      Line(line);
      return;
    }
    const std::string margin(line.find_first_not_of(" -") + 2, ' ');
    std::string current;
    bool is_quoted = false;
    for (size_t start = 0, at = 0; at < line.size(); ++at) {
      if (is_quoted && line[at] == '\\') {
        ++at;
        continue;
      }
      is_quoted = is_quoted != (line[at] == '"');
      if (at + 1 == line.size() || (!is_quoted && line[at] == ',')) {
        const std::string piece = line.substr(start, at + 1 - start);
        if (start != 0 && current.size() + piece.size() > kWidth) {
          Line(current);
          current = margin.substr(1);
        }
        current += piece;
        start = at + 1;
      }
    }
    Line(current);
  }

  std::string text_;
};

void WriteTable(const DiscoveredTable& table, Page& page) {
  const std::string yaml = model::WriteDefinition({.tables = {table.definition}});
  if (table.profile.table) {
    const model::Table* own = table.profile.table.get();
    page.Comment(
        2, fmt::format("{}, {}", Rows(table.profile.statistics.rows), FormatBytes(statistics::SourceBytes({&own, 1}))));
  }
  for (const std::string& comment : table.comments) {
    page.Comment(2, comment);
  }
  if (table.profile.table) {
    page.Yaml(0, yaml, 1);
    return;
  }
  for (const std::string& line : LinesOf(yaml.substr(yaml.find('\n') + 1))) {
    page.Line("  # " + line.substr(2));
  }
}

void WriteSize(const SizedIndex& index, Page& page) {
  page.Comment(6, fmt::format("About {}, {}", Rows(std::llround(index.rows)), FormatBytes(std::llround(index.bytes))));
}

void WriteModel(const ModelDesign& design, std::span<const ProfiledTable> profiles, Page& page) {
  const model::ModelDefinition& model = design.definition;
  page.Comment(2, fmt::format("About {} once built, of a budget of {}.", FormatBytes(design.expected_bytes),
                              FormatBytes(design.budget_bytes)));
  page.Yaml(0, model::WriteDefinition({.models = {{.name = model.name, .fact = model.fact}}}), 1);
  for (size_t number = 0; number < model.joins.size(); ++number) {
    const InferredJoin& join = design.star.joins[number];
    if (number == 0) {
      page.Line("    joins:");
    }
    if (join.unmatched_rows != 0) {
      page.Comment(6, fmt::format("No match for {} of the {} of {}.", FormatCount(join.unmatched_rows),
                                  Rows(profiles[join.reference.from].statistics.rows),
                                  profiles[join.reference.from].table->name));
    }
    page.Yaml(4, model::WriteModelKeys({.joins = {model.joins[number]}}), 1);
  }
  for (const Reference& reference : design.star.doubtful) {
    const std::string& lookup = profiles[reference.to].table->name;
    page.Comment(4, "These numbers fit, but their names do not. Add this join if it is one:");
    page.Comment(4, fmt::format("  - {{table: {}, condition: {}}}", lookup,
                                reference.Condition(design.star.fact_alias, lookup)));
  }
  page.Keys("", {.computed_columns = model.computed_columns});
  page.Keys("What queries group and filter by. An index that holds a join's key serves all of the lookup's columns.",
            {.dimensions = model.dimensions});
  page.Keys("count(*) is always stored, and a sum also answers avg and count.", {.measures = model.measures});
  page.Keys("New data rebuilds only the segments that it falls in.", {.partition = model.partition});
  page.Keys("An index for each dimension. In a hierarchy, each level follows from the next.",
            {.aggregate_groups = model.aggregate_groups, .base_index = model.base_index});
  for (size_t number = 0; number < model.indexes.size(); ++number) {
    if (number == 0) {
      page.Comment(4, design.queries != 0
                          ? fmt::format("These serve {} of the {} aggregations that they are fitted to.", design.served,
                                        design.queries)
                          : "Likely combinations. `kyanite recommend` fits them to the queries that are asked.");
      page.Line("    indexes:");
    }
    WriteSize(design.indexes[number], page);
    page.Yaml(4, model::WriteModelKeys({.indexes = {model.indexes[number]}}), 1);
  }
  for (size_t number = 0; number < model.table_indexes.size(); ++number) {
    if (number == 0) {
      page.Comment(4, "The rows themselves, for the queries that no smaller index serves.");
      page.Line("    table_indexes:");
    }
    WriteSize(design.indexes[model.indexes.size() + number], page);
    page.Yaml(4, model::WriteModelKeys({.table_indexes = {model.table_indexes[number]}}), 1);
  }
}

}  // namespace

std::string WriteCommentedDefinition(std::span<const DiscoveredTable> tables, std::span<const ModelDesign> models,
                                     std::span<const ProfiledTable> profiles, const std::string& time_zone,
                                     const std::string& definitions) {
  Page page;
  page.Comment(0, !definitions.empty() ? "Inferred by `kyanite init`."
                  : tables.empty()     ? "Inferred from tables of the project."
                                       : "Inferred by `kyanite init`. A relative path starts in this file's folder.");
  page.Yaml(0, model::WriteDefinition({.time_zone = {time_zone}}));
  page.Yaml(0, definitions);
  if (!tables.empty()) {
    page.Line("tables:");
  }
  for (const DiscoveredTable& table : tables) {
    WriteTable(table, page);
  }
  page.Line("\nmodels:");
  for (const ModelDesign& model : models) {
    WriteModel(model, profiles, page);
  }
  return std::move(page).text();
}

}  // namespace kyanite::advisor
