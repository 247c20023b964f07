"""Reads the line that any program may print to report. See docs/trial-protocol.md."""

import re
from collections.abc import Iterator

from hpt._records import MARK
from hpt_orchestrator.collectors.found import Found, as_step, is_name, one_each
from hpt_orchestrator.collectors.json_lines import numbers_in, object_in
from hpt_orchestrator.collectors.lines import plain
from hpt_orchestrator.collectors.numbers import number_in
from hpt_orchestrator.model.patterns import STEP

_PRINTED = re.compile(re.escape(MARK) + rb"(?!\[)([^\r\n]+)")
_SHELL_TRACE = re.compile(rb"\++ ")


def printed_in(lines: bytes) -> Iterator[bytes]:
    """Yield what follows each report marker, except in SDK records and the echo of `set -x`."""
    if _PRINTED.search(lines):
        for line in lines.split(b"\n"):
            if not _SHELL_TRACE.match(line):
                yield from (plain(body).strip() for body in _PRINTED.findall(line))


def parse_printed(body: bytes) -> list[Found]:
    """Return the line's reports, or none if any part of it is wrong."""
    if body.startswith(b"{"):
        fields = list(numbers_in(object_in(body)))
    else:
        fields = []
        for word in body.split():
            name, _, text = word.rpartition(b"=")
            if (value := number_in(text)) is None:
                return []
            fields.append(Found(name.decode(errors="replace"), None, value))
    steps = [as_step(field.value) for field in fields if field.name == STEP]
    if None in steps or not all(is_name(field.name) for field in fields):
        return []
    step = steps[0] if steps else None
    return one_each(field._replace(step=step) for field in fields if field.name != STEP)
