#pragma once

#include <array>
#include <string_view>

// How a definition file spells the enums of definition.h, in their order.

namespace kyanite::model {

constexpr std::array<std::string_view, 6> kSourceFormatWords = {"csv", "parquet", "json", "orc", "delta", "iceberg"};
constexpr std::array<std::string_view, 2> kOnChangeWords = {"rebuild", "keep"};
constexpr std::array<std::string_view, 4> kCalendarUnitWords = {"day", "month", "quarter", "year"};
constexpr std::array<std::string_view, 2> kJoinTypeWords = {"inner", "left"};
constexpr std::array<std::string_view, 3> kAlgorithmWords = {"auto", "layer", "inmem"};
constexpr std::array<std::string_view, 2> kOnStaleWords = {"source", "cube"};
constexpr auto kEncodingWords = std::to_array<std::string_view>(
    {"utf-8",        "utf-16",       "utf-16be",     "latin-1",      "iso-8859-2",   "iso-8859-15",  "windows-1250",
     "windows-1251", "windows-1252", "windows-1253", "windows-1254", "windows-1256", "windows-1257", "koi8-r",
     "macintosh",    "gbk",          "gb18030",      "big5",         "shift_jis",    "euc-jp",       "euc-kr"});

}  // namespace kyanite::model
