"""Frozen segments and kept lookup values: the built data holds what the source no longer does."""

import os

from tests.safety.support import SafetyCase, definition

TOTAL = "SELECT count(*), sum(n), count(DISTINCT buyer) FROM sales"
BY_CLERK = "SELECT clerk, sum(n) FROM sales {} GROUP BY 1"  # The cube lacks the clerk.
HEADER = "day,shop,clerk,buyer,n\n"
JANUARY = "2024-01-10,1,Ida,7,1\n2024-01-20,1,Ida,8,2\n"
FEBRUARY = "2024-02-10,1,Ole,7,10\n"
LATE = "2024-01-15,1,Ida,8,100\n2024-01-16,2,Ole,9,200\n"
AS_BUILT = [(3, 13, 2)]
WITH_LATE = [(5, 313, 3)]


def monthly(path: str = "sales", keys: str = "") -> str:
    model = "dimensions: [day, shop], partition: {column: day, every: month}" + (f", {keys}" if keys else "")
    return definition(f"path: {path}", model, "total: sum(n), buyers: count(distinct buyer)")


class FrozenCase(SafetyCase):
    def sales(self, name: str, rows: str) -> None:
        self.write(f"sales/{name}.csv", HEADER + rows)

    def build_two_months(self, text: str = monthly()) -> None:
        self.sales("january", JANUARY)
        self.sales("february", FEBRUARY)
        self.apply(text)

    def freeze_january(self) -> None:
        self.succeed("freeze", "retail", "--to", "2024-02-01")

    def archive_january(self, text: str = monthly()) -> None:
        self.build_two_months(text)
        self.freeze_january()
        self.move("sales/january.csv", "archive/january.csv")


class ArchivedTest(FrozenCase):
    def test_an_answer_that_would_lack_archived_rows_is_refused(self) -> None:
        self.archive_january()
        self.assert_follows(TOTAL, AS_BUILT)
        for sql in [
            BY_CLERK.format(""),
            BY_CLERK.format("WHERE day >= '2024-01-20'"),
            BY_CLERK.format("WHERE day >= '2024-02-01' OR shop = 1"),
            "FROM sales",
            "SELECT max(n) FROM sales",
            "SELECT 8 IN (SELECT buyer FROM sales WHERE clerk = 'Ida')",
            "SELECT count(*) FROM sales AS a JOIN sales AS b USING (buyer) WHERE a.day >= '2024-02-01'",
        ]:
            with self.subTest(sql):
                self.assertRegex(self.refusal("query", sql), "(?i)frozen|archived")
        self.refusal("query", "--route", "source", TOTAL)

    def test_conditions_that_exclude_the_archived_range_are_answered(self) -> None:
        self.archive_january()
        for condition in (
            "day >= '2024-02-01'",
            "day = DATE '2024-02-10'",
            "day BETWEEN '2024-02-01' AND '2024-02-29'",
        ):
            with self.subTest(condition):
                self.assert_rows(BY_CLERK.format(f"WHERE {condition}"), [("Ole", 10)])

    def test_a_cached_plan_does_not_carry_its_answer_into_the_archived_range(self) -> None:
        self.archive_january()
        script = ";".join(
            BY_CLERK.format(f"WHERE day >= '{day}'") for day in ("2024-02-01", "2024-02-02", "2024-01-01")
        )
        self.refusal("query", script)

    def test_the_source_answers_while_the_frozen_files_are_there_or_back(self) -> None:
        self.archive_january()
        self.succeed("build")
        self.move("archive/january.csv", "sales/january.csv")
        self.assert_rows(BY_CLERK.format(""), [("Ida", 3), ("Ole", 10)])

    def test_another_model_of_the_table_does_not_answer_without_them(self) -> None:
        self.archive_january()
        self.is_applied("models: [{name: staff, fact: sales, dimensions: [clerk], measures: {total: sum(n)}}]")
        self.assert_right_or_refused(BY_CLERK.format(""), [("Ida", 3), ("Ole", 10)])
        self.assert_rows("SELECT sum(n) FROM sales", [(13,)])

    def test_a_setting_that_turns_the_cube_off_does_not_drop_them(self) -> None:
        self.archive_january()
        self.assert_right_or_refused(f"SET default_collation = 'nocase'; {TOTAL}", AS_BUILT)

    def test_one_of_two_globs_may_match_nothing_any_more(self) -> None:
        self.archive_january(monthly("['sales/jan*.csv', 'sales/feb*.csv']"))
        self.assert_follows(TOTAL, AS_BUILT)

    def test_a_mistyped_path_does_not_pass_for_an_archive(self) -> None:
        self.archive_january()
        self.is_applied(monthly("sails"))
        self.assert_never_wrong(TOTAL, AS_BUILT)

    def test_refreshing_and_merging_keep_them(self) -> None:
        self.archive_january()
        self.succeed("refresh", "retail")
        self.succeed("freeze", "retail", "--all")
        self.succeed("merge", "retail")
        self.assert_follows(TOTAL, AS_BUILT)
        self.refusal("query", BY_CLERK.format(""))


