#include "sql/read/column_typing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/text.h"

namespace kyanite::sql {
namespace {

constexpr std::string_view kOrText = "or give the column the type varchar in `columns`";

const TextProfile& TextOf(const ColumnPart& part) {
  return part.file_column().text;
}

bool HasCommas(const ColumnPart& part) {
  return part.set->profile->arguments.find("delim = ',") != std::string::npos;
}

class ColumnTyper {
 public:
  ColumnTyper(const Profiler& profiler, ColumnDraft& column)
      : profiler_(profiler),
        spellings_(profiler.spellings),
        column_(column),
        is_json_(profiler.format == model::SourceFormat::kJson),
        takes_null_marks_(profiler.is_guessing || column.use.as_number) {
    for (ColumnPart& part : column.parts) {
      if (part.position && part.file_column().is_text) {
        all_.Add(TextOf(part));
        if (TextOf(part).has_values) {
          texts_.push_back(&part);
        }
      }
    }
    kind_ = FindKind();
    for (const ColumnPart* part : kind_ ? std::span(texts_) : std::span<ColumnPart*>()) {
      if (const std::vector<const Spelling*> fitting = Fitting(*part);
          fitting.size() == 1 && IsTelling(*part, *fitting[0])) {
        column.proven_meanings.insert(fitting[0]->meaning);
      }
    }
  }

  /// `table_meanings` are those that any column has proved.
  void Finish(const std::set<std::string>& table_meanings) {
    for (ColumnPart* part : texts_) {
      part->spelling = kind_ ? Choose(*part, table_meanings) : nullptr;
      if (kind_ && part->spelling == nullptr && !column_.declared) {
        kind_.reset();
      }
    }
    if (kind_ && !column_.declared) {
      SettleNullMarks();
    }
    column_.type = column_.declared ? *column_.declared : FindType();
    if (!column_.declared && (column_.type.kind == TypeKind::kText || column_.type.name == "JSON")) {
      RefuseAsText();
      FindWidening();
    }
    if (column_.type.kind == TypeKind::kText || column_.type.name == "JSON") {
      std::ranges::for_each(texts_, [](ColumnPart* part) { part->spelling = nullptr; });
      column_.null_mark.reset();
    }
  }

 private:
  [[nodiscard]] bool AllAre(SpellingKind kind) const {
    return !texts_.empty() && std::ranges::all_of(texts_, [&](const ColumnPart* part) { return Has(*part, kind); });
  }

  [[nodiscard]] bool Has(const ColumnPart& part, SpellingKind kind) const {
    return (TextOf(part).spellings & spellings_.OfKind(kind)) != 0;
  }

  /// Whether each file fits some spelling of the kind that passes the test.
  [[nodiscard]] bool Any(SpellingKind kind, bool (*test)(const Spelling&)) const {
    const std::vector<Spelling>& all = spellings_.all();
    return std::ranges::all_of(texts_, [&](const ColumnPart* part) {
      return std::ranges::any_of(all, [&](const Spelling& one) {
        return one.kind == kind && test(one) && ((TextOf(*part).spellings >> (&one - all.data())) & 1) != 0;
      });
    });
  }

  [[nodiscard]] bool LooksLikeNumbers() const {
    if (column_.use.as_number ||
        std::ranges::all_of(texts_, [](const ColumnPart* part) { return part->file_column().type == "DOUBLE"; })) {
      return true;
    }
    if (Any(SpellingKind::kNumber, [](const Spelling& one) { return one.name.empty(); })) {
      return !all_.has_codes && !is_json_;
    }
    // Without decimals, groups of digits may as well be a telephone number or an address.
    const bool has_decimals = all_.with_point.has_decimal_mark || all_.with_comma.has_decimal_mark;
    const bool is_point = Any(SpellingKind::kNumber, [](const Spelling& one) { return one.decimal == '.'; });
    const bool is_given = Any(SpellingKind::kNumber, [](const Spelling& one) { return one.is_given; });
    const bool is_telling = is_point ? has_decimals || !all_.has_spaced_groups
                                     : all_.with_comma.has_decimal_mark && (!is_json_ || all_.with_comma.has_groups);
    return !all_.has_codes && !column_.use.as_text && (is_given || is_telling);
  }

