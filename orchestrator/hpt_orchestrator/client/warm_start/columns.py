"""Decides which of a table's columns give the study's parameters, and which its scores."""

from collections.abc import Collection, Iterable, Mapping, Sequence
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
    found: dict[int, int] = {}
    for loosely in (False, True):
        for index, objective in enumerate(objectives):
            if index not in found and (places := _named(objective.metric, free, loosely)):
                found[index] = _only(table, places, objective.metric)
                del free[found[index]]
    for index, objective in enumerate(objectives):
        if index not in found:
            found[index] = _unnamed(table, objectives, index, own, free)
            del free[found[index]]
        elif len(objectives) == 1 and objective.use != "last":
            found[index] = _as_scored(table, found[index], own)
        warnings += _doubts(table.columns[found[index]], objective)
    return [found[index] for index in range(len(objectives))]


def _named(metric: str, free: Mapping[int, Column], loosely: bool) -> list[int]:
    def fits(name: str, exactly: bool) -> bool:
        if loosely:
            return nearest_metric(metric, [name]) is not None
        return name == metric if exactly else folded(name) == folded(metric)

    for exactly in (True, False):
        for roles in (("score",), ("metric", "plain")):
            places = [
                at
                for at, column in free.items()
                if (column.role in roles and fits(column.name, exactly))
                or ("plain" in roles and not loosely and fits(column.header, exactly))
            ]
            if places:
                return places
    return []


def _is_hpt_export(table: Table) -> bool:
    return {"last_step", "attempts"} <= {folded(column.header) for column in table.columns}


def _as_scored(table: Table, at: int, own: Sequence[int]) -> int:
    """In hpt's CSV, metrics are last values, and `value` is the score of an unnamed one."""
    if not (_is_hpt_export(table) and len(own) == 1):
        return at
    pairs = ((row.cells[at], row.cells[own[0]]) for row in table.rows if not row.fault)
    same = (last == score for last, score in pairs if last not in ("", "0", "0.0", "1", "1.0"))
    return own[0] if any(same) else at


def _unnamed(
    table: Table,
    objectives: Sequence[Objective],
    index: int,
    own: Collection[int],
    free: Mapping[int, Column],
) -> int:
    """Return the column of a score that the source does not call by its metric's name."""
    metric = objectives[index].metric
    # hpt names every metric that was reported, so this one was not.
    lists_metrics = _is_hpt_export(table) and any(c.role == "metric" for c in table.columns)
    if table.kind == "study" or lists_metrics:
        reported = _offered(column for column in table.columns if column.role == "metric")
        raise InputError(
            f"its trials never reported {metric}. They reported {reported or 'nothing'}. If one "
            f"is the same under another name: {_in_a_csv(table).lower()} its column {metric}."
        )
    # A storage at least says in which direction its scores go.
    places = [at for at in own if table.kind == "storage" or not table.columns[at].name]
    places += [at for at, c in free.items() if c.role == "plain" and folded(c.name) in _SCORE_NAMES]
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


def _doubts(column: Column, objective: Objective) -> list[str]:
    is_same = nearest_metric(objective.metric, [column.name]) is not None
    if column.goal in ("", objective.goal):
        renamed = column.role == "score" and column.name and not is_same
        return [f"its {column.name} is taken for {objective.metric}. Check that."] * bool(renamed)
    goals = (
        f"it {column.goal}s {column.header}, but this study {objective.goal}s {objective.metric}"
    )
    if is_same:
        return [f"{goals}. Its best trials count as the worst here. Check objective.goal."]
    raise InputError(
        f"{goals}, so its best trials would count as the worst. Check objective.goal, or export "
        f"it as CSV and give that a column {objective.metric}."
    )
