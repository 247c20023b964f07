"""Pieces of JSON Schema, for the keys whose type does not say what they take."""

from typing import Any

Schema = dict[str, Any]


def any_of(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def list_of(item: Schema, **limits: int) -> Schema:
    return {"type": "array", "items": item, **limits}


def mapping_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


def matching(pattern: str, example: str) -> Schema:
    # The message is an extension that VS Code and the YAML language server show.
    return {"type": "string", "pattern": f"^({pattern})$", "patternErrorMessage": f"Try {example}."}


SCALAR: Schema = {"type": ["string", "number", "boolean"]}
WORDS = any_of(SCALAR, list_of(SCALAR))