  [[nodiscard]] std::optional<SpellingKind> FindKind() const {
    if (const std::optional<ValueType>& type = column_.declared) {
      const bool is_serial = IsMoment(type->kind) && profiler_.options.date_format == model::kSerialDates;
      return IsNumber(type->kind) || (is_serial && !AllAre(SpellingKind::kDate)) ? std::optional(SpellingKind::kNumber)
             : IsMoment(type->kind)                                              ? std::optional(SpellingKind::kDate)
                                                                                 : std::nullopt;
    }
    if (all_.null_marks.empty() && AllAre(SpellingKind::kBoolean) && !is_json_) {
      return SpellingKind::kBoolean;
    }
    if (all_.null_marks.empty() && AllAre(SpellingKind::kTime)) {
      return SpellingKind::kTime;
    }
    if (AllAre(SpellingKind::kDate) && all_.times != 0) {
      const bool is_plain = Any(SpellingKind::kDate, [](const Spelling& one) { return one.name.empty(); });
      // In JSON, as DuckDB has it, dates beside timestamps are text, unless they have to be moments.
      const bool is_mixed = is_json_ && !column_.use.as_moment && all_.has_times_of_day() && (all_.times & 1) != 0;
      return is_mixed || (column_.use.as_text && !is_plain) ? std::nullopt : std::optional(SpellingKind::kDate);
    }
    return AllAre(SpellingKind::kNumber) && LooksLikeNumbers() ? std::optional(SpellingKind::kNumber) : std::nullopt;
  }

  /// Whether the part's values would be others under another meaning.
  [[nodiscard]] static bool IsTelling(const ColumnPart& part, const Spelling& spelling) {
    const TextProfile& text = TextOf(part);
    return spelling.kind == SpellingKind::kNumber ? text.with_point.has_decimal_mark || text.with_comma.has_decimal_mark
                                                  : !spelling.name.empty();
  }

  /// The first spelling of each meaning that fits the part; only one if the definition gives it, or all mean the same.
  [[nodiscard]] std::vector<const Spelling*> Fitting(const ColumnPart& part) const {
    std::vector<const Spelling*> fitting;
    for (SpellingSet left = TextOf(part).spellings & spellings_.OfKind(*kind_); left != 0; left &= left - 1) {
      const Spelling& spelling = spellings_.all()[std::countr_zero(left)];
      if (fitting.empty() && (spelling.is_given || !IsTelling(part, spelling))) {
        return {&spelling};
      }
      if (std::ranges::find(fitting, spelling.meaning, &Spelling::meaning) == fitting.end()) {
        fitting.push_back(&spelling);
      }
    }
    return fitting;
  }

  /// Null if none fits, or if JSON's text is in doubt and may stay text.
  [[nodiscard]] const Spelling* Choose(const ColumnPart& part, const std::set<std::string>& table_meanings) {
    const std::vector<const Spelling*> fitting = Fitting(part);
    if (fitting.size() <= 1) {
      return fitting.empty() ? nullptr : CheckDecimalComma(part, fitting.front());
    }
    const bool is_plain = fitting.front()->name.empty() && !part.set->profile->has_semicolons;
    const auto proven_by = [&fitting](const std::set<std::string>& meanings) {
      std::vector<const Spelling*> proven = fitting;
      std::erase_if(proven, [&meanings](const Spelling* one) { return !meanings.contains(one->meaning); });
      return proven;
    };
    std::vector<const Spelling*> proven = proven_by(column_.proven_meanings);
    if (proven.empty()) {
      proven = is_plain ? std::vector{fitting.front()} : proven_by(table_meanings);
    }
    // Between commas, the point of 1.250 is as likely to be a decimal mark, whatever other files have.
    const bool is_unsure = is_plain && HasCommas(part) && proven.size() == 1 && proven.front()->decimal == ',';
    if (proven.size() == 1 && !is_unsure) {
      column_.proven_meanings.insert(proven.front()->meaning);
      return proven.front();
    }
    if (is_json_ && !column_.declared && !column_.use.as_number) {
      return nullptr;
    }
    if (kind_ == SpellingKind::kNumber) {
      Refuse(
          part, [](std::string_view value) { return value.find_first_of(".,") != std::string_view::npos; },
          fmt::format("whose mark may mean decimals or thousands. Set the {} option `decimal_separator` or "
                      "`thousands_separator`",
                      Option()));
    }
    Refuse(
        part, [this](std::string_view value) { return spellings_.ProfileOf(value).has_values; },
        fmt::format("which does not tell the day, month and year apart. Set the {} option `{}` to \"{}\"", Option(),
                    TextOf(part).has_times_of_day() ? "timestamp_format" : "date_format",
                    fmt::join(fitting | std::views::transform([&](const Spelling* one) {
                                return spellings_.FormatsOf(*one, TextOf(part)).back();
                              }),
                              "\" or \"")));
  }

