"""Studies and trials as tables."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import rich.table
from rich.cells import cell_len
from rich.table import Table
from rich.text import Text

from hpt_orchestrator.cli.output import STATE_STYLES, console, say, text
from hpt_orchestrator.client import gpu_use
from hpt_orchestrator.client.views import StudyView, TrialView, shown_state
from hpt_orchestrator.model.space import Constant
from hpt_orchestrator.model.wording import duration, short

Cell = str | Text
Column = tuple[str, Sequence[Cell]]

GAP = 2
_MOST_FOLDERS = 20


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], elastic: int = -1) -> Table:
    """Only the `elastic` column shrinks on a narrow terminal."""
    columns = [rich.table.Column(text(header), no_wrap=True) for header in headers]
    columns[elastic].no_wrap, columns[elastic].overflow = False, "fold"
    made = Table(*columns, box=None, pad_edge=False, header_style="bold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else _one_line(cell) for cell in row))
    return made


def _one_line(cell: str) -> Text:
    return text(cell.replace("\n", "\\n").replace("\t", "\\t"))


def state(name: str) -> Text:
    return text(name, STATE_STYLES.get(name, ""))


def number(value: float | None) -> str:
    return "" if value is None else short(value, 6)


def interval(ends: Sequence[float] | None) -> str:
    """It has enough digits to tell its ends apart."""
    if not ends:
        return ""
    low, high = ends
    digits = next((n for n in range(4, 10) if short(low, n) != short(high, n)), 4)
    return f"{short(low, digits)} to {short(high, digits)}"


def studies(views: Sequence[StudyView]) -> Table:
    whose = [key for key in ("namespace", "owner") if any(getattr(v, key) for v in views)]
    rows: Iterable[list[Cell]] = (
        [
            view.name,
            *(getattr(view, key) for key in whose),
            state(view.state),
            f"{view.ended_trials}/{view.planned_trials}",
            ", ".join(map(str, view.objectives)),
            number(view.best_value) + (" (?)" if view.best_warnings else ""),
        ]
        for view in views
    )
    return table(["study", *whose, "state", "trials", "objective", "best"], rows, elastic=0)


def progress_columns(views: Sequence[TrialView]) -> list[Column]:
    return [
        ("state", [state(shown_state(view)) for view in views]),
        ("step", ["" if view.last_step is None else str(view.last_step) for view in views]),
        ("time", [duration(view.seconds) if view.seconds else "" for view in views]),
    ]


def result_columns(study: StudyView, views: Sequence[TrialView]) -> list[Column]:
    if study.objectives:
        return [
            (one.metric, [number(v.values[at] if v.values[at:] else None) for v in views])
            for at, one in enumerate(study.objectives)
        ]
    names = sorted({name for view in views for name in view.metrics})
    return [(name, [number(view.metrics.get(name)) for view in views]) for name in names]


def parameter_columns(study: StudyView, rows: Sequence[Mapping[str, Any]]) -> list[Column]:
    space = study.definition.space
    # Before a revision, a constant may have had other values, or none.
    constants = {
        one.name
        for one in space.parameters
        if isinstance(one.domain, Constant)
        and all(row.get(one.name) == one.domain.values[0] for row in rows if one.is_active(row))
    }
    constants -= {name for point in space.points for name in point}
    names = dict.fromkeys(name for row in rows for name in row if name not in constants)
    return [(name, [short(row[name]) if name in row else "" for row in rows]) for name in names]


def trials(study: StudyView, views: Sequence[TrialView]) -> Table:
    best = study.best.number if study.best and study.repeats == 1 else None
    fixed: list[Column] = [
        ("trial", [f"{view.number}{'*' if view.number == best else ''}" for view in views]),
        *progress_columns(views),
    ]
    reasons = [v.reason.code if v.reason and v.reason.code != shown_state(v) else "" for v in views]
    if any(reasons):
        fixed.append(("reason", reasons))
    uses = [view.gpu for view in views]
    measured: list[Column] = [
        ("gpu_memory", [gpu_use.memory(use, with_card=False) for use in uses]),
        ("gpu_use", [gpu_use.utilization(use) for use in uses]),
    ]
    if study.repeats > 1:
        fixed.insert(1, ("point", [str(view.point) for view in views]))
    results = result_columns(study, views)
    measured = [column for column in measured if any(column[1])]
    parameters = parameter_columns(study, [view.params for view in views])
    return fitted([*fixed, *results[:1]], [*results[1:], *parameters, *measured])


def fitted(kept: Sequence[Column], rest: Sequence[Column]) -> Table:
    """If there are too many for a column each, the `rest` share one, as name=value."""
    columns = [*kept, *rest]
    if rest and sum(map(width, columns)) - GAP > console().width:
        pairs = [
            " ".join(f"{name}={cells[row]}" for name, cells in rest if cells[row])
            for row in range(len(kept[0][1]))
        ]
        columns = [*kept, ("values", pairs)]
    return table([name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True))


def width(column: Column) -> int:
    """Return how many of a terminal's cells it takes, with the gap beside it."""
    return max(cell_len(str(cell)) for cell in (column[0], *column[1])) + GAP


def print_folders(title: str, study: StudyView, by_trial: Mapping[int, str]) -> None:
    known = [(trial, folder) for trial, folder in by_trial.items() if folder]
    if known:
        say(f"\n{title}", "bold")
    for trial, folder in known[:_MOST_FOLDERS]:
        say(f"  {trial:<4} {folder}")
    if known[_MOST_FOLDERS:]:
        say(f"  `hpt trials {shlex.quote(study.name)} --json` has the others.")
