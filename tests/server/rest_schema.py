"""Holds the replies of the REST API against docs/openapi.yaml."""

import re
from pathlib import Path
from typing import Any

import yaml

FILE = Path(__file__).parents[2] / "docs" / "openapi.yaml"
DOCUMENT = yaml.safe_load(FILE.read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, item in DOCUMENT["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
KINDS: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


def resolve(node: Any) -> Any:
    if "$ref" not in node:
        return node
    _, components, kind, name = node["$ref"].split("/")
    return DOCUMENT[components][kind][name]


def faults(value: Any, schema: Any, place: str = "") -> list[str]:
    """Stricter than JSON Schema, as the file says: no key may be unknown, and all are required by default."""
    schema = resolve(schema)
    if "oneOf" in schema:
        return min((faults(value, choice, place) for choice in schema["oneOf"]), key=len)
    if "enum" in schema:
        return [] if value in schema["enum"] else [f"{place} is {value!r}"]
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    if not any(type(value) in KINDS[kind] for kind in kinds):
        return [f"{place} is {value!r}, not {kinds}"]
    if isinstance(value, list):
        return [fault for item in value for fault in faults(item, schema["items"], place + "[]")]
    if not isinstance(value, dict):
        return []
    properties = schema.get("properties", {})
    found = [f"{place}.{key} is missing" for key in schema.get("required", properties) if key not in value]
    for key, item in value.items():
        inner = properties.get(key, schema.get("additionalProperties"))
        found += faults(item, inner, f"{place}.{key}") if inner else [f"{place}.{key} is unknown"]
    return found


def schema_of(part: Any) -> Any:
    return resolve(part)["content"]["application/json"]["schema"]


def operation_of(method: str, target: str) -> Any:
    path = target.partition("?")[0]
    return next(
        operation
        for (its_method, pattern), operation in OPERATIONS.items()
        if its_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path)
    )


def reply_faults(method: str, target: str, status: int, body: Any) -> list[str]:
    responses = operation_of(method, target)["responses"]
    return faults(body, schema_of(responses["default" if status >= 400 else str(status)]))
