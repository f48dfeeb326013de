#include "source/database/rows.h"

namespace kyanite::source {
namespace {

template <typename T>
T Take(const char*& next) {
  T value;
  std::memcpy(&value, next, sizeof(T));
  next += sizeof(T);
  return value;
}

}  // namespace

void ReadRows(std::string_view rows, std::span<Column> columns) {
  for (const char* next = rows.begin(); next != rows.end();) {
    for (Column& column : columns) {
      const bool is_null = *next++ == 0;
      column.Visit([&](auto& values) {
        using Value = ElementOf<decltype(values)>;
        if (is_null) {
          values.emplace_back();
          column.nulls().resize(values.size());
          column.nulls().back() = 1;
        } else if constexpr (std::is_same_v<Value, std::string_view>) {
          const auto size = Take<uint32_t>(next);
          values.emplace_back(next, size);
          next += size;
        } else {
          values.push_back(Take<Value>(next));
        }
      });
    }
  }
}

}  // namespace kyanite::source
