#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/table.h"
#include "sql/read/column_typing.h"

namespace kyanite::sql {

/// How a set's files give the table's stored columns.
class SetReading {
 public:
  /// The arguments must outlive it. The columns have their types.
  SetReading(const Profiler& profiler, const FileSet& set, std::span<const ColumnDraft> columns,
             const std::string& zone);

  [[nodiscard]] model::FileGroup Group() const;

  /// By column in lower case, for those that have values here: equal for two readings that give a file the same
  /// values, as long as the column's type is the same.
  [[nodiscard]] std::map<std::string, std::string> Signatures() const;

  /// Throws UnclearColumn, with the file and the line, if a value of these files would not be the same in its column's
  /// type. It reads only the columns that may have one, and that pass the test.
  void RefuseMisfits(std::span<const std::string> paths, const std::function<bool(const ColumnDraft&)>& is_new) const;

 private:
  struct Reading {
    const ColumnDraft* column;
    const ColumnPart* part = nullptr;  // Null if the files lack it.
    Conversion conversion;
    std::string raw;  // The value as the reader gives it.
  };

  [[nodiscard]] Conversion ReadTyped(const ColumnDraft& column, const ColumnPart& part, const std::string& raw);
  [[nodiscard]] Conversion ReadText(const ColumnDraft& column, const ColumnPart& part, std::string text);
  [[nodiscard]] Conversion ReadKey(const ColumnDraft& column, const ColumnPart& part, const std::string& key) const;
  /// `text` is NULL where it stands for none.
  [[nodiscard]] Conversion Parse(const ColumnDraft& column, const ColumnPart& part, const std::string& text) const;
  [[noreturn]] void Refuse(const Reading& reading, const std::string& where) const;

  const Profiler& profiler_;
  const FileSet& set_;
  const std::string& zone_;
  bool reader_knows_null_;  // It is told of `null_text`, which it cannot tell from an empty field.
  std::vector<std::string> reader_types_;
  std::vector<Reading> readings_;
};

}  // namespace kyanite::sql