class LateRowsTest(FrozenCase):
    def test_late_rows_count_once_before_and_after_builds(self) -> None:
        for label, is_archived in [("archived", True), ("only frozen", False)]:
            with self.case(label):
                self.build_two_months()
                self.freeze_january()
                if is_archived:
                    self.move("sales/january.csv", "archive/january.csv")
                self.sales("late", LATE)
                self.assert_follows(TOTAL, WITH_LATE)
                self.succeed("refresh", "retail")
                self.assert_rows(TOTAL, WITH_LATE, "cube")

    def test_a_file_with_late_and_current_rows(self) -> None:
        self.archive_january()
        self.sales("march", LATE + "2024-03-10,1,Ida,7,1000\n")
        self.assert_follows("SELECT month(day), sum(n) FROM sales GROUP BY 1", [(1, 303), (2, 10), (3, 1000)])

    def test_late_rows_outlive_their_own_archiving(self) -> None:
        self.archive_january()
        self.sales("late", LATE)
        self.succeed("build")
        self.move("sales/late.csv", "archive/late.csv")
        self.assert_follows(TOTAL, WITH_LATE)

    def test_freezing_is_refused_while_a_file_is_unread(self) -> None:
        self.build_two_months()
        self.sales("late", LATE)
        self.assert_names(self.refusal("freeze", "retail", "--to", "2024-02-01"), "build")
        self.succeed("build")
        self.freeze_january()
        self.assert_rows(TOTAL, WITH_LATE, "cube")

    def test_freezing_is_refused_while_a_changed_file_is_unread(self) -> None:
        self.build_two_months()
        self.sales("february", FEBRUARY + LATE)
        self.assert_names(self.refusal("freeze", "retail", "--to", "2024-02-01"), "build")
        self.assert_follows(TOTAL, WITH_LATE)

    def test_freezing_is_refused_while_a_segment_lacks_an_index_that_needs_its_files(self) -> None:
        text = monthly(keys="indexes: [{dimensions: [day, shop]}]")
        self.build_two_months(text)
        text = text.replace("[day, shop],", "[day, shop, clerk],").replace(
            "[day, shop]}", "[day, shop]}, {dimensions: [clerk]}"
        )
        self.write("kyanite.yaml", text)
        self.succeed("apply", "kyanite.yaml")
        self.assert_names(self.refusal("freeze", "retail", "--to", "2024-02-01"), "lacks an index", "build")
        self.succeed("build")
        self.freeze_january()
        self.move("sales/january.csv", "archive/january.csv")
        self.assert_rows(BY_CLERK.format(""), [("Ida", 3), ("Ole", 10)], "cube")

    def test_freezing_by_age_shuts_no_rows_out(self) -> None:
        self.build_two_months(monthly(keys="settings: {freeze_after_days: 10}"))
        self.sales("late", LATE)
        self.assert_follows(TOTAL, WITH_LATE)


