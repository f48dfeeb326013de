// Between DuckDB's vectors and our columns.

#include <duckdb/common/vector_operations/vector_operations.hpp>

#include <algorithm>
#include <utility>

#include "sql/duckdb/internal.h"

namespace kyanite::sql {
namespace {

/// Calls `function` with a value of the C++ type that DuckDB holds a type in.
template <typename Function>
void WithPhysicalType(dd::PhysicalType type, Function function) {
  // NOLINTBEGIN(bugprone-branch-clone): the check takes zeros of different types for the same.
  switch (type) {
    case dd::PhysicalType::BOOL:
    case dd::PhysicalType::UINT8:
      function(uint8_t());
      break;
    case dd::PhysicalType::INT8:
      function(int8_t());
      break;
    case dd::PhysicalType::INT16:
      function(int16_t());
      break;
    case dd::PhysicalType::INT32:
      function(int32_t());
      break;
    case dd::PhysicalType::INT64:
      function(int64_t());
      break;
    case dd::PhysicalType::INT128:
      function(dd::hugeint_t());
      break;
    case dd::PhysicalType::UINT16:
      function(uint16_t());
      break;
    case dd::PhysicalType::UINT32:
      function(uint32_t());
      break;
    case dd::PhysicalType::UINT64:
      function(uint64_t());
      break;
    case dd::PhysicalType::FLOAT:
      function(float());
      break;
    case dd::PhysicalType::DOUBLE:
      function(double());
      break;
    case dd::PhysicalType::VARCHAR:
      function(dd::string_t());
      break;
    default:
      FailCheck("a type that columns can hold");
  }
  // NOLINTEND(bugprone-branch-clone)
}

template <typename T>
auto Held(const T& value) {
  if constexpr (std::is_same_v<T, dd::string_t>) {
    return std::string_view(value.GetData(), value.GetSize());
  } else if constexpr (std::is_same_v<T, dd::hugeint_t>) {
    return std::bit_cast<Int128>(value);
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return Int128{value};
  } else if constexpr (std::is_floating_point_v<T>) {
    return double{value};
  } else {
    return int64_t{value};
  }
}

/// Keeps the values that a vector points into.
class ColumnBuffer final : public dd::VectorBuffer {
 public:
  explicit ColumnBuffer(std::shared_ptr<const Column> column)
      : VectorBuffer(dd::VectorBufferType::OPAQUE_BUFFER), column_(std::move(column)) {}

 private:
  std::shared_ptr<const Column> column_;
};

}  // namespace

VectorReader::VectorReader(const dd::LogicalType& type)
    : casts_to_text_(TypeOf(type).kind >= TypeKind::kPrinted), storage_(TypeOf(type).storage()) {}

void VectorReader::Read(dd::ClientContext& context, dd::Vector& vector, size_t rows, Column& column) {
  if (casts_to_text_) {
    text_ = std::make_unique<dd::Vector>(dd::LogicalType::VARCHAR, rows);
    dd::VectorOperations::Cast(context, vector, *text_, rows);
  }
  ReadHeld(casts_to_text_ ? *text_ : vector, rows, column);
}

void ReadHeld(dd::Vector& vector, size_t rows, Column& column) {
  dd::UnifiedVectorFormat format;
  vector.ToUnifiedFormat(rows, format);
  column.nulls().clear();
  WithPhysicalType(vector.GetType().InternalType(), [&]<typename T>(T /*tag*/) {
    const T* data = reinterpret_cast<const T*>(format.data);
    using Value = decltype(Held(*data));
    if (column.storage() != kStorageOf<Value>) {
      column = Column(kStorageOf<Value>);
    }
    auto& values = column.values<Value>();
    values.resize(rows);
    if (format.sel->IsSet()) {
      std::ranges::transform(std::span(format.sel->data(), rows), values.begin(),
                             [data](dd::sel_t row) { return Held(data[row]); });
    } else {
      std::transform(data, data + rows, values.begin(), [](const T& value) { return Held(value); });
    }
    if (format.validity.AllValid() || (!format.sel->IsSet() && format.validity.CheckAllValid(rows))) {
      return;
    }
    column.nulls().resize(rows);
    for (size_t row = 0; row < rows; ++row) {
      if (!format.validity.RowIsValid(format.sel->get_index(row))) {
        column.nulls()[row] = 1;
        values[row] = {};
      }
    }
  });
}

void FillVector(dd::ClientContext& context, const Column& column, size_t first, size_t rows, dd::Vector& vector) {
  const dd::LogicalTypeId id = vector.GetType().id();
  if (column.storage() == Storage::kText && id != dd::LogicalTypeId::VARCHAR && id != dd::LogicalTypeId::BLOB) {
    dd::Vector text(dd::LogicalType::VARCHAR, rows);
    FillHeld(column, first, rows, text);
    dd::VectorOperations::Cast(context, text, vector, rows);
  } else {
    FillHeld(column, first, rows, vector);
  }
}

void LendVector(dd::ClientContext& context, std::shared_ptr<const Column> owner, const Column& column, size_t first,
                size_t rows, dd::Vector& vector) {
  if (vector.GetType().id() != dd::LogicalTypeId::VARCHAR) {
    FillVector(context, column, first, rows, vector);
    return;
  }
  const auto texts = std::span(column.values<std::string_view>()).subspan(first, rows);
  std::ranges::transform(texts, dd::FlatVector::GetData<dd::string_t>(vector), [](std::string_view text) {
    return dd::string_t(text.empty() ? "" : text.data(), static_cast<uint32_t>(text.size()));
  });
  for (size_t row = 0; !column.nulls().empty() && row < rows; ++row) {
    if (column.IsNull(first + row)) {
      dd::FlatVector::SetNull(vector, row, true);
    }
  }
  dd::StringVector::AddBuffer(vector, dd::make_buffer<ColumnBuffer>(std::move(owner)));
}

void FillHeld(const Column& column, size_t first, size_t rows, dd::Vector& vector) {
  WithPhysicalType(vector.GetType().InternalType(), [&]<typename T>(T /*tag*/) {
    column.Visit([&](const auto& values) {
      using From = ElementOf<decltype(values)>;
      if constexpr (std::is_same_v<T, dd::string_t> != std::is_same_v<From, std::string_view>) {
        FailCheck("a column of the vector's type");
      } else {
        std::ranges::transform(
            std::span(values).subspan(first, rows), dd::FlatVector::GetData<T>(vector), [&](From value) {
              if constexpr (std::is_same_v<T, dd::string_t>) {
                return dd::StringVector::AddStringOrBlob(vector, value.empty() ? "" : value.data(), value.size());
              } else if constexpr (std::is_same_v<T, dd::hugeint_t>) {
                return std::bit_cast<T>(static_cast<Int128>(value));
              } else {
                return static_cast<T>(value);
              }
            });
      }
    });
  });
  for (size_t row = 0; !column.nulls().empty() && row < rows; ++row) {
    if (column.IsNull(first + row)) {
      dd::FlatVector::SetNull(vector, row, true);
    }
  }
}

}  // namespace kyanite::sql
