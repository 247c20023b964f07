"""`repeats`: the seeds or folds that every point is trained with."""

import math
from dataclasses import replace
from typing import Any

from hpt_orchestrator.formats import stored
from hpt_orchestrator.formats.native.values import check_name, read_choices
from hpt_orchestrator.model.space import Space, distinct
from hpt_orchestrator.spec.document import Document, shown

MAX_REPEATS = 1000


def add_repeats(document: Document, space: Space, given: dict[str, Any]) -> Space:
    columns = {}
    for name, values in given.items():
        path = ("repeats", name)
        check_name(document, path, name)
        # One of type listed may be there only to give a repeat its `arg`.
        if name in replace(space, arg_shapes={}).names:
            raise document.error(path, "is a parameter too. Keep it in one of the two places.")
        if not isinstance(values, list):
            raise document.error(
                path, f"must list its values, as in [0, 1, 2], but it is {shown(values)}."
            )
        columns[name] = read_choices(document, path, values).values
    if (size := math.prod(map(len, columns.values()))) > MAX_REPEATS:
        raise document.error(
            ("repeats",), f"makes {size:,} trials of each point; the limit is {MAX_REPEATS:,}."
        )
    return replace(space, repeats=stored.repeats(columns))


def long_form(space: Space) -> dict[str, list[Any]]:
    return {name: distinct(row[name] for row in space.repeats) for name in space.repeats[0]}
