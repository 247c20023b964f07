"""The names and values that `parameters`, `points` and `repeats` may hold."""

import re
from typing import Any

from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.space import Choices, Parameter, identity
from hpt_orchestrator.spec.document import Document, Path, shown

MAX_PARAMETERS = 250
MAX_POINT_BYTES = 1 << 16


def check_name(document: Document, path: Path, name: str) -> None:
    if not re.fullmatch(placeholders.NAME, name) or len(name) > 200:
        raise document.error(
            path, "a name starts with a letter and holds letters, digits and _ . / - only."
        )
    if name == placeholders.ARGS or name.startswith(("trial.", "study.")):
        raise document.error(path, "this name is kept for a placeholder of hpt's. Choose another.")


def check_size(document: Document, path: Path, size: int) -> None:
    # A point travels in one environment variable, and Linux allows those 128 KiB.
    if size > MAX_POINT_BYTES:
        raise document.error(path, "one point's values exceed 64 KiB. Pass a file's name instead.")


def check_value(document: Document, path: Path, value: Any) -> Any:
    if isinstance(value, str):
        return document.text(path, value)
    return value


def read_choices(
    document: Document, path: Path, values: list[Any], as_written: bool = False
) -> Choices:
    if not values:
        raise document.error(path, "has no choices. List at least one.")
    if not as_written and any(type(value) is float for value in values):
        values = [float(v) if type(v) is int and abs(v) < 1e300 else v for v in values]
    seen = set()
    for index, value in enumerate(values):
        if identity(check_value(document, (*path, index), value)) in seen:
            raise document.error((*path, index), f"{shown(value)} is listed twice. Remove one.")
        seen.add(identity(value))
    return Choices(tuple(values))


def read_member(document: Document, path: Path, parameter: Parameter, value: Any) -> Any:
    try:
        return parameter.domain.find(value)
    except (LookupError, OverflowError):
        raise document.error(
            path,
            f"{shown(value)} is not a value of {parameter.name}, which is {parameter.domain}. "
            "Change one of them.",
        ) from None
