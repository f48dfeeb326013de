"""A shop's order lines and their cube: skewed values, text keys, NULLs and decimals, in a file for each month."""

import hashlib
import shutil
from datetime import date
from pathlib import Path

import duckdb
import yaml

from bench.peers import quote_path
from tools.paths import cache

ROWS_PER_SCALE = 2_000_000
MONTHS = [date(year, month, 1) for year in (2023, 2024) for month in range(1, 13)]
STORES, PRODUCTS, CITIES, CATEGORIES = 400, 20_000, 24, 24

# Each list starts with its commonest value.
CHANNELS = ["store", "web", "marketplace"]
DEVICES = ["phone", "desktop", "tablet"]
PAYMENTS = ["card", "wallet", "invoice"]
PROMOTIONS = ["seasonal sale", "newsletter", "clearance"]
TIERS = ["member", "gold"]
FORMATS = ["high street", "mall", "outlet"]
COUNTRIES = ["Germany", "France", "Italy", "Spain", "Poland", "Netherlands"]
DEPARTMENTS = ["Grocery", "Clothing", "Home and garden", "Electronics", "Sports", "Toys"]

# The lookups' dimensions, by the join that brings them.
JOINS = {
    "JOIN stores ON orders.store_code = stores.code": {"store_format", "country", "city"},
    "LEFT JOIN products ON orders.sku = products.sku": {"department", "category"},
}
SUMS = {"revenue": "amount", "discounts": "discount", "units": "quantity"}

SMALL = ["channel", "device", "payment", "promotion", "tier", "store_format"]
MODEL = {
    "name": "retail",
    "fact": "orders",
    "joins": [
        {"table": "stores", "condition": "orders.store_code = stores.code"},
        {"table": "products", "type": "left", "condition": "orders.sku = products.sku"},
    ],
    "dimensions": ["order_month", "order_date", *SMALL, "country", "city", "department", "category"],
    "measures": {name: f"sum({column})" for name, column in SUMS.items()} | {"customers": "count(distinct customer)"},
    "partition": {"column": "order_date", "every": "month"},
    "base_index": False,
    "aggregate_groups": [
        {
            "include": ["order_month", *SMALL, "country", "department", "category"],
            "mandatory": ["order_month"],
            "hierarchies": [["department", "category"]],
            "measures": [*SUMS],
        },
        {
            "include": ["order_month", *SMALL, "country", "city", "department"],
            "mandatory": ["order_month", "country", "city"],
            "measures": [*SUMS],
        },
        {
            "include": ["order_month", "order_date", "channel", "promotion", "country", "department"],
            "mandatory": ["order_month", "order_date"],
            "measures": [*SUMS],
        },
        {"include": ["order_month", "channel", "country"], "mandatory": ["order_month"], "measures": ["customers"]},
    ],
}

# `skewed` is below n, and a higher power crowds it towards 0. Hashes make the data the same in every run.
MACROS = """
CREATE MACRO uniform(i, stream) AS (hash(i * 32 + stream) >> 11) / 9007199254740992;
CREATE MACRO skewed(i, stream, n, exponent) AS floor(n * pow(uniform(i, stream), exponent))::INTEGER;
CREATE MACRO pick(i, stream, choices) AS choices[1 + skewed(i, stream, len(choices), 3)];
"""
STORE_ROWS = f"""
SELECT printf('ST-%04d', i) AS code, pick(i, 0, {FORMATS}) AS store_format,
       {COUNTRIES}[1 + town * {len(COUNTRIES)} // {CITIES}] AS country, printf('%s town %d', country, town) AS city
FROM (SELECT i, skewed(i, 1, {CITIES}, 2) AS town FROM range({STORES}) r(i))"""
PRODUCT_ROWS = f"""
SELECT printf('SKU-%06d', i) AS sku, {DEPARTMENTS}[1 + shelf * {len(DEPARTMENTS)} // {CATEGORIES}] AS department,
       printf('%s aisle %d', department, shelf) AS category
FROM (SELECT i, skewed(i, 2, {CATEGORIES}, 2) AS shelf FROM range({PRODUCTS}) r(i))"""


def order_rows(month: date, first: int, rows: int, customers: int) -> str:
    """A guest has no customer or tier, a sale in a store no device, and some products are not in the catalogue."""
    return f"""
SELECT DATE '{month}' AS order_month,
       order_month + ((i - {first}) * day(last_day(order_month)) // {rows})::INTEGER AS order_date,
       printf('ST-%04d', skewed(i, 3, {STORES}, 3)) AS store_code,
       printf('SKU-%06d', skewed(i, 4, {PRODUCTS * 51 // 50}, 4)) AS sku,
       CASE WHEN uniform(i, 5) < 0.7 THEN skewed(i, 6, {customers}, 3) * 37 END AS customer,
       CASE WHEN customer IS NOT NULL THEN pick(customer, 7, {TIERS}) END AS tier,
       pick(i, 8, {CHANNELS}) AS channel,
       CASE WHEN channel <> 'store' THEN pick(i, 9, {DEVICES}) END AS device,
       pick(i, 10, {PAYMENTS}) AS payment,
       CASE WHEN uniform(i, 11) < 0.2 THEN pick(i, 12, {PROMOTIONS}) END AS promotion,
       1 + skewed(i, 13, 8, 5) AS quantity,
       (quantity * (99 + skewed(i, 14, 30000, 4)) / 100)::DECIMAL(12, 2) AS amount,
       CASE WHEN promotion IS NOT NULL THEN (amount * 0.15)::DECIMAL(12, 2) END AS discount
FROM range({first}, {first + rows}) r(i)"""


def files(data: Path) -> dict[str, Path]:
    lookups = {name: data / f"{name}.parquet" for name in ("stores", "products")}
    return {"orders": data / "orders" / "*.parquet", **lookups}


def write(data: Path, rows: int) -> None:
    (data / "orders").mkdir(parents=True)
    selects = {data / "stores.parquet": STORE_ROWS, data / "products.parquet": PRODUCT_ROWS}
    weights = [(24 + number) * (1.5 if month.month >= 11 else 1) for number, month in enumerate(MONTHS)]
    ends = [round(rows * sum(weights[:count]) / sum(weights)) for count in range(len(MONTHS) + 1)]
    for month, first, end in zip(MONTHS, ends, ends[1:], strict=False):
        selects[data / "orders" / f"{month:%Y-%m}.parquet"] = order_rows(month, first, end - first, rows // 200)
    with duckdb.connect() as connection:
        connection.execute(MACROS)
        for file, select in selects.items():
            connection.execute(f"COPY ({select}) TO {quote_path(file)}")
    tables = [{"name": name, "path": str(file.relative_to(data))} for name, file in files(data).items()]
    definition = {"tables": tables, "models": [MODEL]}
    (data / "kyanite.yaml").write_text(yaml.safe_dump(definition, sort_keys=False, default_flow_style=None))


def sample(scale: float) -> Path:
    """The folder with the data and its definition, kept until this file changes."""
    data = cache("bench") / f"retail-{scale:g}-{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]}"
    if not (data / "kyanite.yaml").exists():
        shutil.rmtree(data, ignore_errors=True)
        print("Writing the data", flush=True)
        write(data, round(scale * ROWS_PER_SCALE))
    return data
