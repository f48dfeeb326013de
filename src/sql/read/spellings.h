#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/definition.h"

// A spelling is one way in which text stands for a value of some type, such as `31/12/2024` or `1.250,50`. Every value
// of a file is tried against the spellings that fit all those before it, so what is left fits the whole file.

namespace kyanite::sql {

/// A bit for each of a table's Spellings.
using SpellingSet = uint64_t;

enum class SpellingKind : uint8_t { kBoolean, kTime, kNumber, kDate };

struct Spelling {
  SpellingKind kind;
  std::string name;       ///< A format for strptime, or an example such as "1.250,50". Empty for SQL's own.
  std::string meaning;    ///< Two spellings of one meaning that both fit a value give it the same value.
  bool is_given = false;  ///< By an option of the definition.
  char decimal = '.';
  std::string groups;  ///< The marks that may stand between groups of three digits.
};

/// What a column's numbers need of its type.
struct NumberRange {
  uint32_t digits = 0;  ///< Before the decimal mark.
  uint32_t scale = 0;   ///< After it.
  bool has_decimal_mark = false;
  bool has_groups = false;
  bool is_float = false;  ///< It has an exponent, NaN or infinity.
  bool exceeds_bigint = false;
  bool exceeds_double = false;

  void Add(const NumberRange& other);
};

/// What all the values of a column of text have in common.
struct TextProfile {
  SpellingSet spellings = ~SpellingSet{0};
  std::set<std::string> null_marks;  ///< Such as `NA`. They do not count against a spelling.
  bool has_values = false;           ///< Besides null marks and blanks.
  bool has_blanks = false;           ///< Spaces around values, or in place of one.
  bool has_digits = false;
  bool has_only_dates = true;  ///< In whichever spelling.
  bool has_codes = false;      ///< Numbers with a leading zero or plus, which a numeric type would lose.
  bool has_spaced_groups = false;
  NumberRange with_point;
  NumberRange with_comma;
  uint32_t times = 0;  ///< A bit for each way in which a time of day follows a date. The lowest is for none.
  bool has_offsets = false;
  bool has_local_times = false;
  bool has_nanoseconds = false;  ///< Digits beyond the microsecond that are not 0.

  void Add(const TextProfile& other);
  [[nodiscard]] bool has_times_of_day() const { return times > 1; }
};

/// The spellings that a table's options allow. Threads may share it.
class Spellings {
 public:
  /// Throws UserError for an option that is no format or separator.
  explicit Spellings(const model::CsvOptions& options);
  ~Spellings();

  [[nodiscard]] const std::vector<Spelling>& all() const { return all_; }
  [[nodiscard]] SpellingSet OfKind(SpellingKind kind) const;

  void Observe(std::string_view value, TextProfile& profile) const;
  [[nodiscard]] TextProfile ProfileOf(std::string_view value) const;

  /// SQL that turns text of this spelling into text or a value that SQL casts rightly.
  [[nodiscard]] std::string Respell(const std::string& text, const Spelling& spelling,
                                    const TextProfile& profile) const;
  /// The formats for strptime that the values of a profile have.
  [[nodiscard]] std::vector<std::string> FormatsOf(const Spelling& spelling, const TextProfile& profile) const;

 private:
  struct Formats;

  void AddNumbers(const model::CsvOptions& options);
  void AddDates(const model::CsvOptions& options);
  [[nodiscard]] bool Fits(size_t spelling, std::string_view value, TextProfile& profile) const;

  std::optional<std::string> null_text_;
  std::vector<Spelling> all_;
  std::vector<Formats> formats_;  // By spelling.
  SpellingSet dates_ = 0;
};

}  // namespace kyanite::sql
