#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

// What the names of columns suggest. They are taken to be English.

namespace kyanite::advisor {

using Words = std::vector<std::string>;

/// In lower case. "orderDate", "order_date" and "Order Date" have the same.
[[nodiscard]] Words WordsOf(std::string_view name);
/// Without a short prefix that all of the table's columns have, such as "lo_".
[[nodiscard]] Words WordsOf(const model::Table& table, const std::string& column);

/// "city" for "sales.dim_cities".
[[nodiscard]] std::string SubjectOf(const model::Table& table);

[[nodiscard]] bool NamesKey(const Words& column);
/// A number that labels, such as a year or a postal code, and so is not summed.
[[nodiscard]] bool NamesLabel(const Words& column);
[[nodiscard]] bool NamesAmount(const Words& column);
/// A number that is averaged and not summed, such as an exchange rate.
[[nodiscard]] bool NamesRatio(const Words& column);
/// A number that may just count off rows, as `line_no` does.
[[nodiscard]] bool NamesOrdinal(const Words& column);
/// The ends of the time in which a version of a row holds, as `valid_from` and `valid_to` are.
[[nodiscard]] bool NamesStart(const Words& column);
[[nodiscard]] bool NamesEnd(const Words& column);

/// How well a column's name says that it refers to a lookup's key: 0 if not at all, and at most 3.
[[nodiscard]] int ReferenceStrength(const Words& column, const model::Table& lookup, const std::string& key);

/// The alias of a lookup that has several roles, as "origin_airport" for a column "origin_code".
[[nodiscard]] std::string RoleName(Words column, const model::Table& lookup);

/// `text` with '_' for each run of characters that SQL would need quotes for.
[[nodiscard]] std::string PlainName(std::string_view text);

}  // namespace kyanite::advisor
