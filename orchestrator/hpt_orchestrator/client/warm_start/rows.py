"""Turns a table's rows into priors, and keeps account of those that it leaves out."""

import functools
import statistics
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hpt_orchestrator.client.warm_start import values
from hpt_orchestrator.client.warm_start.columns import Match
from hpt_orchestrator.client.warm_start.numbers import Numbers
from hpt_orchestrator.client.warm_start.table import ABSENT, Row, Table, folded
from hpt_orchestrator.model.priors import Prior, share_trained
from hpt_orchestrator.model.space import Params, Range, Space, identity

_FINISHED = {"", "succeeded", "complete", "completed", "finished", "done", "success", "ok"}
_CUT_SHORT = {"pruned", "paused"}
_SUMMARIES = {"total", "totals", "sum", "subtotal", "grand_total", "average", "mean", "median"}
_LONGEST_CELL = 30


class _LeftOutError(Exception):
    """Takes why, in words that like rows share, and whether that is a fault of the file."""


@dataclass
class Reading:
    """Each list holds row numbers."""

    priors: list[Prior] = field(default_factory=list)
    used: list[int] = field(default_factory=list)
    pruned: list[int] = field(default_factory=list)
    left_out: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By reason."""
    unreadable: set[str] = field(default_factory=set)
    """The reasons that are faults of the file, and not just how a trial went."""
    outside: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    lacking: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """These two are by parameter."""
    notes: list[str] = field(default_factory=list)


def read_rows(table: Table, found: Match, space: Space, source: int) -> Reading:
    reader, reading = _Reader(table, found, space, source), Reading()
    points: dict[Hashable, list[tuple[int, Prior]]] = defaultdict(list)
    for row in table.rows:
        try:
            prior = reader.prior(row)
        except _LeftOutError as error:
            reason, is_fault = error.args
            reading.left_out[reason].append(row.number)
            reading.unreadable |= {reason} if is_fault else set()
        else:
            point = reader.fact(row, "point")
            points[(point, identity(prior.params)) if point else row.number].append(
                (row.number, prior)
            )
    for repeats in points.values():
        furthest = max(prior.trained for _, prior in repeats)
        numbers = [number for number, prior in repeats if prior.trained == furthest]
        for number in (number for number, prior in repeats if prior.trained < furthest):
            reading.left_out["pruned before another repeat of its point"].append(number)
        prior = _mean([prior for _, prior in repeats if prior.trained == furthest])
        reading.priors.append(prior)
        reading.used += numbers
        reading.pruned += numbers if prior.trained < 1 else []
        for name in space.strays(prior.params):
            reading.outside[name] += numbers
        for name in space.lacks(prior.params):
            reading.lacking[name] += numbers
    reading.notes = list(reader.numbers.notes.values())
    return reading


def _mean(repeats: Sequence[Prior]) -> Prior:
    scores = zip(*(prior.values for prior in repeats), strict=True)
    first = repeats[0]
    return Prior(first.params, tuple(map(statistics.fmean, scores)), first.source, first.trained)


class _Reader:
    def __init__(self, table: Table, found: Match, space: Space, source: int) -> None:
        self._table, self._found, self._space, self._source = table, found, space, source
        self.numbers = Numbers(table, [*found.parameters.values(), *found.scores])
        finished = (r for r in table.rows if not r.fault and self.fact(r, "state") in _FINISHED)
        self._last_step = max((self._step(row, "last_step") or 0 for row in finished), default=0)

    def fact(self, row: Row, name: str) -> str:
        cell = row.cells[self._found.facts[name]] if name in self._found.facts else ABSENT
        return "" if values.is_blank(cell) else folded(str(cell))

    def _step(self, row: Row, name: str) -> int | None:
        digits = self.fact(row, name).removesuffix("_0").replace("_", "")
        return int(digits) if digits.isdecimal() and len(digits) < 19 else None

    def prior(self, row: Row) -> Prior:
        if row.fault:
            raise _LeftOutError(row.fault, True)
        if self._is_summary(row):
            raise _LeftOutError("a summary of other rows", False)
        if self.fact(row, "excluded") in (*values.TRUE, "1", "1_0", "x"):
            raise _LeftOutError("excluded", False)
        state, trained = self.fact(row, "state"), 1.0
        if state in _CUT_SHORT:
            last = self._step(row, "max_step") or self._last_step
            trained = share_trained(self._step(row, "last_step"), last)
        elif state not in _FINISHED:
            header = self._table.columns[self._found.facts["state"]].header
            raise _LeftOutError(f"{header} is {state[:_LONGEST_CELL]}", False)
        scores = tuple(self._score(row, column) for column in self._found.scores)
        return Prior(self._params(row), scores, self._source, trained)

    def _is_summary(self, row: Row) -> bool:
        at = next((at for at, cell in enumerate(row.cells) if cell != ""), 0)
        is_label = self._table.kind == "csv" and at not in self._found.parameters.values()
        return is_label and folded(row.cells[at]) in _SUMMARIES

    def _number_reader(self, row: Row, column: int, whole: bool = False) -> values.ReadNumber:
        return functools.partial(self.numbers.read, column=column, row=row.number, whole=whole)

    def _not_a_number(self, row: Row, column: int) -> _LeftOutError:
        return _LeftOutError(f"{self._table.columns[column].header} is not a number", True)

    def _score(self, row: Row, column: int) -> float:
        cell = row.cells[column]
        if values.is_blank(cell) or folded(str(cell)) in ("inf", "infinity"):
            raise _LeftOutError("no finite score", False)
        score = values.as_number(cell, self._number_reader(row, column))
        if score is None:
            raise self._not_a_number(row, column)
        return float(score)

    def _params(self, row: Row) -> Params:
        params: dict[str, Any] = {}
        teaches = False
        for parameter in self._space.parameters:
            if not parameter.is_active(params):
                continue  # Other tools record a value for it all the same.
            domain, column = parameter.domain, self._found.parameters.get(parameter.name)
            if column is None:
                value = ABSENT
            elif isinstance(domain, Range):
                value = self._in_range(row, column, domain)
                teaches |= parameter.searched and value is not ABSENT
            else:
                whole = all(type(choice) is int for choice in domain.values)
                read = self._number_reader(row, column, whole)
                value = values.among(domain, row.cells[column], read)
                ordered = all(map(values.is_number, (value, *domain.values)))
                teaches |= parameter.searched and (ordered or value in domain.values)
            if value is ABSENT and not parameter.searched:
                value = domain.value_at(0)
            if value is not ABSENT:
                params[parameter.name] = value
        if not teaches:
            raise _LeftOutError("no value that a searched parameter can take", True)
        return params

    def _in_range(self, row: Row, column: int, domain: Range) -> Any:
        if values.is_blank(row.cells[column]):
            return ABSENT
        read = self._number_reader(row, column, domain.type == "int")
        number = values.as_number(row.cells[column], read)
        if number is None:
            raise self._not_a_number(row, column)
        return values.in_range(domain, number)
