#pragma once

#include <duckdb/main/client_context_state.hpp>

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "catalog/administration.h"
#include "sql/duckdb/internal.h"

namespace duckdb {
class Binder;
class Planner;
}  // namespace duckdb

namespace kyanite::sql {

/// A scalar function, an aggregate or a type that no SQL from the network may use.
[[nodiscard]] bool EndangersServer(const dd::CatalogEntry& entry);

/// A scalar function that may give another value in the next query.
[[nodiscard]] bool ChangesOverTime(dd::CatalogEntry& entry);

/// Keeps a restricted connection to queries over what is granted. Three things hold it there: the table catalog shows
/// it only that, the binder asks before it uses a function, and its file system is shut until the query is bound.
class Guard final : public dd::ClientContextState {
 public:
  /// While it lives, the SQL that is bound is Kyanite's own, and sees every table whole.
  class Trust {
   public:
    explicit Trust(Guard* guard) : guard_(guard), before_(guard != nullptr && std::exchange(guard->trusts_, true)) {}
    Trust(const Trust&) = delete;
    Trust& operator=(const Trust&) = delete;
    ~Trust() {
      if (guard_ != nullptr) {
        guard_->trusts_ = before_;
      }
    }

   private:
    Guard* guard_;
    bool before_;
  };

  Guard(dd::ClientContext& context, catalog::Access access, bool is_in_other_zone)
      : context_(context), access_(std::move(access)), is_in_other_zone_(is_in_other_zone) {}

  /// The connection owns it. `is_in_other_zone`: the user chose a time zone that is not the project's.
  static Guard& Install(dd::ClientContext& context, catalog::Access access, bool is_in_other_zone);
  /// Null unless the connection is restricted.
  [[nodiscard]] static Guard* Of(dd::ClientContext& context);

  /// Null while everything is to be seen.
  [[nodiscard]] const catalog::Access* access() const { return trusts_ ? nullptr : &access_; }
  [[nodiscard]] bool files_are_open() const { return files_are_open_; }

  /// Forgets the last statement.
  void Begin();
  /// Throws UserError unless it is one query.
  void Admit(const dd::vector<dd::unique_ptr<dd::SQLStatement>>& statements);
  /// As `planner.CreatePlan`, under the connection's guard if it has one. `observe` is shown each table and function
  /// that the planner's binder looks up.
  static void CreatePlan(dd::Planner& planner, dd::unique_ptr<dd::SQLStatement> statement,
                         const std::function<void(dd::CatalogEntry&)>& observe = {});

  /// Leaves in a bound plan only what the user may see, and lets it read files.
  void ApplyRights(dd::Binder& binder, OperatorPointer& plan);

  /// Each takes out what may tell of tables, columns or rows that are held back.
  void Redact(QueryStats& stats) const;
  [[nodiscard]] UserError Redacted(const UserError& error, ServedBy served_by) const;

 private:
  void Inspect(dd::CatalogEntry& entry);

  dd::ClientContext& context_;
  catalog::Access access_;
  bool is_in_other_zone_;
  bool trusts_ = false;
  // Of the current statement.
  bool files_are_open_ = false;
  bool filters_rows_ = false;
  bool is_repeatable_ = true;
  size_t lookups_ = 0;
  std::optional<UserError> refusal_;
};

}  // namespace kyanite::sql
