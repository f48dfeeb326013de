"""A workload over the Star Schema Benchmark's tables in which most queries differ in shape, not only in constants."""

import random
import re
from collections.abc import Sequence

from bench.ssb_queries import NATIONS, draw_round, joins_for

ALL_NATIONS = [nation for nations in NATIONS.values() for nation in nations]
CATEGORIES = [f"MFGR#{maker}{kind}" for maker in range(1, 6) for kind in range(1, 6)]

# Each column with its weight and some of its values. The last four are no dimensions of the benchmark's model.
COLUMNS: dict[str, tuple[int, Sequence[str | int]]] = {
    "d_year": (8, range(1992, 1999)),
    "d_yearmonthnum": (3, [year * 100 + month for year in range(1992, 1998) for month in range(1, 13)]),
    "d_weeknuminyear": (1, range(1, 53)),
    "c_region": (4, list(NATIONS)),
    "c_nation": (3, ALL_NATIONS),
    "c_city": (1, [f"{nation:9.9}1" for nation in ALL_NATIONS]),
    "s_region": (4, list(NATIONS)),
    "s_nation": (3, ALL_NATIONS),
    "s_city": (1, [f"{nation:9.9}2" for nation in ALL_NATIONS]),
    "p_mfgr": (3, [f"MFGR#{maker}" for maker in range(1, 6)]),
    "p_category": (3, CATEGORIES),
    "p_brand1": (1, [f"{category}12" for category in CATEGORIES]),
    "lo_discount": (2, range(11)),
    "lo_quantity": (1, range(1, 51)),
    "lo_shipmode": (2, ["AIR", "FOB", "MAIL", "RAIL", "SHIP", "TRUCK"]),
    "lo_orderpriority": (1, ["1-URGENT", "2-HIGH", "3-MEDIUM", "5-LOW"]),
    "c_mktsegment": (2, ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"]),
    "d_sellingseason": (1, ["Winter", "Spring", "Summer", "Fall", "Christmas"]),
}
# The last two are no measures of that model.
AGGREGATES = {
    "sum(lo_revenue)": 6,
    "count(*)": 3,
    "sum(lo_revenue - lo_supplycost)": 2,
    "sum(lo_extendedprice * lo_discount)": 1,
    "sum(lo_tax)": 1,
    "max(lo_revenue)": 1,
}
SHARE_OF_BENCHMARK_QUERIES = 0.25


def _columns(draw: random.Random, count: int) -> list[str]:
    return sorted(set(draw.choices(list(COLUMNS), [weight for weight, _ in COLUMNS.values()], k=count)))


def _condition(draw: random.Random, column: str) -> str:
    low, high = sorted(repr(value) for value in draw.sample(COLUMNS[column][1], 2))
    if low.isdigit() and draw.random() < 0.3:
        return f"{column} BETWEEN least({low}, {high}) AND greatest({low}, {high})"
    return f"{column} = {low}" if draw.random() < 0.7 else f"{column} IN ({low}, {high})"


def draw_query(draw: random.Random) -> str:
    """One or two groups, up to two filters and one or two aggregates; or one of the benchmark's own queries."""
    if draw.random() < SHARE_OF_BENCHMARK_QUERIES:
        return draw.choice(draw_round(draw)).on_star()
    groups = ", ".join(_columns(draw, draw.randint(1, 2)))
    conditions = [_condition(draw, column) for column in _columns(draw, draw.randint(0, 2))]
    aggregates = sorted(set(draw.choices(list(AGGREGATES), list(AGGREGATES.values()), k=draw.randint(1, 2))))
    joins = joins_for(re.findall(r"\w+", " ".join([groups, *conditions])))
    tables = "".join(f" JOIN {table} ON {condition}" for table, condition in joins)
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    return f"SELECT {groups}, {', '.join(aggregates)} FROM lineorder{tables}{where} GROUP BY {groups}"