  /// Between commas, `1,2` may as well be a list.
  const Spelling* CheckDecimalComma(const ColumnPart& part, const Spelling* spelling) const {
    if (spelling->decimal == ',' && part.file_column().type == "JSON") {
      Refuse(
          part, [](std::string_view value) { return value.find(',') != std::string_view::npos; },
          "beside numbers without quotes, whose decimal mark is the point. Spell them alike");
    }
    if (spelling->decimal == ',' && !spelling->is_given && HasCommas(part) && !all_.with_comma.has_groups &&
        !column_.use.as_number && !column_.declared) {
      Refuse(
          part, [](std::string_view value) { return value.find(',') != std::string_view::npos; },
          "which looks like a number. Set the csv option `decimal_separator: \",\"`");
    }
    return spelling;
  }

  void SettleNullMarks() {
    if (all_.null_marks.empty()) {
      return;
    }
    if (takes_null_marks_ && all_.null_marks.size() == 1 && !profiler_.options.null_text) {
      column_.null_mark = *all_.null_marks.begin();
      return;
    }
    if (is_json_ && !column_.use.as_number) {
      kind_.reset();
      return;
    }
    const std::string& mark = *all_.null_marks.begin();
    const auto has_mark = [&mark](const ColumnPart& part) {
      return part.position && TextOf(part).null_marks.contains(mark);
    };
    Refuse(
        *std::ranges::find_if(column_.parts, has_mark),
        [&](std::string_view value) { return spellings_.ProfileOf(value).null_marks.contains(mark); },
        profiler_.options.null_text
            ? "among numbers or dates, and `null_text` is another text. Mend it"
            : fmt::format("among numbers or dates. Set the {} option `null_text: {}` if it means NULL", Option(),
                          QuoteText(mark)));
  }

  [[nodiscard]] ValueType TypeOfText() const {
    switch (kind_.value_or(SpellingKind::kBoolean)) {
      case SpellingKind::kBoolean:
        return ValueType::Named(kind_ ? "BOOLEAN" : "VARCHAR");
      case SpellingKind::kTime:
        return ValueType::Named("TIME");
      case SpellingKind::kDate:
        return ValueType::Named(all_.has_offsets && !is_json_ ? "TIMESTAMP WITH TIME ZONE"
                                : all_.has_times_of_day()     ? "TIMESTAMP"
                                                              : "DATE");
      case SpellingKind::kNumber:
        break;
    }
    NumberRange range;
    for (const ColumnPart* part : texts_) {
      range.Add(part->spelling->decimal == '.' ? TextOf(*part).with_point : TextOf(*part).with_comma);
    }
    return TypeFor(range);
  }

  /// Folders give dates and integers a type, as in DuckDB.
  [[nodiscard]] std::optional<ValueType> TypeOfFolders() const {
    static const Spellings kPlain({});
    TextProfile text;
    for (const ColumnPart& part : column_.parts) {
      if (part.position) {
        continue;
      }
      for (const auto& [value, path] : part.set->keys.at(part.key)) {
        kPlain.Observe(value, text);
      }
    }
    const auto fits = [&text](SpellingKind kind) {
      return text.null_marks.empty() && ((text.spellings >> std::countr_zero(kPlain.OfKind(kind))) & 1) != 0;
    };
    if (!text.has_values) {
      return text.null_marks.empty() ? std::nullopt : std::optional(ValueType::Named("VARCHAR"));
    }
    if (fits(SpellingKind::kDate) && !text.has_offsets) {
      return ValueType::Named(text.has_times_of_day() ? "TIMESTAMP" : "DATE");
    }
    const ValueType number = TypeFor(text.with_point);
    const bool is_number =
        fits(SpellingKind::kNumber) && (column_.use.as_number || (!text.has_codes && number.name == "BIGINT"));
    return is_number ? number : ValueType::Named("VARCHAR");
  }

  [[nodiscard]] ValueType FindType() const {
    std::optional<ValueType> type = TypeOfFolders();
    const auto widen = [&](const ValueType& other) {
      type = type ? Wider(*type, other, profiler_.format, profiler_.sql) : other;
    };
    if (!texts_.empty() || !all_.null_marks.empty()) {
      widen(TypeOfText());
    }
    for (const ColumnPart& part : column_.parts) {
      if (const FileColumn* own = part.position ? &part.file_column() : nullptr;
          own != nullptr && !own->is_empty && (!own->is_text || (own->type == "JSON" && !kind_))) {
        widen(ValueType::Named(own->type));
      }
    }
    if (column_.least) {
      widen(*column_.least);
    }
    return type.value_or(ValueType());
  }

