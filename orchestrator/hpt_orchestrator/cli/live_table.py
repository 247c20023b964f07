"""The table of a running study: a line for each trial, with as many columns as fit."""

from collections.abc import Mapping, Sequence

from rich.cells import cell_len, set_cell_size
from rich.console import RenderableType

from hpt_orchestrator.cli import output, sparklines, tables
from hpt_orchestrator.cli.sparklines import Sketch
from hpt_orchestrator.client.views import StudyView, TrialView
from hpt_orchestrator.model.terminal import visible
from hpt_orchestrator.model.wording import count

_CURVE_WIDTH = 10
_LONGEST_CELL = 16
_WIDE = 120


def render(
    study: StudyView, trials: Sequence[TrialView], sketches: Mapping[int, Sketch]
) -> list[RenderableType]:
    best = study.best.point if study.best else None
    columns: list[tables.Column] = [
        (
            "trial",
            [f"{t.number}{'*' if t.point == best and not t.excluded else ''}" for t in trials],
        ),
        *tables.progress_columns(trials),
    ]
    results = tables.result_columns(study, trials)
    columns += map(_clipped, results[:1])
    curves = [_curve(study, trial, trials, sketches) for trial in trials]
    if any(curves):
        columns.append(("curve" if study.objective else "reason", curves))

    rest = [*results[1:], *tables.parameter_columns(study, [trial.params for trial in trials])]
    room = output.console().width + tables.GAP - sum(map(tables.width, columns))
    left_out = 0
    for column in map(_clipped, rest):
        # Once one column is dropped, so are all later ones, so that they do not swap as cells grow.
        if left_out or tables.width(column) > room:
            left_out += 1
        else:
            columns.append(column)
            room -= tables.width(column)
    table = tables.table(
        [name for name, _ in columns], zip(*(cells for _, cells in columns), strict=True)
    )
    table.columns[-1].no_wrap, table.columns[-1].overflow = True, "crop"
    note = f"No room for {count(left_out, 'more column')}; `hpt trials` shows all."
    return [table, output.text(note, "dim")] if left_out else [table]


def _curve(
    study: StudyView, trial: TrialView, trials: Sequence[TrialView], sketches: Mapping[int, Sketch]
) -> str:
    """Return the trial's curve or, if it failed or is waiting, its reason, which matters more."""
    if trial.reason is not None and trial.state in ("failed", "pending"):
        return trial.reason.code
    if trial.number not in sketches or trial.last_step is None:
        return ""
    # One scale of steps for all, so that a trial that is young or was pruned looks short.
    span = max(study.max_step or 0, *(other.last_step or 0 for other in trials))
    points = sketches[trial.number].points
    if len(points) < 2:
        return ""
    console = output.console()
    width = _CURVE_WIDTH * (2 if console.width >= _WIDE else 1)
    levels = sparklines.ASCII if console.options.ascii_only else sparklines.BLOCKS
    return sparklines.draw(points, span, width, levels)


def _clipped(column: tables.Column) -> tables.Column:
    def clip(cell: tables.Cell) -> str:
        plain = visible(str(cell)).replace("\n", "\\n").replace("\t", "\\t")
        fits = cell_len(plain) <= _LONGEST_CELL or output.console().width >= _WIDE
        return plain if fits else set_cell_size(plain, _LONGEST_CELL - 2) + ".."

    return clip(column[0]), [clip(cell) for cell in column[1]]
