"""Which replies to a query a cube allows."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from tests.histories.cube import Cube, Segment, caught_up, compare, readings
from tests.histories.questions import Answer, Joined, Question
from tests.histories.source import Source


def _rows(segments: tuple[Segment, ...]) -> list[Joined]:
    return [row for one in segments for part in one.parts for row in zip(part.sales, part.shops, strict=True)]


@dataclass(frozen=True)
class Verdict:
    question: Question
    cube: Cube
    source: Source

    @property
    def _segments(self) -> list[Segment]:
        """Those that the query's range needs, built or not."""
        return [one for one in self.cube.with_unbuilt(self.source) if self.question.overlaps(one.months)]

    @property
    def _has_index(self) -> bool:
        if self.question.needs_peak:
            return self.cube.definition.has_peak and all(segment.has_peak for segment in self.cube.segments)
        return not self.question.needs_source

    @property
    def _has_old_values(self) -> bool:
        keeping = [one for one in self._segments if one.parts and (one.frozen or self.cube.definition.keeps)]
        return self.question.reads_lookup and any(one.lookup is not self.source.lookup for one in keeping)

    @property
    def must_use_cube(self) -> bool:
        return self.cube.is_fresh and self._has_index and not self._has_old_values

    def answers(self) -> Iterator[Answer]:
        for appends in readings(self.cube.definition):
            yield from self._answers(appends)

    def _answers(self, appends: bool) -> Iterator[Answer]:
        """The right ones. While a frozen segment and its file disagree on a row that is asked for, only the source's
        answer is right, and only if the query asks for none of the rows that the source has lost."""
        question, cube, source = self.question, self.cube, self.source
        segments = self._segments
        disputed = (
            sale for segment in segments if segment.frozen for sale in compare(segment, source, appends).disputed
        )
        if any(map(question.selects, disputed)):
            lost = (part for segment in segments if segment.frozen for part in compare(segment, source, appends).lost)
            if not any(question.selects(sale) for part in lost for sale in part.sales):
                sales = tuple(sale for file in source.files.values() for sale in file.sales)
                yield question.evaluate(zip(sales, source.lookup.join(sales), strict=True))
            return
        for choice in itertools.product(
            *(caught_up(one, source, cube.definition, cube.is_retyped, appends) for one in segments)
        ):
            rows = _rows(choice)
            if not question.reads_lookup or not cube.definition.keeps:
                break
            yield question.evaluate(rows)
        # The source has only the lookup's current values. Under `keep` they will not do where an index can answer.
        if not question.reads_lookup or not cube.definition.keeps or not self._has_index or cube.is_retyped:
            sales = tuple(sale for sale, _ in rows)
            yield question.evaluate(zip(sales, source.lookup.join(sales), strict=True))

    def excuse(self) -> str | None:
        """Why the query may be refused, if it may."""
        frozen = [segment for segment in self._segments if segment.frozen]
        comparisons = [compare(segment, self.source) for segment in frozen]
        if any(comparison.disputed or comparison.is_doubtful for comparison in comparisons):
            return "a frozen segment's file has other rows"
        if self.cube.is_retyped and any(segment.frozen for segment in self.cube.segments):
            return "frozen segments await a new type"
        if self._has_index and (self.cube.definition.keeps or not self._has_old_values):
            return None
        if any(comparison.lost for comparison in comparisons):
            return "it needs archived rows"
        if not all(segment.is_intact(self.source) for segment in frozen):
            return "no build has read a frozen segment's file again"
        return "it needs old lookup values" if self._has_old_values and self.cube.definition.keeps else None
