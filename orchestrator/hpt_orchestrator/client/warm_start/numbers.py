"""Numbers as spreadsheets write them. Other cells decide whether 1,000 is one or a thousand."""

import re
from collections.abc import Iterable, Mapping, Sequence

from hpt_orchestrator.client.warm_start.table import Table, Text, narrow
from hpt_orchestrator.model.errors import InputError

_OTHER = {".": ",", ",": "."}
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_WITH_DECIMAL = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other} '\u2019\xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER.items()
}
_BARE_PERCENTAGE = re.compile(r"[1-9]\d([.,]\d*)?|100")
_LONGEST = 100


def _bare(cell: str) -> str:
    # A spreadsheet keeps a number as text with a leading ', or as ="0.10".
    text = cell[2:-1] if cell.startswith('="') else cell.removeprefix("'")
    text = narrow(text).replace("\u2212", "-").removesuffix("%").rstrip()
    return f"-{text[:-1]}" if text.endswith("-") else text


def _marks(cell: str) -> list[str]:
    """Return the decimal marks with which the cell is a number."""
    text = _bare(cell)
    return [m for m, form in _WITH_DECIMAL.items() if len(text) < _LONGEST and form.fullmatch(text)]


def _shown_marks(cells: Iterable[object]) -> set[str]:
    found = (_marks(cell) for cell in cells if isinstance(cell, Text))
    return {marks[0] for marks in found if len(marks) == 1}


class Numbers:
    """Reads the cells of the columns that are meant to hold numbers."""

    def __init__(self, table: Table, columns: Iterable[int]) -> None:
        self._table = table
        rows = [row.cells for row in table.rows if not row.fault]
        self._cells: Mapping[int, Sequence[object]] = {c: [r[c] for r in rows] for c in columns}
        self._marks = {column: _shown_marks(cells) for column, cells in self._cells.items()}
        self.notes: dict[tuple[int, str], str] = {}
        """For each column, an example of each reading that the user should check."""

    def read(self, cell: str, column: int, row: int, whole: bool = False) -> int | float | None:
        """`whole` says that the column should have no fractions."""
        marks, text = _marks(cell), _bare(cell)
        if not marks:
            return None
        either = _EITHER.fullmatch(text)
        mark = self._decide(cell, either[1], column, row, whole) if either else marks[0]
        plain = re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", ".")
        number = int(plain) if plain.lstrip("+-").isdigit() else float(plain)
        if narrow(cell).endswith("%"):
            if (column, "percent") not in self.notes:
                self._refuse_mixed(cell, column, row)
            number = float(f"{number / 100:.15g}")
            self._note("percent", cell, number, column, row)
        elif either and (either[1], mark) != (".", "."):
            self._note("marks", cell, number, column, row)
        return number

    def _decide(self, cell: str, mark: str, column: int, row: int, whole: bool) -> str:
        shown = self._marks[column] or set().union(*self._marks.values())
        if not shown and mark == "." and self._table.separator != ";":
            shown = {"."}
        text = _bare(cell)
        is_fraction = shown == {mark} and not text.endswith("000")
        if len(shown) == 1 and not (whole and is_fraction):
            return next(iter(shown))
        large, small = text.replace(mark, ""), text.replace(mark, ".")
        raise InputError(
            f"row {row}: {self._table.columns[column].header} is {cell}, which may mean {large} "
            f"or {float(small):g}. Write it as {large} or as {small}0."
        )

    def _refuse_mixed(self, cell: str, column: int, row: int) -> None:
        for other in filter(_BARE_PERCENTAGE.fullmatch, map(str, self._cells[column])):
            raise InputError(
                f"row {row}: {self._table.columns[column].header} is {cell}, but another row has "
                f"{other}, with no %. Write the sign in all of them, or in none."
            )

    def _note(self, kind: str, cell: str, number: float, column: int, row: int) -> None:
        header = self._table.columns[column].header
        said = f"in {header}, numbers such as {cell} (row {row}) are read as {number}."
        self.notes.setdefault((column, kind), said)
