"""What each command may do to a cube: whether it may succeed, whether it may be refused, and what each leaves."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from tests.histories.cube import Cube, Segment, caught_up, compare, readings, rebuilt
from tests.histories.definition import Definition
from tests.histories.source import Source


class Effect(NamedTuple):
    """An empty set forbids that ending."""

    succeeded: set[Cube]
    refused: set[Cube]


def _edit(before: Cube, after: Cube, may_refuse: bool, must_refuse: bool = False) -> Effect:
    """Of a command that changes nothing when it is refused."""
    return Effect(set() if must_refuse else {after}, {before} if may_refuse or must_refuse else set())


def _combinations(cube: Cube, choices: Iterable[set[Segment]]) -> set[Cube]:
    return {
        replace(cube, segments=frozenset(segment for segment in chosen if segment.parts))
        for chosen in itertools.product(*choices)
    }


def _may_stop_build(segment: Segment, cube: Cube, source: Source) -> bool:
    comparison = compare(segment, source)
    if segment.frozen and (comparison.disputed or comparison.is_doubtful):
        return True
    has_old_values = cube.definition.keeps and segment.lookup is not source.lookup and bool(segment.parts)
    if not segment.frozen and has_old_values and cube.is_retyped:
        return True  # The source cannot give those values again, in the new type.
    lacks_index = cube.definition.has_peak and not segment.has_peak
    cannot_get_it = has_old_values or (
        segment.frozen and (segment.lookup is not source.lookup or not segment.is_intact(source))
    )
    return lacks_index and cannot_get_it and bool(comparison.late)


def _undisputed_readings(segment: Segment, definition: Definition, source: Source) -> list[bool]:
    """Lines appended to a frozen segment's file are late rows. No build accepts another change to its rows."""
    return [one for one in readings(definition) if not (segment.frozen and compare(segment, source, one).disputed)]


def _build_choices(cube: Cube, source: Source, months: range | None, force: bool) -> list[tuple[set[Segment], ...]]:
    """For each segment: what it may be if the build has not come to it, and if it has."""
    definition = cube.definition
    choices = []
    for segment in cube.with_unbuilt(source):
        before = {segment}
        after = {
            one
            for appends in _undisputed_readings(segment, definition, source) or readings(definition)
            for one in caught_up(segment, source, definition, cube.is_retyped, appends)
        }
        if months and not set(months) & set(segment.months):
            after = before
        elif force and not segment.frozen:
            after = {rebuilt(segment, source, definition)}
        choices.append((before, after))
    return choices


def _retyped(cube: Cube, source: Source) -> set[Cube]:
    """A job or an edit that meets a new type first drops the segments that the source can give again."""
    if not cube.is_retyped:
        return {cube}
    thawed = [segment for segment in cube.segments if not segment.frozen]
    keeping = [one for one in thawed if cube.definition.keeps and one.lookup is not source.lookup]
    either = [
        one
        for one in keeping
        if not one.is_intact(source) or all(part.shops == source.lookup.join(part.sales) for part in one.parts)
    ]
    choices = (chosen for size in range(len(either) + 1) for chosen in itertools.combinations(either, size))
    return {cube, *(cube.swap(set(thawed).difference(keeping).union(chosen), []) for chosen in choices)}


def after_retyping(cube: Cube, source: Source, effect_on: Callable[[Cube], Effect]) -> Effect:
    effects = [effect_on(start) for start in _retyped(cube, source)]
    return Effect(set().union(*(one.succeeded for one in effects)), set().union(*(one.refused for one in effects)))


def unfinished_build(cube: Cube, source: Source, months: range | None = None, force: bool = False) -> set[Cube]:
    """A job that is killed or fails keeps the segments that it finished, whichever those are."""
    return {
        left
        for start in _retyped(cube, source)
        for left in _combinations(
            start, (before | after for before, after in _build_choices(start, source, months, force))
        )
    }


def build(cube: Cube, source: Source, months: range | None, force: bool) -> Effect:
    """Of the segments that overlap `months`, or of all. With `force` it is a refresh."""
    may_refuse = any(_may_stop_build(segment, cube, source) for segment in cube.segments)
    refused = unfinished_build(cube, source, months, force) if may_refuse else set()
    if not months and not all(_undisputed_readings(segment, cube.definition, source) for segment in cube.segments):
        return Effect(set(), refused)
    done = cube if months else replace(cube, is_fresh=True, is_retyped=False)
    succeeded = {
        left
        for start in _retyped(cube, source)
        for left in _combinations(done, (after for _, after in _build_choices(start, source, months, force)))
    }
    return Effect(succeeded, refused)


