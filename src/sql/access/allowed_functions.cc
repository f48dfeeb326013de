#include "sql/access/allowed_functions.h"

#include <ranges>
#include <unordered_set>

namespace kyanite::sql {
namespace {

/// A function that a new DuckDB brings is refused until it is added here. Leave out any that binds SQL of its own,
/// shows statistics or internal states, reads or changes the process, or recurses as deep as a value nests.
constexpr std::string_view kNames =
    "!__postfix !~~ !~~* % & && * ** + - ->> / // <-> << <=> <@ >> @ @> ^ ^@ abs acos acosh add age aggregate alias "
    "any_value apply approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null "
    "arg_max_nulls_last arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg array_aggr array_aggregate "
    "array_apply array_cat array_concat array_contains array_cosine_distance array_cosine_similarity "
    "array_cross_product array_distance array_distinct array_dot_product array_extract array_filter array_grade_up "
    "array_has array_has_all array_has_any array_indexof array_inner_product array_intersect array_length "
    "array_negative_dot_product array_negative_inner_product array_position array_reduce array_resize "
    "array_reverse_sort array_select array_slice array_sort array_to_json array_transform array_unique array_value "
    "array_where array_zip ascii asin asinh atan atan2 atanh avg bar base64 bin bit_and bit_count bit_length bit_or "
    "bit_position bit_xor bitstring bitstring_agg bool_and bool_or can_cast_implicitly cardinality cast_to_type cbrt "
    "ceil ceiling century char_length character_length chr collect_set concat concat_ws contains corr cos cosh cot "
    "count count_if count_star countif covar_pop covar_samp create_sort_key cume_dist current_database current_date "
    "current_localtime current_localtimestamp current_query current_schema current_schemas damerau_levenshtein "
    "date_diff date_part date_sub date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek "
    "dayofyear decade decode degrees dense_rank divide editdist3 element_at encode ends_with entropy enum_code "
    "enum_first enum_last enum_range enum_range_boundary epoch epoch_ms epoch_ns epoch_us equi_width_bins era error "
    "even exp factorial favg fill filter first first_value flatten floor format formatReadableDecimalSize "
    "formatReadableSize format_bytes from_base64 from_binary from_hex fsum gamma gcd gen_random_uuid generate_series "
    "get_bit get_current_time get_current_timestamp grade_up greatest greatest_common_divisor group_concat hamming "
    "hash hex histogram histogram_exact hour icu_sort_key ilike_escape in_search_path instr intersect_count "
    "is_histogram_other_bin isfinite isinf isnan isodow isoyear jaccard jaro_similarity jaro_winkler_similarity "
    "json_array json_array_length json_exists json_extract json_extract_path json_extract_path_text "
    "json_extract_string json_keys json_object json_pretty json_quote json_type json_valid json_value julian "
    "kahan_sum kurtosis kurtosis_pop kylin_add_days kylin_cast kylin_declared "
    "kylin_divisor kylin_time kylin_total lag last last_day "
    "last_value lcase lcm lead least least_common_multiple left left_grapheme len length length_grapheme levenshtein "
    "lgamma like_escape list list_aggr list_aggregate list_apply list_cat list_concat list_contains "
    "list_cosine_distance list_cosine_similarity list_distance list_distinct list_dot_product list_element "
    "list_extract list_filter list_grade_up list_has list_has_all list_has_any list_indexof list_inner_product "
    "list_intersect list_negative_dot_product list_negative_inner_product list_pack list_position list_reduce "
    "list_resize list_reverse_sort list_select list_slice list_sort list_transform list_unique list_value list_where "
    "list_zip listagg ln log log10 log2 lower lpad ltrim mad make_date make_time make_timestamp make_timestamp_ms "
    "make_timestamp_ns make_timestamptz map map_concat map_contains map_entries map_extract map_extract_value "
    "map_from_entries map_keys map_values max max_by md5 md5_number mean median microsecond millennium millisecond "
    "min min_by minute mismatches mod mode month monthname multiply nanosecond nextafter nfc_normalize "
    "normalized_interval not_ilike_escape not_like_escape now nth_value ntile octet_length ord parse_dirname "
    "parse_dirpath parse_filename parse_formatted_bytes parse_path percent_rank percentile percentile_approx pi "
    "position pow power prefix printf product quantile quantile_cont quantile_disc quarter radians random range rank "
    "rank_dense reduce regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches "
    "regexp_replace regexp_split_to_array regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx "
    "regr_sxy regr_syy repeat replace reservoir_quantile reverse right right_grapheme round row row_number "
    "row_to_json rpad rtrim second sem set_bit sha1 sha256 sign signbit sin sinh skewness split sqrt starts_with "
    "stddev stddev_pop stddev_samp str_split str_split_regex strftime string_agg string_split string_split_regex "
    "string_to_array strip_accents strlen strpos strptime struct_concat struct_contains struct_extract "
    "struct_extract_at struct_has struct_indexof struct_insert struct_keys struct_pack struct_position struct_update "
    "struct_values substr substring substring_grapheme subtract suffix sum sumkahan switch tan tanh time_bucket "
    "timetz_byte_comparable timezone timezone_hour timezone_minute to_base to_base64 to_binary to_centuries to_days "
    "to_decades to_hex to_hours to_json to_microseconds to_millennia to_milliseconds to_minutes to_months to_quarters "
    "to_seconds to_timestamp to_weeks to_years today transaction_timestamp translate trim trunc try_strptime "
    "txid_current typeof ucase unbin unhex unicode union_extract union_tag union_value unpivot_list upper url_decode "
    "url_encode uuid uuid_extract_timestamp uuid_extract_version uuidv4 uuidv7 var_pop var_samp variance version week "
    "weekday weekofyear xor year yearweek | || ~ ~~ ~~* ~~~ ";

}  // namespace

bool IsAllowedFunction(std::string_view name) {
  static const auto kAllowed = [] {
    std::unordered_set<std::string_view> names;
    for (const auto word : std::views::split(kNames, ' ')) {
      names.emplace(word.begin(), word.end());
    }
    return names;
  }();
  return kAllowed.contains(name) || name.starts_with("icu_collate_");
}

}  // namespace kyanite::sql
