"""Decides which of a table's columns give the study's parameters, and which its scores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hpt_orchestrator.client.warm_start.table import Column, Table, folded
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.study import Objective, Study
from hpt_orchestrator.model.wording import listing, nearest, nearest_metric

_SCORE_NAMES = ("score", "objective", "result")
_FACTS = {"state": "state", "status": "state"} | {
    name: name for name in ("excluded", "point", "last_step", "max_step")
}
_BOOKKEEPING = {
    *_FACTS,
    *("number", "attempts", "seconds", "reason", "start_time", "end_time"),
    *("datetime_start", "datetime_complete", "duration"),
    *("name", "notes", "user", "tags", "created", "runtime", "sweep"),
}
"""What exports add, which no message need offer as a parameter or a score."""
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Match:
    """Each number is a column's place."""

    parameters: Mapping[str, int]
    scores: Sequence[int]
    facts: Mapping[str, int]
    """The columns that say how a trial went, such as state."""
    warnings: Sequence[str]


def match(table: Table, study: Study) -> Match:
    free = dict(enumerate(table.columns))
    parameters = _parameters(table, study, free)
    if not parameters.keys() & set(study.space.searched_names):
        raise InputError(_no_parameter(table, study))
    warnings: list[str] = []
    scores = _scores(table, study.objectives, free, warnings)
    facts = {
        _FACTS[folded(column.name)]: at
        for at, column in reversed(free.items())
        if column.role == "plain" and folded(column.name) in _FACTS
    }
    if not _is_export(table):
        facts.pop("point", None)
    return Match(parameters, scores, facts, warnings)


def likely_column(table: Table, found: Match, name: str) -> str | None:
    """Return an unused column that may be this parameter under another name."""
    used = {*found.parameters.values(), *found.scores}
    spare = [c for at, c in enumerate(table.columns) if at not in used and c.role != "metric"]
    names = {c.name: c.header for c in spare if c.name and folded(c.name) not in _BOOKKEEPING}
    initials = "".join(word[:1] for word in folded(name).split("_"))
    for other, header in names.items():
        words = folded(other).split("_")
        shortened = (initials, name.rpartition(".")[2])
        if other in shortened or name in ("".join(word[:1] for word in words), words[-1]):
            return header
    return names.get(nearest(name, names, cutoff=0.8) or "")


def _is_export(table: Table) -> bool:
    """An export marks its parameters, so its own `number` or `duration` is none of them."""
    roles = {(column.role, folded(column.name)) for column in table.columns}
    marked = any(role == "parameter" for role, _ in roles)
    return table.kind != "csv" or (marked and ("plain", "number") in roles)


def _parameters(table: Table, study: Study, free: dict[int, Column]) -> dict[str, int]:
    marked = [(at, c.name) for at, c in free.items() if c.role == "parameter"]
    plain = [(at, c.header) for at, c in free.items()]
    found: dict[str, int] = {}
    # Exact names go first, since C and c may both be parameters.
    for spell in (str, folded):
        for candidates in (marked, [] if _is_export(table) else plain):
            places: dict[str, list[int]] = {}
            for at, name in candidates:
                places.setdefault(spell(name), []).append(at)
            for name in (p.name for p in study.space.parameters if p.name not in found):
                if same := [at for at in places.get(spell(name), ()) if at in free]:
                    found[name] = _only(table, same, name)
                    del free[found[name]]
    return {p.name: found[p.name] for p in study.space.parameters if p.name in found}


def _only(table: Table, places: Sequence[int], name: str) -> int:
    rows = (row.cells for row in table.rows if not row.fault)
    if places[1:] and any(cells[at] != cells[places[0]] for cells in rows for at in places[1:]):
        headers = [table.columns[at].header for at in places]
        raise InputError(
            f"{listing(headers, most=8)} could each be {name}. "
            f"{_in_a_csv(table)} only the right one {name}."
        )
    return places[0]


def _in_a_csv(table: Table) -> str:
    return "Call" if table.kind == "csv" else "Export it as CSV, and there call"


def _offered(columns: Iterable[Column]) -> str:
    shown = (c for c in columns if c.role != "plain" or folded(c.name) not in _BOOKKEEPING)
    names = dict.fromkeys((c.name or c.header)[:_LONGEST_NAME] for c in shown)
    return listing(filter(None, names), most=12)


def _no_parameter(table: Table, study: Study) -> str:
    wanted = listing(study.space.searched_names, "or", most=12)
    if table.kind != "csv":
        has = _offered(column for column in table.columns if column.role == "parameter")
        return (
            f"has no parameter called {wanted}. It has {has or 'none'}. If some are the same "
            "under other names, export it as CSV and rename their columns."
        )
    return (
        f"no column is called {wanted}. Its header has {_offered(table.columns) or 'no names'}. "
        "Give it a header with the parameters' names, parted by commas, semicolons or tabs."
    )


