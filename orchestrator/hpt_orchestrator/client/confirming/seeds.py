"""Which repeats a confirmation runs, and which of them the search has seen."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from hpt_orchestrator.client.confirming.request import Request, Search
from hpt_orchestrator.formats import config_names
from hpt_orchestrator.formats.native.repeats import MAX_REPEATS, long_form
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.ranking import RERUN, seed_among
from hpt_orchestrator.model.space import Params, identity
from hpt_orchestrator.spec import config_tree

Columns = dict[str, list[Any]]

_SEEDS = 5
# Past 0, 1 and 42, one of which a script that was given no seed has most likely used.
_FIRST_SEED = 101
OTHER_WAYS = (
    "If the seed has another name, give --repeat NAME=1..5. If the script sets none, "
    f"--repeat {RERUN}=1..5 just runs it five times."
)


def repeats_for(search: Search, request: Request) -> Columns:
    """Return `repeats`. The seed comes first, so that more seeds only add trials at the end."""
    own = long_form(search.view.definition.space)
    columns = {name: values for name, values in own.items() if name not in request.params}
    if request.repeats:
        columns |= {name: list(values) for name, values in request.repeats.items()}
    elif not request.params:
        name = seed_name(search)
        columns[name] = fresh(search, name, max(_SEEDS, len(columns.get(name, ()))))
    elif seed := seed_among(columns):
        columns[seed] = fresh(search, seed, len(columns[seed]))
    for name in (name for name, values in columns.items() if not values):
        raise InputError(f"{name} has no values to repeat over. A range goes up, as in 1..5.")
    if (size := math.prod(map(len, columns.values()))) > MAX_REPEATS:
        raise InputError(f"That makes {size:,} runs of each point; the limit is {MAX_REPEATS:,}.")
    first = seed_among(request.repeats) or seed_among(columns)
    return dict(sorted(columns.items(), key=lambda column: column[0] != first))


def seed_name(search: Search) -> str:
    study = search.view.definition
    space = study.space
    found = seed_among(space.repeats[0]) or seed_among(
        n for n in space.names if n not in space.derived
    )
    if found is None and study.config is not None:
        root = config_tree.parse(study.config)
        keys = (config_names.nearest_key(root, name) for name in ("seed", "random_state"))
        found = seed_among(filter(None, keys))
    read = (name for t in search.trials for a in t.attempts for name in a.params_read)
    return found or seed_among(dict.fromkeys(read)) or "seed"


def more(search: Search, name: str, own: Sequence[Any]) -> list[Any]:
    """Return these seeds and as many fresh ones again, which follow on from them."""
    first = max((seed + 1 for seed in own if type(seed) is int), default=_FIRST_SEED)
    return [*own, *fresh(search, name, max(len(own), _SEEDS), first)]


def fresh(search: Search, name: str, count: int, first: int = _FIRST_SEED) -> list[int]:
    used = [trial.params[name] for trial in search.trials if name in trial.params]
    if odd := [value for value in used if value is not None and type(value) is not int]:
        raise InputError(
            f"{name} has values such as {odd[0]!r}, so hpt cannot make up new ones. "
            f"List them, as in --repeat {name}=A,B,C."
        )
    taken = set(used)
    unused = (seed for seed in itertools.count(first) if seed not in taken)
    return list(itertools.islice(unused, count))


def already_used(search: Search, rows: Sequence[Params]) -> list[Params]:
    """Return the repeats that some trial of the search ran with."""
    names = list(rows[0])
    used = {
        identity([trial.params[name] for name in names])
        for trial in search.trials
        if all(name in trial.params for name in names)
    }
    return [row for row in rows if row and identity([row[name] for name in names]) in used]


def as_flag(columns: Mapping[str, Sequence[Any]]) -> list[str]:
    """Return the words of --repeat."""
    words = []
    for name, values in columns.items():
        is_run = all(type(v) is int and v == values[0] + at >= 0 for at, v in enumerate(values))
        spelt = f"{values[0]}..{values[-1]}" if is_run else ",".join(map(as_typed, values))
        words += ["--repeat", f"{name}={spelt}"]
    return words


def as_typed(value: Any) -> str:
    is_word = isinstance(value, str) and value.isidentifier()
    return value if is_word and value.lower() not in ("true", "false", "null") else identity(value)
