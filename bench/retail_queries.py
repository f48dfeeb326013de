"""The 13 tiles of a shop's dashboard, with constants drawn afresh so that no result can be reused."""

import random
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from bench.retail_data import CHANNELS, COUNTRIES, DEPARTMENTS, JOINS, MONTHS, PAYMENTS, PROMOTIONS, TIERS

# Each as it is asked of the star, and of a summary table.
FIGURES = {
    "sales": ("sum(amount)", "sum(revenue)"),
    "rebates": ("sum(discount)", "sum(discounts)"),
    "items": ("sum(quantity)", "sum(units)"),
    "lines": ("count(*)", "coalesce(sum(row_count), 0)"),
    "per_line": ("sum(amount) / count(*)", "sum(revenue) / sum(row_count)"),
    "online_sales": ("sum(amount) FILTER (WHERE channel <> 'store')", "sum(revenue) FILTER (WHERE channel <> 'store')"),
    "customers": ("count(DISTINCT customer)", "count(DISTINCT customer)"),
}


def star_for(columns: Collection[str]) -> str:
    """The fact table, joined to the lookups that hold any of these columns."""
    return " ".join(["orders", *(join for join, held in JOINS.items() if not held.isdisjoint(columns))])


@dataclass(frozen=True)
class Query:
    """Its rows have one order: by the groups, or for a ranking by the first figure and then the groups."""

    name: str
    groups: list[str]
    figures: list[str]
    where: str
    top: int = 0

    def words(self) -> set[str]:
        """Those of the form for a summary table, outside its strings. The columns that it needs are among them."""
        return set(re.findall(r"\w+", re.sub(r"'[^']*'", "", self.on_summary(""))))

    def on_star(self) -> str:
        return self._select([FIGURES[name][0] for name in self.figures], star_for(self.words()))

    def on_summary(self, table: str) -> str:
        return self._select([FIGURES[name][1] for name in self.figures], table)

    def _select(self, aggregates: list[str], source: str) -> str:
        named = (f"{aggregate} AS {name}" for aggregate, name in zip(aggregates, self.figures, strict=True))
        sql = f"SELECT {', '.join([*self.groups, *named])} FROM {source} WHERE {self.where}"
        groups = ", ".join(self.groups)
        if self.top:
            return f"{sql} GROUP BY {groups} ORDER BY {self.figures[0]} DESC, {groups} LIMIT {self.top}"
        return f"{sql} GROUP BY {groups} ORDER BY {groups}" if groups else sql


def draw_round(draw: random.Random) -> list[Query]:
    def one_of(column: str, values: list[str]) -> str:
        return f"{column} = '{draw.choice(values)}'"

    def months(count: int) -> str:
        first = draw.randrange(len(MONTHS) - count + 1)
        if count == 1:
            return f"order_month = DATE '{MONTHS[first]}'"
        return f"order_month BETWEEN DATE '{MONTHS[first]}' AND DATE '{MONTHS[first + count - 1]}'"

    def days(count: int) -> str:
        first = MONTHS[0] + timedelta(draw.randrange((MONTHS[-1] - MONTHS[0]).days - count))
        return f"order_date >= DATE '{first}' AND order_date < DATE '{first + timedelta(count)}'"

    country, department = one_of("country", COUNTRIES), one_of("department", DEPARTMENTS)
    channel, tier, payment = one_of("channel", CHANNELS), one_of("tier", TIERS), one_of("payment", PAYMENTS)
    markets = f"country IN {tuple(draw.sample(COUNTRIES, 3))}"
    promoted = f"{one_of('promotion', PROMOTIONS)} AND {payment} AND {tier}"
    by_year, by_segment = ["year(order_month)", "department"], ["store_format", "channel", "tier"]
    return [
        Query("headline", [], ["sales", "lines", "items", "rebates"], f"{months(1)} AND {country}"),
        Query("monthly trend", ["order_month", "channel"], ["sales", "lines"], f"{months(12)} AND {department}"),
        Query("daily trend", ["order_date"], ["sales", "per_line"], f"{days(90)} AND {country} AND {channel}"),
        Query("year on year", by_year, ["sales", "items"], f"{markets} AND {channel}"),
        Query("top categories", ["category"], ["sales", "items"], f"{months(3)} AND {country} AND {tier}", top=10),
        Query("top cities", ["country", "city"], ["sales", "per_line"], f"{months(6)} AND {department}", top=15),
        Query("promotions", ["promotion", "department"], ["sales", "rebates"], f"{days(28)} AND {markets}"),
        Query("devices", ["device", "payment"], ["lines", "per_line"], f"{months(3)} AND device IS NOT NULL"),
        Query("guests", ["order_month"], ["sales", "online_sales"], f"tier IS NULL AND {country} AND {payment}"),
        Query("segments", by_segment, ["sales", "lines"], f"{months(12)} AND {markets} AND promotion IS NULL"),
        Query("drill-down", ["city", "device"], ["sales", "rebates"], f"{months(6)} AND {department} AND {promoted}"),
        Query("customers by country", ["country"], ["customers"], f"{months(3)} AND {channel}"),
        Query("customers of a year", [], ["customers"], f"{months(12)} AND {markets}"),
    ]
