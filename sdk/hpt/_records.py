"""The lines that a trial writes to its spool, or marks in its log. See docs/trial-protocol.md.

A line is a JSON array, so one that was cut short does not parse. Each write to the spool
begins with a newline, so a cut line cannot spoil the next one.
"""

from __future__ import annotations

import functools
import json
import math
from typing import Iterator, NamedTuple, Sequence, Union

from hpt._arguments import as_name, as_step

MARK = b"#hpt1 "
AFTER_TRAINING = "final/"
"""Starts the name under which an evaluation after training is kept out of a metric's curve."""

READS_PARAMS = "params"
"""The script called hpt.params() with these names; with none, it takes them all."""
READS_TRIAL = "trial"
"""The script called hpt.trial(), so it may use its checkpoint folder."""
PLANNED_STEPS = "planned_steps"
"""All of training is this many steps, where that depends on the batch size."""
COOPERATES = "cooperates"
"""The script will leave by itself when it is pruned."""
SPOOL_FULL = "spool_full"
"""The spool is at its limit, so only the objective is still reported."""
OTHER_RANK = "other_rank"
"""A rank other than 0 reported these names, and they were not kept."""
HYDRA_DIR = "hydra_dir"
"""Hydra's output folder, as `in_pieces` gives it."""
RETURNED = "returned"
"""A tuned function returned another value for these objectives than it last reported."""
_PIECE = 200


class ReportRecord(NamedTuple):
    writer: str
    sequence: int
    time: float
    name: str
    step: int | None
    value: float


class NoteRecord(NamedTuple):
    kind: str
    names: Sequence[str] = ()


Record = Union[ReportRecord, NoteRecord]

_quoted = functools.lru_cache(maxsize=1024)(json.dumps)


def report_line(
    writer: str, sequence: int, time: float, name: str, step: int | None, value: float
) -> bytes:
    # Formatted by hand: json.dumps would double the cost of a report.
    number = repr(value) if math.isfinite(value) else f'"{value}"'
    at = "null" if step is None else step
    return (
        f'\n#hpt1 ["r","{writer}",{sequence},{time:.3f},{_quoted(name)},{at},{number}]\n'.encode()
    )


def note_line(kind: str, names: Sequence[str]) -> bytes:
    return b"\n" + MARK + json.dumps(["n", kind, list(names)]).encode() + b"\n"


def in_pieces(text: str) -> list[str]:
    """Return a long text as a note's names, which are short and are kept as a set."""
    return [f"{at}:{text[at : at + _PIECE]}" for at in range(0, len(text), _PIECE)]


def from_pieces(names: Sequence[str]) -> str:
    """Return the first text that was noted."""
    text = ""
    for name in names:
        at, _, piece = name.partition(":")
        if at != str(len(text)):
            break
        text += piece
    return text


def checked_report(record: ReportRecord) -> ReportRecord:
    """Return the record if it can be stored; raise ValueError or TypeError if not."""
    writer, sequence, time, name, step, _ = record
    if not (writer.isalnum() and len(writer) <= 32):
        raise ValueError("writer must be 1 to 32 letters and digits.")
    if not 1 <= sequence < 2**62:
        raise ValueError("sequence must count from 1.")
    if not 0 <= time < 1e11:
        raise ValueError("time must be in seconds since 1970.")
    as_name(name)
    as_step(step)
    return record


def checked_note(record: NoteRecord) -> NoteRecord:
    return NoteRecord(as_name(record.kind), tuple(as_name(name) for name in record.names))


def parse(data: bytes) -> Iterator[Record]:
    """Yield the records in these lines. Other text, and kinds from later versions, are passed."""
    for line in data.split(b"\n"):
        # A launcher's prefix or an unfinished progress bar may stand before the mark.
        _, mark, body = line.partition(MARK)
        record = _parse_body(body) if mark else None
        if record is not None:
            yield record


def _parse_body(body: bytes) -> Record | None:
    try:
        kind, *fields = json.loads(body)
        if kind == "r":
            writer, sequence, time, name, step, value = fields[:6]
            return checked_report(
                ReportRecord(
                    str(writer), int(sequence), float(time), name, as_step(step), float(value)
                )
            )
        if kind == "n":
            return checked_note(NoteRecord(fields[0], fields[1]))
    except (ValueError, TypeError, IndexError, OverflowError, RecursionError):
        # A damaged report shows as a gap in its writer's sequence numbers.
        return None
    return None
