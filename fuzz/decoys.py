"""A query with other constants in its WHERE, to be asked first, so that the real one meets its cached plan."""

import random
import re

CONDITION = re.compile(r"\bWHERE\b.*?(?=\bGROUP BY\b|\bORDER BY\b|\bLIMIT\b|\bSELECT\b|$)", re.DOTALL | re.IGNORECASE)
# Quoted names are matched only to be passed over.
LITERAL = re.compile(r""""(?:[^"]|"")*"|'(?:[^']|'')*'|(?<![\w.])\d+(?![\w.])""")


def decoy_of(sql: str) -> str | None:
    """None if the query has no such constants, and for most nested ones."""
    dice = random.Random(sql)
    if sql.upper().count("SELECT") > 1 and dice.random() < 0.7:
        return None

    def vary(match: re.Match[str]) -> str:
        text = match[0]
        if text.startswith('"') or dice.random() < 0.3:
            return text
        if text.isdigit():
            return str(dice.choice([0, 1, 2, 7, 127, 128, 40_000, int(text) + 1]))
        if year := re.match(r"'(\d{4})-", text):
            return f"'{int(year[1]) + 4:04}{text[5:]}"
        return dice.choice(["''", "'1'", "'it''s'", text[:-1] + "1'"])

    decoy = CONDITION.sub(lambda condition: LITERAL.sub(vary, condition[0]), sql)
    return None if decoy == sql else decoy
