"""The kinds of query, and how often each is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fuzz.dice import Dice, UnsuitedError
from fuzz.kinds import (
    aggregates,
    dashboards,
    early_aggregates,
    grouping,
    joins,
    near_misses,
    nesting,
    sketches,
    templates,
)
from fuzz.models import Model
from fuzz.relation import Relation
from fuzz.schema import Schema
from fuzz.scope import Scope

type Kind = Callable[[Scope], Relation]

# The weights of the kinds that must read the source, which come last, bound the cube's share.
KINDS: dict[Kind, float] = {
    grouping.plain: 3,
    grouping.expressions: 3.5,
    grouping.distinct: 1.5,
    grouping.grouping_sets: 2.5,
    grouping.time_grains: 3,
    grouping.time_ranges: 3,
    grouping.table_index: 2,
    grouping.raw_rows: 2,
    grouping.failing_rows: 1,
    aggregates.over_dimensions: 2.5,
    aggregates.over_constants: 1.5,
    aggregates.conditional: 3,
    aggregates.defaulted: 1.5,
    aggregates.own_filter: 2,
    aggregates.scaled: 1.5,
    aggregates.arithmetic: 1,
    sketches.distinct_counts: 3,
    sketches.intersections: 2,
    sketches.estimated_counts: 2,
    sketches.percentiles: 2,
    sketches.sets: 2,
    sketches.statistics: 2,
    sketches.leaders: 3,
    joins.derived_dimensions: 3,
    joins.extended_columns: 1,
    joins.lookup_alone: 1.5,
    joins.inner_from_left: 2,
    joins.lookup_first: 1.5,
    joins.key_for_key: 1,
    nesting.from_subquery: 2,
    nesting.sorted_subquery: 1,
    nesting.scalar_subquery: 1.5,
    nesting.in_subquery: 1.5,
    nesting.correlated: 2,
    nesting.common_table: 2,
    nesting.set_operation: 2,
    nesting.window: 2,
    nesting.joined_aggregates: 2,
    dashboards.wrapped: 2.5,
    dashboards.top_members: 1,
    templates.constant_conditions: 1.5,
    templates.made_inner: 1.5,
    templates.measures_combined: 1,
    early_aggregates.facts_outer_joined: 2,
    early_aggregates.facts_joined: 2,
    early_aggregates.facts_united: 1.5,
    templates.implied_filter: 1,
    joins.outside_table: 2,
    near_misses.other_column: 2,
    near_misses.other_aggregate: 3.5,
    near_misses.other_summary: 1.5,
    near_misses.other_time: 3,
    near_misses.other_join: 3.5,
    near_misses.other_rows: 2,
    near_misses.other_zone: 2,
}


@dataclass(frozen=True)
class Query:
    kind: str
    relation: Relation


def random_query(dice: Dice, schema: Schema, models: Sequence[Model]) -> Query:
    while True:
        kind = dice.weighted(KINDS)
        # Several tries, or kinds that need much of an index would be rarer than their weights say.
        for _ in range(8):
            try:
                relation = kind(Scope.random(dice, schema, models))
                if not relation.ordered and not relation.may_fail and dice.chance(0.3):
                    relation = relation.sorted(dice, limited=dice.chance(0.5))
            except UnsuitedError:
                continue
            return Query(kind.__name__, relation)
