"""A CSV file as a table: its separator, its header among any titles, and what its columns are."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Sequence

from hpt_orchestrator.client.warm_start.table import Column, Row, Table, Text, folded
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.priors import MOST_PRIORS

MOST_COLUMNS = 10_000

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_SPREADSHEET_ROWS = 1 << 20
"""A spreadsheet may save this many, most of them empty."""
_LONGEST_LINE = 1 << 20
_END = "\ufffe"  # Not a character, so no file has it.
_OPTUNA_GROUPS = ("params", "user_attrs", "system_attrs", "value", "values")
# As hpt, Optuna's data frame and its dashboard write them, in that order.
_PARAMETER = re.compile(r"(?:params\.|params_|param |config[./])(.+)", re.IGNORECASE)
_METRIC = re.compile(r"(?:metrics\.|user_attrs_|userattribute |summary\.)(.+)", re.IGNORECASE)
_SCORE = re.compile(r"value|(?:values_|objective )\d+|(?:values\.|values?_)(.+)", re.IGNORECASE)


def read_csv(text: str, names: Collection[str], notes: Sequence[str] = ()) -> Table:
    """`names` are the study's parameters and metrics. The line with most of them is the header."""
    if not text.strip():
        raise InputError("is empty.")
    if "\0" in text:
        raise InputError("is not a text file. Save it as CSV.")
    wanted = {folded(name) for name in names}
    separator, start = _find_header(text, wanted)
    records = enumerate(_records(text, separator), 1)
    *titles, names_row = (cells for _, cells in itertools.islice(records, start + 1))
    header = _joined(titles[-1], names_row) if titles and "params" in titles[-1] else names_row
    if len(header) > MOST_COLUMNS:
        raise InputError(f"has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
    found = []
    for number, cells in records:
        # Files that were joined repeat their header.
        if any(cells) and cells != names_row:
            found.append((number, cells))
        if len(found) > MOST_PRIORS or number > _SPREADSHEET_ROWS:
            raise InputError(
                f"has over {MOST_PRIORS:,} rows, the limit for a warm start. "
                "Keep the latest, or a random sample."
            )
    padded = all(len(cells) > len(header) and not any(cells[len(header) :]) for _, cells in found)
    rows = [_row(number, cells, len(header), padded, separator) for number, cells in found]
    return Table("csv", _columns(header), rows, separator, notes)


def _lines(text: str) -> Iterator[str]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if len(line) > _LONGEST_LINE:
            raise InputError(f"line {number} has over {_LONGEST_LINE:,} characters, the limit.")
        yield line
    yield _END  # An open quote takes it into its cell.


def _records(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise InputError(f'row {number} opens a quote (") that is never closed. Close it.')
            yield [cell.strip().strip("\ufeff\u200b") for cell in cells]
    except csv.Error:
        raise InputError(
            f"has a cell of over {csv.field_size_limit():,} characters by line {reader.line_num}. "
            'Remove that column, or close a quote (") that is left open.'
        ) from None


def _find_header(text: str, wanted: Collection[str]) -> tuple[str, int]:
    def likeness(cells: Sequence[str]) -> tuple[int, int]:
        names = {folded(name) for cell in cells for name in (cell, _column(cell).name) if name}
        return sum(name in wanted for name in names), sum(map(bool, cells))

    best, found = (-1, -1), (",", 0)
    faults: list[InputError] = []
    for separator in _SEPARATORS:
        try:
            first = itertools.islice(_records(text, separator), _HEADER_WITHIN)
            for index, cells in enumerate(first):
                if (score := likeness(cells[:MOST_COLUMNS])) > best:
                    best, found = score, (separator, index)
        except InputError as fault:
            faults.append(fault)  # The separator may just be the wrong one.
    if faults and best[0] < 1:
        raise faults[0]
    return found


def _joined(above: Sequence[str], below: Sequence[str]) -> list[str]:
    """Optuna's `multi_index=True` puts state and value in one row, and parameters in the next."""
    pairs = itertools.zip_longest(above, below, fillvalue="")
    return [
        f"{top}_{name}" if name and top in _OPTUNA_GROUPS else name or top for top, name in pairs
    ]


def _column(header: str) -> Column:
    if found := _PARAMETER.fullmatch(header):
        return Column(header, "parameter", found[1])
    if found := _METRIC.fullmatch(header):
        return Column(header, "metric", found[1])
    if found := _SCORE.fullmatch(header):
        return Column(header, "score", found[1] or "")
    return Column(header, "plain", header.removeprefix("#").strip())


def _columns(header: Sequence[str]) -> list[Column]:
    columns = [_column(cell) for cell in header]
    if not any(column.role == "parameter" for column in columns):
        # Outside Optuna's export, value_loss is a metric of its own.
        return [
            Column(c.header, "plain", c.header) if c.role == "score" and c.name else c
            for c in columns
        ]
    # With several objectives, hpt's `value` repeats the first.
    if any(column.header.lower().startswith("values.") for column in columns):
        return [Column(c.header, "plain", "") if not c.name else c for c in columns]
    return columns


def _row(number: int, cells: Sequence[str], width: int, padded: bool, separator: str) -> Row:
    if len(cells) > width and not padded:
        hint = ", as with a decimal comma or a list that is not in quotes" * (separator == ",")
        return Row(number, (), f"more cells than the header{hint}")
    return Row(number, [*map(Text, cells[:width]), *[Text()] * (width - len(cells))])