class SameRowsTest(FrozenCase):
    """The rows of a frozen range turn up again."""

    def test_an_archived_file_comes_back(self) -> None:
        for name in ("january", "restored/2024-01"):
            with self.case(name):
                self.archive_january()
                self.succeed("build")
                self.sales(name, JANUARY)
                self.assert_follows(TOTAL, AS_BUILT)

    def test_a_file_is_touched_renamed_or_sorted(self) -> None:
        for label, change in {
            "touched": lambda: os.utime(self.path("sales/january.csv"), (1, 1)),
            "renamed": lambda: self.move("sales/january.csv", "sales/2024-01.csv"),
            "sorted": lambda: self.sales("january", "".join(reversed(JANUARY.splitlines(keepends=True)))),
        }.items():
            with self.case(label):
                self.build_two_months()
                self.freeze_january()
                change()
                self.assert_follows(TOTAL, AS_BUILT)

    def test_one_file_holds_all_rows_and_grows(self) -> None:
        self.sales("all", JANUARY + FEBRUARY)
        self.apply(monthly())
        self.freeze_january()
        self.sales("all", JANUARY + FEBRUARY + "2024-02-20,1,Ole,7,1000\n")
        self.assert_follows(TOTAL, [(4, 1013, 2)])

    def test_files_are_compacted_into_one(self) -> None:
        self.sales("first", JANUARY.splitlines(keepends=True)[0])
        self.sales("second", JANUARY.splitlines(keepends=True)[1] + FEBRUARY)
        self.apply(monthly())
        self.freeze_january()
        self.path("sales/first.csv").unlink()
        self.path("sales/second.csv").unlink()
        self.sales("compacted", JANUARY + FEBRUARY)
        self.assert_never_wrong(TOTAL, AS_BUILT)

    def test_a_build_comes_between_copying_files_and_removing_them(self) -> None:
        rows = [f"2024-01-10,1,Ida,{buyer},1\n" for buyer in range(100)]
        whole, halves = {"whole": rows}, {"first": rows[:50], "second": rows[50:]}
        for label, old, new in [
            ("moved", whole, {"copy": rows}),
            ("compacted", halves, whole),
            ("split", whole, halves),
        ]:
            with self.case(label):
                for name, own in old.items():
                    self.sales(name, "".join(own))
                self.apply(monthly())
                self.freeze_january()
                for name, own in new.items():
                    self.sales(name, "".join(own))
                self.assert_follows(TOTAL, [(200, 200, 100)])
                for name in old:
                    self.path(f"sales/{name}.csv").unlink()
                self.assert_stopped(TOTAL, "same rows", "thaw")
                self.succeed("thaw", "retail", "--all", "--allow-data-loss")
                self.assert_follows(TOTAL, [(100, 100, 100)])

    def test_small_files_with_repeated_rows_are_compacted_around_a_build(self) -> None:
        self.sales("first", JANUARY * 2)
        self.sales("second", LATE * 2)
        self.apply(monthly())
        self.freeze_january()
        self.sales("all", (JANUARY + LATE) * 2)
        self.succeed("build")
        self.path("sales/first.csv").unlink()
        self.path("sales/second.csv").unlink()
        self.assert_stopped(TOTAL, "same rows", "all.csv")

    def test_a_few_late_rows_may_equal_archived_ones(self) -> None:
        for label, rows, count in [("all of them", JANUARY, 5), ("some", JANUARY + LATE, 7)]:
            with self.case(label):
                self.sales("january", rows)
                self.apply(monthly())
                self.freeze_january()
                self.sales("february", JANUARY + FEBRUARY)
                self.succeed("build")
                self.move("sales/january.csv", "archive/january.csv")
                self.assert_follows("SELECT count(*) FROM sales", [(count,)])

    def test_thawing_notices_a_file_that_kept_its_size_and_time(self) -> None:
        self.build_two_months()
        self.freeze_january()
        file = self.path("sales/january.csv")
        before = file.stat()
        for rows, is_refused in [(JANUARY.replace(",8,2", ",8,5"), True), (JANUARY, False)]:
            self.sales("january", rows)
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
            self.assertEqual(self.attempt("thaw", "retail", "--all").returncode, int(is_refused))
        self.assert_follows(TOTAL, AS_BUILT)

    def test_a_file_is_known_again_after_its_columns_widen(self) -> None:
        self.archive_january()
        self.sales("march", "2024-03-10 18:45:00,web,Ida,guest,0.5\n")
        self.succeed("build")
        self.move("archive/january.csv", "sales/restored.csv")
        self.assert_follows(TOTAL, [(4, 13.5, 3)])

    def test_rows_that_differ_only_in_a_column_that_no_model_reads(self) -> None:
        self.archive_january()
        self.sales("late", JANUARY.replace("Ida", "Ole"))
        self.assert_stopped(TOTAL, "late.csv", "january.csv")
        self.sales("late", JANUARY.replace("Ida", "Ole") + LATE)
        self.assert_rows(TOTAL, [(7, 316, 3)])
        self.move("sales/late.csv", "archive/late.csv")
        self.sales("january", JANUARY.replace("Ida", "Ole"))
        self.assert_follows(TOTAL, AS_BUILT)

    def test_some_of_an_archived_files_rows_under_another_name_are_refused(self) -> None:
        rows = [f"2024-01-10,1,Ida,{buyer},1\n" for buyer in range(100)]
        for label, returned in [("one is deleted", rows[1:]), ("half", rows[:50]), ("one is new", [*rows[1:], LATE])]:
            with self.case(label):
                self.sales("january", "".join(rows))
                self.sales("february", FEBRUARY)
                self.apply(monthly())
                self.freeze_january()
                self.move("sales/january.csv", "archive/january.csv")
                self.sales("corrected", "".join(returned))
                self.assert_stopped(TOTAL, "corrected.csv", "january.csv")

    def test_a_file_that_left_before_it_was_frozen_is_not_counted_twice(self) -> None:
        self.build_two_months()
        self.move("sales/january.csv", "archive/january.csv")
        self.freeze_january()
        self.sales("restored", "".join(reversed(JANUARY.splitlines(keepends=True))))
        self.assert_stopped(TOTAL, "restored.csv", "january.csv")
        self.sales("restored", JANUARY)
        self.assert_rows(TOTAL, AS_BUILT)
        self.move("sales/restored.csv", "archive/restored.csv")
        self.move("archive/january.csv", "sales/january.csv")
        self.assert_follows(TOTAL, AS_BUILT)

    def test_rows_appended_to_a_frozen_file_are_late_rows(self) -> None:
        self.build_two_months()
        self.freeze_january()
        self.sales("january", JANUARY + LATE)
        self.assert_follows(TOTAL, WITH_LATE)

    def test_a_file_whose_frozen_rows_differ_stops_that_range_until_it_is_thawed(self) -> None:
        for label, rows, expected in [
            ("a corrected value", JANUARY.replace(",8,2", ",8,5"), [(3, 16, 2)]),
            ("added rows", LATE + JANUARY, WITH_LATE),
        ]:
            with self.case(label):
                self.build_two_months()
                self.freeze_january()
                self.sales("january", rows)
                self.assert_stopped(TOTAL, "january.csv", "thaw")
                self.assert_rows(f"{TOTAL} WHERE day >= '2024-02-01'", [(1, 10, 1)])
                self.succeed("thaw", "retail", "--all", "--allow-data-loss")
                self.assert_follows(TOTAL, expected)


