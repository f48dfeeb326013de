"""Queries that are no star, and that an index answers once the fact table is grouped before its joins."""

from dataclasses import replace

from fuzz import scalars
from fuzz.block import Block
from fuzz.dice import UnsuitedError
from fuzz.expression import Expression, Family, references, spell
from fuzz.kinds.aggregates import call_over
from fuzz.kinds.joins import reading
from fuzz.measures import BASIC, COUNT_ROWS, Call
from fuzz.relation import Relation
from fuzz.schema import FACT
from fuzz.scope import Scope

TWIN = "twin"
MOST_ROWS_OF_SELF_JOIN = 1500


def _is_local(sql: str) -> bool:
    return {alias for alias, _ in references(sql)} <= {FACT}


def _of_twin(sql: str) -> str:
    return sql.replace(f"@{FACT}.", f"@{TWIN}.")


def _local_dimensions(scope: Scope) -> list[Expression]:
    return [each for each in scope.dimensions if _is_local(each.sql) and references(each.sql)]


def _local_calls(scope: Scope) -> list[Call]:
    return [COUNT_ROWS, *(call for call in scope.cover.calls(BASIC) if _is_local(call.sql))]


def _local_block(scope: Scope) -> Block:
    """It reads no lookup, and joins none."""
    dice, dimensions = scope.dice, _local_dimensions(scope)
    if not dimensions or not _is_local(scope.model.filter):
        raise UnsuitedError
    block = scope.bare_block()
    block.joins = []
    block.groups = dice.some(dimensions, 0, 2)
    block.aggregates = [call.result() for call in dice.some(_local_calls(scope), 1, 3)]
    if dice.chance(0.3):
        block.aggregates.append(call_over(dice, scalars.scalar(dice, dimensions)).result())
    if dice.chance(0.3):
        block.conditions.append(scalars.condition(dice, dimensions))
    return block


def facts_outer_joined(scope: Scope) -> Relation:
    """Members without facts count, and at times facts without a member too."""
    dice = scope.dice
    join = dice.pick(
        join for join in scope.model.joins if join.role.parent == FACT and scope.holds(join.role.foreign_key)
    )
    role, block = join.role, _local_block(scope)
    block.joins = [join]
    block.join_words[role.alias] = dice.choice(["RIGHT JOIN", "RIGHT JOIN", "FULL JOIN"])
    if dice.chance(0.5):  # In ON, a condition on the facts keeps the members.
        on = [" = ".join(pair) for pair in role.equalities] + role.range_conditions
        block.join_conditions[role.alias] = " AND ".join(on + block.conditions)
        block.conditions = []
    if dice.chance(0.2):
        block.conditions.append(f"{dice.choice(role.foreign_key + _local_dimensions(scope)).sql} IS NULL")
        block.leading, block.join_words = role.alias, {}
        return block.rows(dice.some(role.columns, 1, 2), distinct=dice.chance(0.3))
    if dice.chance(0.3):
        block.aggregates.append(dice.choice(_local_calls(scope)).where(scalars.condition(dice, role.columns)).result())
    return reading(block, role.columns)


def facts_joined(scope: Scope) -> Relation:
    """The fact table with itself."""
    dice, table = scope.dice, scope.schema.fact.table
    if table.rows > MOST_ROWS_OF_SELF_JOIN:
        raise UnsuitedError
    block = _local_block(scope)
    dimensions = _local_dimensions(scope)
    equals = dice.weighted({"=": 6, "IS NOT DISTINCT FROM": 1, "<": 1})
    # DuckDB can crash in an outer join on two inequalities.
    keys = dice.some(dimensions, 1, 1 if equals == "<" else 2)
    on = [f"{each.sql} {equals} {_of_twin(each.sql)}" for each in keys]
    on += [_of_twin(scope.model.filter)] * bool(scope.model.filter)
    words = dice.weighted({"JOIN": 5, "LEFT JOIN": 2, "RIGHT JOIN": 1, "FULL JOIN": 1})
    block.further_join = f"{words} {table.name} AS {TWIN} ON {' AND '.join(on)}"
    others = [dice.choice(_local_calls(scope)).result(), *dice.some(dimensions, 0, 1)]
    block.aggregates.append(replace(others[0], sql=_of_twin(others[0].sql)))
    block.groups += [replace(each, sql=_of_twin(each.sql)) for each in others[1:]]
    exact = [call.argument for call in _local_calls(scope) if call.argument.small and call.function == "sum"]
    if factors := [each for each in exact if each.family == Family.INTEGER]:
        product = dice.choice(factors).apply(f"CAST($ AS HUGEINT) * ({_of_twin(dice.choice(factors).sql)})")
        block.aggregates.append(Call(dice.choice(["sum", "avg", "count"]), replace(product, samples=("0",))).result())
    return block.relation()


def facts_united(scope: Scope) -> Relation:
    dice, block = scope.dice, _local_block(scope)
    if dice.chance(0.5):
        return block.over_rows("({0} UNION ALL {0}) AS t".format, "t")
    name = scope.schema.fact.table.name
    conditions = [spell(scalars.condition(dice, _local_dimensions(scope))) for _ in range(dice.randint(2, 3))]
    branches = (f"SELECT * FROM {name} AS {FACT} WHERE {condition}" for condition in conditions)
    block.sources[FACT] = f"({' UNION ALL '.join(branches)})"
    if dice.chance(0.4):
        table = scope.schema.fact.table
        columns = dice.shuffled([*(column.name for column in table.columns), *table.computed])
        block.sources[FACT] = f"(SELECT {', '.join(columns)} FROM {block.sources[FACT]})"
    return block.relation()
