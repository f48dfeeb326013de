"""Prints, as JSON, what psqlODBC sees. Arguments: DRIVER HOST PORT USER PASSWORD."""

import json
import sys
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pyodbc  # type: ignore[import-not-found]


def main() -> None:
    driver, host, port, user, password = sys.argv[1:]
    target = f"Driver={driver};Server={host};Port={port};Database=default;Uid={user};Pwd={password};BoolsAsChar=0"
    seen: dict[str, Any] = {}

    cursor = pyodbc.connect(target).cursor()
    seen["tables"] = [[table.table_schem, table.table_name] for table in cursor.tables(tableType="TABLE")]
    seen["columns"] = [[column.column_name, column.data_type, column.type_name] for column in cursor.columns("kinds")]
    seen["keys"] = [len(ask("kinds").fetchall()) for ask in (cursor.primaryKeys, cursor.foreignKeys, cursor.statistics)]
    seen["row"] = [str(value) for value in cursor.execute("SELECT * FROM kinds WHERE flag").fetchone()]
    seen["result"] = [[column[0], column[1].__name__] for column in cursor.description]
    seen["matched"] = cursor.execute(
        "SELECT count(*) FROM kinds"
        " WHERE flag = ? AND whole = ? AND price = ? AND label = ? AND raw = ? AND day = ? AND wall > ?",
        *(True, 70000, Decimal("12345.6"), "Zoë's", b"\0a\xff", date(2024, 2, 29), datetime(1999, 12, 31, 23)),
    ).fetchval()

    # Tableau's way: a cursor, and a savepoint around each statement.
    cursor = pyodbc.connect(target + ";UseDeclareFetch=1;Fetch=64;Protocol=7.4-2").cursor()
    cursor.execute("SELECT 1").fetchall()
    try:
        cursor.execute("SELECT nothing FROM sales")
    except pyodbc.Error as error:
        seen["error"] = error.args[0]
    numbers = [n for (n,) in cursor.execute("SELECT n FROM sales WHERE n < ?", 900)]
    seen["fetched"] = [len(numbers), sum(numbers)]
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
