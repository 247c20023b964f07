"""Tells the user how a source was read."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from hpt_orchestrator.client.warm_start.columns import Match, likely_column
from hpt_orchestrator.client.warm_start.rows import Reading
from hpt_orchestrator.client.warm_start.table import Table
from hpt_orchestrator.model.study import Study
from hpt_orchestrator.model.wording import count, listing, spans

_MOST_GROUPS = 8


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    """Return them as in "rows 2-5 and 9"."""
    pieces = spans(sorted(numbers), "-")
    if len(pieces) > 6:
        return f"{count(len(numbers), noun)}: {', '.join(pieces[:5])}, ..."
    return f"{noun}{'s' if numbers[1:] else ''} {listing(pieces)}"


def _grouped(table: Table, groups: Mapping[str, Sequence[int]], keys: Iterable[str]) -> str:
    said = [f"{key} ({_numbered(table.noun, groups[key])})" for key in keys]
    if len(said) > _MOST_GROUPS:
        said[_MOST_GROUPS:] = [f"and {len(said) - _MOST_GROUPS} more"]
    return "; ".join(said)


def nothing_usable(table: Table, reading: Reading) -> str:
    return (
        f"has no usable {table.noun}: {_grouped(table, reading.left_out, reading.left_out)}. "
        f"A {table.noun} needs to have finished, with a score and a parameter's value. "
        "Mend that, or remove this source."
    )


def note(table: Table, found: Match, reading: Reading, study: Study) -> str:
    def matched(name: str, column: int) -> str:
        header = table.columns[column].header
        return name if header == name else f"{name} from {header}"

    used = f"{len(reading.used):,} of {count(len(table.rows), table.noun)}"
    if len(reading.priors) < len(reading.used):
        used += f", as the means of {count(len(reading.priors), 'point')}"
    scores = [
        f"{matched(objective.metric, column)}, to {objective.goal}"
        for objective, column in zip(study.objectives, found.scores, strict=True)
    ]
    lines = [
        f"{used}.",
        f"Parameters: {listing(itertools.starmap(matched, found.parameters.items()), most=50)}.",
        f"Score: {'; '.join(scores)}.",
    ]
    if reading.pruned:
        lines.append(f"Kept as partly trained: pruned ({_numbered(table.noun, reading.pruned)}).")
    lacking = [name for name in reading.lacking if name in found.parameters]
    groups = [
        ("Kept, though outside the space in", reading.outside, list(reading.outside)),
        ("Kept, though with no value for", reading.lacking, lacking),
        (
            "Left out:",
            reading.left_out,
            [r for r in reading.left_out if r not in reading.unreadable],
        ),
    ]
    lines += [f"{title} {_grouped(table, rows, keys)}." for title, rows, keys in groups if keys]
    return "\n  ".join([*lines, *(said[0].upper() + said[1:] for said in reading.notes)])


def warnings(table: Table, found: Match, reading: Reading, study: Study) -> list[str]:
    said = list(found.warnings)
    if missing := [name for name in study.space.searched_names if name not in found.parameters]:
        what = "no column gives" if table.kind == "csv" else "no trial has"
        likely = ((likely_column(table, found, name), name) for name in missing[:_MOST_GROUPS])
        where = "" if table.kind == "csv" else " in a CSV export"
        said.append(
            f"{what} {listing(missing, 'or')}, so its {table.noun}s teach only the others."
            + "".join(f" If {old} is {new}, rename it{where}." for old, new in likely if old)
        )
    if faults := [reason for reason in reading.left_out if reason in reading.unreadable]:
        said.append(f"left out: {_grouped(table, reading.left_out, faults)}.")
    return said
