#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "engine/home.h"

// Keeping the copies of databases' tables and of topics up to date.

namespace kyanite::engine {

struct CopyOptions {
  std::string
      label;  ///< Of the new folders. Within a job it is the model's name, which keeps them from being collected.
  ProgressListener progress;  ///< It may throw.
  bool allow_data_loss = false;
  bool reads_all = false;  ///< A database's periods are read whether they have changed or not.
};

/// Copies and publishes what has changed of those tables that have a copy. The tables of one database share a snapshot.
/// A connection that fails does not hold up the others, and only adds to the report's errors.
void UpdateCopies(Home& home, std::span<const std::string> keys, const CopyOptions& options, CopyReport& report);

/// The copies that an `apply` needs: those of new tables, and of those that no longer have the same columns.
class FirstCopies {
 public:
  FirstCopies(Home& home, const ApplyOptions& options) : home_(home), options_(options) {}

  /// What is to stand for the table's copy. Until Make, a new one has its columns and no rows. It asks the connection
  /// only the first time. `old` may be null.
  [[nodiscard]] std::shared_ptr<const catalog::TableCopy> For(const catalog::ProjectTable& table,
                                                              const catalog::ProjectTable* old,
                                                              const std::string& time_zone);

  [[nodiscard]] bool has_any() const { return !fresh_.empty(); }
  /// Copies the rows, by the periods of the project's models. The files are kept for as long as this object lives.
  [[nodiscard]] CopyReport Make(const catalog::Project& project);

 private:
  Home& home_;
  const ApplyOptions& options_;
  std::map<std::string, std::shared_ptr<const catalog::TableCopy>> asked_;  // The tables' old copies, or null.
  std::map<std::string, std::shared_ptr<const catalog::TableCopy>> fresh_;
  std::shared_ptr<void> folder_;
};

}  // namespace kyanite::engine