def _lacks_index(cube: Cube, segments: list[Segment]) -> bool:
    return cube.definition.has_peak and not all(segment.has_peak for segment in segments)


def freeze(cube: Cube, source: Source, months: range) -> Effect:
    """Files that are gone are no obstacle: freezing then keeps their rows, as if it had come first."""
    chosen = [segment for segment in cube.within(months) if not segment.frozen]
    comparisons = [
        compare(segment, source) for segment in chosen if all(part.file.name in source.files for part in segment.parts)
    ]
    return _edit(
        cube,
        cube.swap(
            chosen, (segment._replace(frozen=True, lacks_digest=not segment.is_intact(source)) for segment in chosen)
        ),
        may_refuse=not cube.is_fresh or not chosen or _lacks_index(cube, chosen),
        must_refuse=any(comparison.late or comparison.disputed for comparison in comparisons),
    )


def merge(cube: Cube, months: range) -> Effect:
    chosen = cube.within(months)
    if len(chosen) < 2:
        return _edit(cube, cube, may_refuse=True)
    lookups = {segment.lookup for segment in chosen}
    merged = Segment(
        range(chosen[0].months.start, chosen[-1].months.stop),
        frozenset(part for segment in chosen for part in segment.parts),
        lookups.pop() if len(lookups) == 1 else None,
        all(segment.has_peak for segment in chosen),
        chosen[0].frozen,
        any(segment.lacks_digest for segment in chosen),
    )
    return _edit(
        cube,
        cube.swap(chosen, [merged]),
        may_refuse=not cube.is_fresh or merged.lookup is None or _lacks_index(cube, chosen),
        must_refuse=any(segment.frozen != merged.frozen for segment in chosen),
    )


def _may_seem_lost(segments: Iterable[Segment], source: Source) -> bool:
    """Whether a file that fed them is gone or was written since. One that was archived and put back is neither."""
    fed = {part.file for segment in segments for part in segment.parts}
    return any(file.name not in source.files or source.files[file.name].writes != file.writes for file in fed)


def _hold_archived_rows(segments: Iterable[Segment], source: Source) -> bool:
    lost = [part for segment in segments if segment.frozen for part in compare(segment, source).lost]
    return any(part.file.name not in source.files for part in lost)


def _give_up(cube: Cube, after: Cube, segments: list[Segment], source: Source, allow_loss: bool) -> Effect:
    """Of a command after which only the source can give the rows of `segments`."""
    may_narrow = any(one.frozen for one in segments) and not any(one.frozen for one in after.segments)
    after = replace(after, is_fresh=False, is_retyped=cube.is_retyped or may_narrow)
    if allow_loss:
        return _edit(cube, after, may_refuse=not segments)
    may_refuse = not segments or _may_seem_lost(segments, source)
    return _edit(cube, after, may_refuse, must_refuse=_hold_archived_rows(segments, source))


def thaw(cube: Cube, source: Source, months: range, allow_loss: bool) -> Effect:
    chosen = [segment for segment in cube.within(months) if segment.frozen]
    after = cube.swap(chosen, (segment._replace(frozen=False) for segment in chosen))
    return _give_up(cube, after, chosen, source, allow_loss)


def drop_segments(cube: Cube, source: Source, months: range, allow_loss: bool) -> Effect:
    chosen = cube.within(months)
    return _give_up(cube, cube.swap(chosen, []), chosen, source, allow_loss)


def apply(cube: Cube, source: Source, definition: Definition, allow_loss: bool) -> Effect:
    old = cube.definition
    has_old_values = old.keeps and any(segment.lookup is not source.lookup for segment in cube.segments)
    may_refuse = not allow_loss and (has_old_values or _may_seem_lost(cube.segments, source))
    if definition.every != old.every:
        must_refuse = not allow_loss and _hold_archived_rows(cube.segments, source)
        return _edit(cube, Cube(definition), may_refuse, must_refuse)
    segments = frozenset(one._replace(has_peak=one.has_peak and definition.has_peak) for one in cube.segments)
    after = replace(cube, definition=definition, segments=segments, is_fresh=cube.is_fresh and definition == old)
    retires = old.has_rollup > definition.has_rollup or old.has_peak > definition.has_peak
    return _edit(cube, after, may_refuse and (retires or cube.is_retyped))
