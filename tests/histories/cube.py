"""What a cube holds, and how its segments follow the source. This restates docs/segments.md over lists of rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from tests.histories.definition import Definition
from tests.histories.source import File, Lookup, Sale, Shop, Source


class Part(NamedTuple):
    """One file's sales of one month, each with the shop that it was joined to."""

    file: File
    month: int
    shops: tuple[Shop, ...]

    @property
    def sales(self) -> tuple[Sale, ...]:
        return self.file.by_month[self.month]


class Segment(NamedTuple):
    months: range
    parts: frozenset[Part] = frozenset()
    lookup: Lookup | None = None  # The version that all its rows were joined to, if that is certain.
    has_peak: bool = False  # Whether it certainly has the index of that measure.
    frozen: bool = False
    lacks_digest: bool = False  # A file was gone when it was frozen, so late rows may be taken for that file's.

    def is_intact(self, source: Source) -> bool:
        return all(source.holds(part.file) for part in self.parts)


@dataclass(frozen=True)
class Cube:
    definition: Definition
    segments: frozenset[Segment] = frozenset()
    is_fresh: bool = False  # Whether a whole build has succeeded since the last change.
    is_retyped: bool = False  # Whether the table's types may have changed since such a build.

    def within(self, months: range) -> list[Segment]:
        chosen = [one for one in self.segments if months.start <= one.months.start and one.months.stop <= months.stop]
        return sorted(chosen, key=lambda segment: segment.months.start)

    def swap(self, old: Iterable[Segment], new: Iterable[Segment]) -> "Cube":
        return replace(self, segments=self.segments.difference(old).union(new))

    def with_unbuilt(self, source: Source) -> list[Segment]:
        """Its segments, and an empty one for each period that has rows but no segment."""
        built = {month for segment in self.segments for month in segment.months}
        unbuilt = {month for file in source.files.values() for month in file.by_month} - built
        return [*self.segments, *{Segment(self.definition.period_of(month)) for month in unbuilt}]


def read_parts(months: range, source: Source) -> Iterator[Part]:
    for file in source.files.values():
        for month, sales in file.by_month.items():
            if month in months:
                yield Part(file, month, source.lookup.join(sales))


@dataclass
class Comparison:
    """A segment's parts beside the source's rows of its months."""

    found: list[Part] = field(default_factory=list)  # The source has their rows still. Each names today's file.
    lost: list[Part] = field(default_factory=list)  # It does not.
    late: list[Part] = field(default_factory=list)  # From files that had no rows in that month.
    disputed: set[Sale] = field(default_factory=set)  # In just one of a part and the file that has its name now.
    renamed: set[str] = field(default_factory=set)  # Files that hold a part under a new name.
    # A replaced file has lost all its rows of a month, or gained its first. It may pass for archived or late, or not.
    is_doubtful: bool = False


@lru_cache(maxsize=1024)
def compare(segment: Segment, source: Source, appends: bool = False) -> Comparison:
    """With `appends`, rows at the end of a file that has kept its earlier ones are late rows."""
    result = Comparison()
    unclaimed = {(part.file.name, part.month): part for part in read_parts(segment.months, source)}
    nameless = []
    for part in segment.parts:
        now = unclaimed.pop((part.file.name, part.month), None)
        if not now:
            nameless.append(part)
        elif now.sales == part.sales:
            result.found.append(part._replace(file=now.file))
            # Without a digest, a file is known only by all its bytes.
            result.is_doubtful |= segment.lacks_digest and now.file.writes != part.file.writes
        elif appends and now.file.sales[: len(part.file.sales)] == part.file.sales:
            result.found.append(now._replace(shops=part.shops + now.shops[len(part.shops) :]))
        else:
            result.lost.append(part)
            result.disputed |= set(now.sales) ^ set(part.sales)
    by_rows = {part.sales: part for part in unclaimed.values()}
    for part in nameless:
        if now := by_rows.pop(part.sales, None):
            result.found.append(part._replace(file=now.file))
            result.renamed.add(now.file.name)
        else:
            result.lost.append(part)
            result.is_doubtful |= part.file.name in source.files
    result.late = list(by_rows.values())
    result.is_doubtful |= any(part.file.was_replaced for part in result.late)
    result.is_doubtful |= segment.lacks_digest and bool(result.late or result.renamed)
    # A file that is back with rows which were dropped meanwhile has other rows in the range than it had.
    result.is_doubtful |= not {part.file.name for part in result.found}.isdisjoint(
        part.file.name for part in result.late
    )
    return result


def rebuilt(segment: Segment, source: Source, definition: Definition) -> Segment:
    return Segment(segment.months, frozenset(read_parts(segment.months, source)), source.lookup, definition.has_peak)


def readings(definition: Definition) -> tuple[bool, ...]:
    """Whether a grown file is taken as appended to. A text file is, unless its new lines are unlike the old."""
    return (False,) if definition.format == "parquet" else (False, True)


@lru_cache(maxsize=1024)
def caught_up(
    segment: Segment, source: Source, definition: Definition, is_retyped: bool, appends: bool
) -> set[Segment]:
    """What a build may make of the segment. A query before that build must count the same rows."""
    comparison = compare(segment, source, appends)
    anew = rebuilt(segment, source, definition)
    if not segment.frozen and (not definition.keeps or comparison.lost or not segment.parts):
        return {anew}
    is_intact = segment.is_intact(source)
    lookup = segment.lookup if segment.lookup is source.lookup else None
    kept = segment._replace(
        lookup=lookup, has_peak=definition.has_peak and (segment.has_peak or (is_intact and lookup is not None))
    )
    kept = kept._replace(parts=frozenset(comparison.found + comparison.lost + comparison.late))
    if segment.frozen or (is_intact and not is_retyped):
        return {kept}
    # The rows are the same, but their file or their type is not, so the segment may be built again.
    return {kept, kept._replace(parts=anew.parts)}