class WiderTypeTest(FrozenCase):
    BY_SHOP = "SELECT shop, sum(n), count(DISTINCT buyer) FROM sales GROUP BY 1"

    def test_an_edit_may_come_between_the_wider_file_and_the_build(self) -> None:
        self.archive_january()
        self.sales("march", "2024-03-10 18:45:00,1,Ida,7,0.5\n")
        self.apply(monthly(keys="indexes: [{dimensions: [day, shop]}, {dimensions: [shop]}]"))
        self.assert_rows(self.BY_SHOP, [(1, 13.5, 2)], "cube")

    def test_an_expression_that_would_mean_something_else_is_not_converted(self) -> None:
        computed = "computed_columns: {third: n // 3}"
        for label, text in [
            ("of the model", monthly(keys=computed)),
            ("of the table", monthly(path=f"sales, {computed}")),
        ]:
            with self.case(label):
                self.archive_january(text.replace("total: sum(n)", "total: sum(third)"))
                self.sales("march", "2024-03-10,1,Ida,7,1.5\n")
                self.assert_names(self.refusal("build"), "columns")
                self.refusal("query", "SELECT sum(n // 3) FROM sales")

    def test_frozen_segments_are_converted(self) -> None:
        for label, row, expected in [
            ("a measure gains a fraction", "2024-03-10,1,Ida,7,0.5", [(1, 13.5, 2)]),
            ("a measure outgrows 64 bits", f"2024-03-10,1,Ida,7,{2**64}", [(1, 2**64 + 13, 2)]),
            ("a dimension gains a fraction", "2024-03-10,1.5,Ida,7,100", [(1, 13, 2), (1.5, 100, 1)]),
            ("a dimension becomes text", "2024-03-10,web,Ida,7,100", [("1", 13, 2), ("web", 100, 1)]),
            ("counted values become text", "2024-03-10,1,Ida,7,100\n2024-03-10,1,Ida,guest,0", [(1, 113, 3)]),
            ("the partition column gains times", "2024-03-10 18:45:00,1,Ida,7,100", [(1, 113, 2)]),
        ]:
            with self.case(label):
                self.archive_january()
                self.sales("march", row + "\n")
                self.assert_right_or_refused(self.BY_SHOP, expected)
                self.succeed("build")
                self.assert_rows(self.BY_SHOP, expected, "cube")

    def test_no_frozen_segment_is_published_without_its_indexes(self) -> None:
        self.build_two_months()
        self.freeze_january()
        self.succeed("freeze", "retail", "--all")
        self.sales("march", "2024-03-10,1,Ida,7,0.5\n")
        self.succeed("merge", "retail")  # It takes the new type, and builds nothing else.
        self.move("sales/january.csv", "archive/january.csv")
        self.assert_follows(self.BY_SHOP, [(1, 13.5, 2)])

    def test_parquet_integers_grow_to_64_bits(self) -> None:
        def month(number: int, kind: str) -> None:
            values = f"1::{kind} AS shop, {number}::{kind} AS buyer, {10**number}::{kind} AS n"
            self.parquet(f"sales/{number}.parquet", f"SELECT make_date(2024, {number}, 10) AS day, {values}")

        month(1, "INTEGER")
        month(2, "INTEGER")
        self.apply(monthly())
        self.freeze_january()
        self.move("sales/1.parquet", "archive/1.parquet")
        month(3, "BIGINT")
        self.assert_right_or_refused(self.BY_SHOP, [(1, 1110, 3)])
        self.succeed("build")
        self.assert_rows(self.BY_SHOP, [(1, 1110, 3)], "cube")

    def test_a_type_does_not_narrow_when_its_widest_file_is_archived(self) -> None:
        self.sales("january", "2024-01-10,007,Ida,7,0.5\n")
        self.sales("february", "2024-02-10,7,Ole,7,10\n")
        self.apply(monthly())
        self.freeze_january()
        self.move("sales/january.csv", "archive/january.csv")
        self.assert_follows(self.BY_SHOP, [("007", 0.5, 1), ("7", 10, 1)])
        self.apply(monthly())
        self.assert_rows(self.BY_SHOP, [("007", 0.5, 1), ("7", 10, 1)], "cube")

    def test_the_wider_file_is_taken_out_again(self) -> None:
        self.archive_january()
        self.sales("march", "2024-03-10,1,Ida,7,0.5\n")
        self.succeed("build")
        self.path("sales/march.csv").unlink()
        self.assert_follows(TOTAL, AS_BUILT)