def _scores(
    table: Table, objectives: Sequence[Objective], free: dict[int, Column], warnings: list[str]
) -> list[int]:
    own = [at for at, column in free.items() if column.role == "score"]
    nameless = _nameless(table, free)
    found: dict[int, int] = {}
    for index, objective in enumerate(objectives):
        if places := _named(table, objective.metric, free):
            found[index] = _only(table, places, objective.metric)
            del free[found[index]]
    for index, objective in enumerate(objectives):
        if index not in found:
            if places := _nearly_named(table, objective.metric, free):
                rivals = [at for at in nameless if at not in places and not objectives[1:]]
                found[index] = _only(table, [*places, *rivals], objective.metric)
            else:
                found[index] = _by_place(table, objectives, index, nameless, free)
            column = free.pop(found[index])
            if column.name and folded(column.name) not in _SCORE_NAMES:
                warnings.append(f"{column.header} is taken for {objective.metric}. Check that.")
        warnings += _opposed(table.columns[found[index]], objective)
        if len(objectives) == 1 and objective.use != "last":
            found[index] = _as_scored(table, found[index], own)
    return [found[index] for index in range(len(objectives))]


def _tiers(table: Table, free: Mapping[int, Column]) -> list[dict[int, str]]:
    """Return the names that columns may give a score by, the likeliest first."""
    marked = [{at: c.name for at, c in free.items() if c.role == r} for r in ("score", "metric")]
    if not _is_export(table):
        return [{at: column.header for at, column in free.items()}, *marked]
    plain = {at: c.name for at, c in free.items() if c.role == "plain"}
    return [*marked, {at: name for at, name in plain.items() if folded(name) not in _BOOKKEEPING}]


def _named(table: Table, metric: str, free: Mapping[int, Column]) -> list[int]:
    for spell in (str, folded):
        for names in _tiers(table, free):
            if places := [at for at, name in names.items() if spell(name) == spell(metric)]:
                return places
    return []


def _nearly_named(table: Table, metric: str, free: Mapping[int, Column]) -> list[int]:
    for names in _tiers(table, free):
        if places := [at for at, name in names.items() if nearest_metric(metric, [name])]:
            return places
    return []


def _lists_metrics(table: Table) -> bool:
    """hpt names every metric that was reported, so a score that it does not name is another."""
    has_metrics = any(column.role == "metric" for column in table.columns)
    return table.kind == "study" or (_is_hpt_export(table) and has_metrics)


def _nameless(table: Table, free: Mapping[int, Column]) -> list[int]:
    """Return the columns that may be any metric's scores."""
    if _lists_metrics(table):
        return []
    # A storage's own name for its score may differ, since it says in which direction that goes.
    return [
        at
        for at, column in free.items()
        if (column.role == "score" and (table.kind == "storage" or not column.name))
        or (column.role == "plain" and folded(column.name) in _SCORE_NAMES)
    ]


def _is_hpt_export(table: Table) -> bool:
    return {"last_step", "attempts"} <= {folded(column.header) for column in table.columns}


def _as_scored(table: Table, at: int, own: Sequence[int]) -> int:
    """In hpt's CSV, metrics are last values, and `value` is the score of an unnamed one."""
    if not (_is_hpt_export(table) and len(own) == 1):
        return at
    pairs = ((row.cells[at], row.cells[own[0]]) for row in table.rows if not row.fault)
    same = (last == score for last, score in pairs if last not in ("", "0", "0.0", "1", "1.0"))
    return own[0] if any(same) else at


def _by_place(
    table: Table,
    objectives: Sequence[Objective],
    index: int,
    places: Sequence[int],
    free: Mapping[int, Column],
) -> int:
    """Return the column of a score that the source does not call by its metric's name."""
    metric = objectives[index].metric
    if _lists_metrics(table):
        reported = _offered(column for column in table.columns if column.role == "metric")
        raise InputError(
            f"its trials never reported {metric}. They reported {reported or 'nothing'}. If one "
            f"is the same under another name, rename its column in a CSV export to {metric}."
        )
    if len(places) == len(objectives) and places[index] in free:
        return places[index]
    if len(places) > len(objectives):
        headers = listing((table.columns[at].header for at in places), most=8)
        raise InputError(
            f"{headers} could each be {metric}. {_in_a_csv(table)} the right one {metric}."
        )
    others = _offered(column for column in free.values() if column.role != "parameter")
    raise InputError(
        f"no column is called {metric}, so it has no score. "
        + (f"Its other columns are {others}. " if others else "")
        + f"{_in_a_csv(table)} the score's column {metric}."
    )


def _opposed(column: Column, objective: Objective) -> list[str]:
    if column.goal in ("", objective.goal):
        return []
    goals = (
        f"it {column.goal}s {column.header}, but this study {objective.goal}s {objective.metric}"
    )
    if nearest_metric(objective.metric, [column.name]):
        return [f"{goals}. Its best trials count as the worst here. Check objective.goal."]
    raise InputError(
        f"{goals}, so its best trials would count as the worst. Check objective.goal, or export "
        f"it as CSV and give that a column {objective.metric}."
    )
