"""Time grains, and ranges on and off their edges."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from fuzz.dice import Dice
from fuzz.expression import Expression, Family
from fuzz.values import TICK, Calendar

# The units that each unit fills exactly.
NESTS_IN = {
    "minute": ["minute", "hour", "day", "week", "month", "quarter", "year"],
    "hour": ["hour", "day", "week", "month", "quarter", "year"],
    "day": ["day", "week", "month", "quarter", "year"],
    "week": ["week"],
    "month": ["month", "quarter", "year"],
    "quarter": ["quarter", "year"],
    "year": ["year"],
}

# Functions that are constant within a unit, other than its date_trunc.
PARTS = {
    "minute": ["minute($)"],
    "hour": ["hour($)", "extract(hour FROM $)"],
    "day": ["day($)", "dayofweek($)", "isodow($)", "extract(doy FROM $)", "date_part('day', $)"],
    "week": ["week($)", "yearweek($)", "isoyear($)"],
    "month": ["month($)", "extract(month FROM $)", "(year($) * 100 + month($))"],
    "quarter": ["quarter($)", "date_part('quarter', $)"],
    "year": ["year($)", "CAST(trunc(extract(year FROM $)) AS INTEGER)", "decade($)"],
}
# The same for a TIMESTAMP alone.
WALL_PARTS = {
    "minute": ["epoch(time_bucket(INTERVAL 5 MINUTE, $))::BIGINT", "floor(epoch($) / 120)::BIGINT"],
    "hour": ["hour(time_bucket(INTERVAL 5 HOUR, $))", "floor(extract(epoch FROM $) / 3600)::BIGINT"],
    "day": [
        "day(time_bucket('86400.000s', $))",
        "month(time_bucket(INTERVAL 9 DAY, $))",
        "floor(extract(epoch FROM $) / 86400)::BIGINT",
        "floor(epoch($) / 604800)::BIGINT",
        "date_diff('day', DATE '2024-01-01', $)",
        "date_diff('week', $, TIMESTAMP '2024-01-03 12:00:00')",
    ],
    "month": ["month(time_bucket(INTERVAL 5 MONTH, $))", "date_diff('month', TIMESTAMP '2024-01-17 09:00:00', $)"],
    "quarter": ["month(time_bucket(INTERVAL 6 MONTH, $))", "date_diff('quarter', $, DATE '2024-02-15')"],
    "year": ["year(time_bucket(INTERVAL 2 YEAR, $))", "date_diff('year', DATE '2024-06-01', $)"],
}
LABELS = {
    "hour": ["strftime($, '%Y-%m-%d %H')"],
    "day": ["strftime($, '%Y-%m-%d')", "dayname($)"],
    "month": ["strftime($, '%Y-%m')", "monthname($)"],
    "year": ["strftime($, '%Y')"],
}


def truncated(dice: Dice, time: Expression, unit: str) -> Expression:
    if unit == "day" and time.family != Family.DATE and dice.chance(0.6):
        return time.apply(dice.choice(["CAST($ AS DATE)", "($)::DATE"]), Family.DATE)
    family = Family.INSTANT if time.family == Family.INSTANT else Family.TIMESTAMP
    return time.apply(f"date_trunc('{unit}', $)", family)


def at_unit(dice: Dice, time: Expression, unit: str) -> Expression:
    """A function of the time that is constant within each `unit`."""
    roll = dice.random()
    if roll < 0.3:
        return time.apply(dice.choice(PARTS[unit]), Family.INTEGER)
    if roll < 0.38 and unit in LABELS:
        return time.apply(dice.choice(LABELS[unit]), Family.TEXT)
    if roll < 0.55 and unit in WALL_PARTS and time.family == Family.TIMESTAMP:
        return time.apply(dice.choice(WALL_PARTS[unit]), Family.INTEGER)
    start = truncated(dice, time, unit)
    return start.apply("CAST($ AS DATE)", Family.DATE) if roll > 0.9 else start


def _floor(moment: datetime, unit: str) -> datetime:
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "minute": moment.replace(second=0, microsecond=0),
        "hour": moment.replace(minute=0, second=0, microsecond=0),
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }[unit]


@dataclass(frozen=True)
class Grain:
    """A time that a model holds only to a `unit`."""

    time: Expression
    unit: str
    calendar: Calendar

    def coarser(self, dice: Dice) -> Expression:
        return at_unit(dice, self.time, dice.choice(NESTS_IN[self.unit]))

    def unnested(self, dice: Dice) -> Expression:
        """What the stored unit does not determine, such as the month of a week."""
        if dice.chance(0.25):
            shifted = self.time.apply(dice.choice(["($ + INTERVAL 90 SECOND)", "timezone('Asia/Kolkata', $)"]))
            return shifted.apply(f"date_trunc('{self.unit}', $)", Family.OTHER)
        return at_unit(dice, self.time, dice.pick(unit for unit in NESTS_IN if unit not in NESTS_IN[self.unit]))

    def range_on_edges(self, dice: Dice) -> str:
        time = self.time.sql
        low, high = self._edges(dice)
        start, end, last = (self._literal(dice, moment) for moment in (low, high, high - TICK))
        return dice.weighted(
            {
                f"{time} >= {start} AND {time} < {end}": 6,
                f"{time} >= {start}": 2,
                f"{end} > {time}": 2,
                f"({time} < {start} OR {time} >= {end})": 1,
                f"NOT ({time} >= {end})": 0.5,
                f"{time} BETWEEN {start} AND {last}": 1,
                f"{time} > {last}": 0.5,
                f"{time} IS NOT NULL": 0.5,
                # The data is years old, so both sides agree although they read the clock apart.
                f"{time} < date_trunc('{self.unit}', {dice.choice(['current_date', 'now()'])})": 1,
            }
        )

    def range_off_edges(self, dice: Dice) -> str:
        time = self.time.sql
        low, high = self._edges(dice)
        start, end = self._literal(dice, low), self._literal(dice, high)
        inside = self._literal(dice, low + dice.choice([TICK, -TICK, timedelta(seconds=30), timedelta(hours=12.51)]))
        return dice.choice(
            [
                f"{time} > {start}",
                f"{time} <= {end}",
                f"{time} = {start}",
                f"{time} BETWEEN {start} AND {end}",
                f"{time} >= {inside}",
                f"{time} >= {inside} AND {time} < {end}",
                f"{time} >= TIMESTAMPTZ '{low}+05:17'",
                f"{time} < TIMESTAMPTZ '{high}+00'",
            ]
        )

    def _edges(self, dice: Dice) -> list[datetime]:
        return sorted(_floor(self.calendar.moment(dice), self.unit) for _ in range(2))

    def _literal(self, dice: Dice, moment: datetime) -> str:
        forms = [f"'{moment}'", f"TIMESTAMP '{moment}'"]
        if moment == _floor(moment, "day"):
            forms += [f"DATE '{moment.date()}'", f"'{moment.date()}'"]
        if self.time.family == Family.INSTANT:
            forms.append(f"TIMESTAMPTZ '{moment}'")
        return dice.choice(forms)
