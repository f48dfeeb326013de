"""Conditions as report templates and query builders write them, which mean less than they say."""

from dataclasses import replace

from fuzz import scalars
from fuzz.expression import Expression, Family
from fuzz.kinds.aggregates import with_aggregates
from fuzz.measures import Call
from fuzz.models import Join
from fuzz.relation import Relation
from fuzz.scope import Scope

TRUTHS = ["1 = 1", "1 = 0", "'all' = 'all'", "NULL IS NULL", "NULL = 1", "2 < 1"]


def constant_conditions(scope: Scope) -> Relation:
    dice, block = scope.dice, scope.block(most_groups=2)
    other = scalars.condition(dice, scope.schema.fact.columns)
    shared, first, second = (scope.condition() for _ in range(3))
    truth = dice.choice(TRUTHS)
    condition = dice.choice(
        [
            f"({truth} OR {other})",
            f"NOT ({truth} AND {other})",
            f"CASE WHEN {truth} THEN {first} WHEN {second} THEN {shared} ELSE {first} END",
            f"({shared} AND {first} OR {second} AND {shared})",
            f"NOT ({shared} OR {shared} AND {first})",
        ]
    )
    if dice.chance(0.7):
        block.conditions.append(condition)
    else:
        block.groups.append(Expression(f"({condition})", Family.BOOLEAN, ("true",)))
    return block.relation()


def made_inner(scope: Scope) -> Relation:
    """All joins are left ones, and WHERE may or may not drop the rows without a match."""
    dice, block = scope.dice, scope.block(most_groups=2)
    roles = [join.role for join in scope.model.joins]
    block.joins = [Join(role, inner=False) for role in roles]
    for _ in range(dice.randint(1, 2)):
        columns = dice.pick(roles).columns
        operands = [each for each in columns if scope.holds([each])] or columns
        block.conditions.append(scalars.condition(dice, [*operands, scalars.scalar(dice, operands)]))
    return block.relation()


def implied_filter(scope: Scope) -> Relation:
    """Another condition on what the model's filter tests. It may be narrower, or not."""
    dice, block = scope.dice, scope.block(most_groups=2)
    tested = dice.pick(each for each in scope.schema.fact.columns if each.sql in scope.model.filter)
    block.conditions[0] = scalars.condition(dice, [tested])
    return block.relation()


def measures_combined(scope: Scope) -> Relation:
    dice = scope.dice
    first, second = (scope.stored_sum().argument for _ in range(2))
    family = dice.pick([first.family] if first.small and second.small and first.family == second.family else [])
    sign = dice.choice("+-")
    left = "CAST($ AS BIGINT)" if sign == "-" and family == Family.INTEGER else "($)"  # Both may be unsigned.
    value = first.apply(f"{left} {sign} ({second.sql})", family, small=family == Family.FLOAT)
    value = replace(value, samples=first.samples)
    return with_aggregates(scope, Call(dice.choice(["sum", "sum", "avg", "count"]), value).result())
