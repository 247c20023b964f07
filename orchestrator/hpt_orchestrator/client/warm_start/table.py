"""The one shape that every source is brought into, before it is matched against a study."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

ABSENT: Any = object()
"""In a cell, no value. None is one."""

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


class Text(str):
    """A cell of a CSV file, whose type only its parameter can tell."""


def narrow(text: str) -> str:
    """Return ASCII for the full-width letters and digits of East Asian keyboards."""
    return text.translate(_FULL_WIDTH)


def folded(name: str) -> str:
    """Return what Learning Rate, learning-rate and learning_rate have in common."""
    return "_".join(re.findall(r"[^\W_]+", narrow(name).casefold())) or name


@dataclass(frozen=True)
class Column:
    header: str
    role: Literal["parameter", "score", "metric", "plain"]
    name: str
    """Without the prefix that gave its role. Empty for a score that the source does not name."""
    goal: str = ""


@dataclass(frozen=True)
class Row:
    number: int
    cells: Sequence[Any]
    fault: str = ""
    """Why it cannot be read."""


@dataclass(frozen=True)
class Table:
    """Plain columns called state, excluded, point, last_step and max_step mean what hpt's do."""

    kind: Literal["csv", "study", "storage"]
    columns: Sequence[Column]
    rows: Sequence[Row]
    separator: str = ""
    notes: Sequence[str] = ()

    @property
    def noun(self) -> str:
        return "row" if self.kind == "csv" else "trial"