  /// For a column that is about to be text, although that is surely not what is meant.
  void RefuseAsText() const {
    for (const ColumnPart* part :
         column_.use.as_number&& all_.has_digits ? std::span(texts_) : std::span<ColumnPart* const>()) {
      if (!Has(*part, SpellingKind::kNumber)) {
        Refuse(*part, FirstToSpoil(SpellingKind::kNumber),
               "which is no number, and the definition does arithmetic on it. Mend it",
               " and convert it in a computed column");
      }
    }
    for (const ColumnPart& part : column_.use.as_number ? column_.parts : std::span<ColumnPart>()) {
      if (part.position && !part.file_column().is_text && !part.file_column().is_empty &&
          part.file_column().type == "VARCHAR" && column_.parts.size() > 1) {
        Refuse(
            part, [](std::string_view /*value*/) { return true; },
            "as text, and the definition does arithmetic on it. Give the column its type in `columns`", {}, false);
      }
    }
    if (column_.type.name == "JSON" && AllAre(SpellingKind::kNumber) && !column_.least) {
      Refuse(
          *texts_.front(), [](std::string_view /*value*/) { return true; },
          "and has numbers both with and without quotes. Give it a numeric type in `columns`");
    }
    if (is_json_ || column_.use.as_text || texts_.empty()) {
      return;
    }
    const auto undated =
        std::ranges::find_if(texts_, [this](const ColumnPart* part) { return !Has(*part, SpellingKind::kDate); });
    if (undated != texts_.end() && all_.has_only_dates) {
      Refuse(**undated, FirstToSpoil(SpellingKind::kDate),
             "which is spelled unlike the dates above it, so no `date_format` reads them all. Spell them alike");
    }
    const auto is_either = [this](const ColumnPart* part) {
      const uint32_t digits = TextOf(*part).with_point.digits;  // As in 45292 or 20240101.
      return Has(*part, SpellingKind::kDate) || (Has(*part, SpellingKind::kNumber) && (digits == 5 || digits == 8));
    };
    if (undated != texts_.end() && !AllAre(SpellingKind::kNumber) && std::ranges::all_of(texts_, is_either)) {
      Refuse(
          **undated, [](std::string_view /*value*/) { return true; },
          "where other files have dates. Mend the file, declare the column a date and set the csv option `date_format: "
          "excel` for serial numbers");
    }
  }

  void FindWidening() {
    if (!column_.before || !(IsNumber(column_.before->kind) || IsMoment(column_.before->kind))) {
      return;
    }
    const SpellingKind kind = IsNumber(column_.before->kind) ? SpellingKind::kNumber : SpellingKind::kDate;
    const auto part = std::ranges::find_if(texts_, [&](const ColumnPart* own) { return !Has(*own, kind); });
    if (part != texts_.end()) {
      column_.widening = fmt::format("{}, so the column is now {}, and was {}.", Where(**part, FirstToSpoil(kind)),
                                     column_.type.name, column_.before->name);
    }
  }

  [[nodiscard]] std::string Where(const ColumnPart& part, const std::function<bool(std::string_view)>& test) const {
    const FileProfile& profile = *part.set->profile;
    const std::string& path = part.set->paths.front();
    return FindValue(profiler_, path, profile, *part.position, ReaderName(profiler_.format, profile, *part.position),
                     test)
        .value_or(fmt::format("In {}, column '{}' has a value", path, column_.name));
  }

  /// A test for the value after which no spelling of the kind is left.
  [[nodiscard]] std::function<bool(std::string_view)> FirstToSpoil(SpellingKind kind) const {
    return [this, kind, seen = TextProfile()](std::string_view value) mutable {
      spellings_.Observe(value, seen);
      return (seen.spellings & spellings_.OfKind(kind)) == 0;
    };
  }

  [[nodiscard]] std::string_view Option() const { return is_json_ ? "json" : "csv"; }

  [[noreturn]] void Refuse(const ColumnPart& part, const std::function<bool(std::string_view)>& test,
                           std::string_view advice, std::string_view then = {}, bool may_be_text = true) const {
    throw UnclearColumn({ErrorCode::kBadSource, "{}, {}{}{}{}.", Where(part, test), advice, may_be_text ? ", " : "",
                         may_be_text ? kOrText : "", then},
                        column_.name);
  }

  const Profiler& profiler_;
  const Spellings& spellings_;
  ColumnDraft& column_;
  bool is_json_;
  bool takes_null_marks_;
  std::vector<ColumnPart*> texts_;  // That have values.
  TextProfile all_;
  std::optional<SpellingKind> kind_;  // Of `texts_`; absent if they stay text.
};

}  // namespace

void TypeColumns(const Profiler& profiler, std::vector<ColumnDraft>& columns) {
  std::vector<ColumnTyper> typers;
  std::set<std::string> meanings;
  for (ColumnDraft& column : columns) {
    typers.emplace_back(profiler, column);
    meanings.insert(column.proven_meanings.begin(), column.proven_meanings.end());
  }
  for (ColumnTyper& typer : typers) {
    typer.Finish(meanings);
  }
}

}  // namespace kyanite::sql
