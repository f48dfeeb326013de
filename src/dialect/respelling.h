#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialect/dialect.h"

namespace kyanite::dialect {

/// SQL in which the syntax that DuckDB's parser would refuse or misread is replaced.
struct Respelling {
  /// The extent of a replacement in `text`, and that of the token which it replaced.
  struct Edit {
    size_t start = 0;
    size_t end = 0;
    size_t source_start = 0;
    size_t source_end = 0;
  };

  std::string text;
  std::vector<Edit> edits;          ///< In order.
  bool may_need_rewriting = false;  ///< It has a call or a name that may not mean to DuckDB what it does to Kylin.

  /// Where the user wrote what stands at `position` of `text`.
  [[nodiscard]] size_t SourcePosition(size_t position) const;
};

/// Leaves strings, quoted names, comments and valid DuckDB SQL as they are, except that Kylin's dialect puts bare words
/// in upper case. Throws UserError for an escape that is left open or nested too deep; other faults are the parser's to
/// find.
[[nodiscard]] Respelling Respell(std::string_view sql, Dialect dialect);

}  // namespace kyanite::dialect