class KeptValuesTest(SafetyCase):
    """After January is built, the shop moves. `city` is a dimension, and `country` is derived from the join's key."""

    JOINED = "SELECT {}, sum(n) FROM sales JOIN shops ON shop = id GROUP BY 1"

    def build_and_move_the_shop(self, settings: str = "") -> None:
        self.write("sales/1.csv", "day,shop,n\n2024-01-10,1,1\n")
        self.write("shops.csv", "id,city,country\n1,Graz,AT\n")
        self.apply(
            f"""
            tables: [{{name: sales, path: sales}}, {{name: shops, path: shops.csv}}]
            models:
              - name: retail
                fact: sales
                joins: [{{table: shops, condition: shop = id, on_change: keep}}]
                dimensions: [day, shop, city]
                measures: {{total: sum(n)}}
                partition: {{column: day, every: month}}
                settings: {{{settings}}}
            """
        )
        self.write("shops.csv", "id,city,country\n1,Lund,SE\n")

    def assert_history(self, old: int, new: int) -> None:
        self.assert_rows(self.JOINED.format("city"), [("Graz", old), ("Lund", new)])
        self.assert_rows(self.JOINED.format("country"), [("AT", old), ("SE", new)])

    def test_a_fact_file_that_is_exported_again_with_the_lookup_keeps_them(self) -> None:
        self.build_and_move_the_shop()
        self.write("sales/1.csv", "day,shop,n\n2024-01-10,1,1\n")
        self.assert_follows(self.JOINED.format("city"), [("Graz", 1)])

    def test_late_rows_leave_the_built_rows_their_values(self) -> None:
        self.build_and_move_the_shop()
        self.write("sales/late.csv", "day,shop,n\n2024-01-20,1,10\n")
        self.assert_history(old=1, new=10)
        self.succeed("build")
        self.assert_history(old=1, new=10)

    def test_a_merge_keeps_them_or_is_refused(self) -> None:
        self.build_and_move_the_shop()
        self.write("sales/2.csv", "day,shop,n\n2024-02-10,1,10\n")
        self.succeed("build")
        self.assert_history(old=1, new=10)
        self.attempt("merge", "retail")
        self.assert_history(old=1, new=10)

    def test_an_automatic_merge_keeps_them(self) -> None:
        self.build_and_move_the_shop("auto_merge: quarter")
        self.write("sales/2.csv", "day,shop,n\n2024-02-10,1,10\n2024-03-10,1,100\n2024-05-10,1,1000\n")
        self.succeed("build")
        self.assert_history(old=1, new=1110)

    def test_a_wider_type_keeps_them(self) -> None:
        self.build_and_move_the_shop()
        self.write("sales/2.csv", "day,shop,n\n2024-02-10,1,0.5\n")
        self.succeed("build")
        self.assert_rows(self.JOINED.format("city"), [("Graz", 1), ("Lund", 0.5)])

    def test_a_refresh_takes_the_current_values(self) -> None:
        self.build_and_move_the_shop()
        self.succeed("refresh", "retail")
        self.assert_rows(self.JOINED.format("country"), [("SE", 1)], "cube")
