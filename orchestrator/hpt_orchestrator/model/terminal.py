"""Makes what a script or a user wrote safe to show."""

import copy
import re

_AFTER_ESCAPE = r"\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[()][0-~]|[78@-_]"
_ESCAPES = re.compile(rf"\x1b(?:{_AFTER_ESCAPE})")
_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Keras backs over its whole bar before each carriage return. A log's piece may end in between.
_IDLE_BACKSPACES = re.compile(r"(?<!\x08)\x08+(?=\r|\Z)")
_MOVE = r"\[[0-9]*[A-GJK]"
_IDLE_ESCAPES = re.compile(rf"\x1b(?!{_MOVE})(?:{_AFTER_ESCAPE})")
_MOVES = re.compile(rf"(\n|\x08+|\x1b{_MOVE})")
TQDM_BAR = re.compile(r"\d%\||\dit \[\d")

_HEIGHT = 100
"""How many of the last rows the cursor can reach."""
_WIDTH = 500
"""How far right an escape can move the cursor."""
_LONGEST_ROW = 4000
_KEPT_CHARACTERS = 1 << 16


def visible(text: str) -> str:
    """Spell out control characters, other than tab and newline, so that none takes effect."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def safe_log(log: str, colours: bool) -> str:
    """Keep a log's text, progress bars and perhaps colours, but nothing to command a terminal."""
    log = _IDLE_BACKSPACES.sub("", log)
    pieces = _COLOUR.split(log) if colours else [log]
    pieces[::2] = [
        "\r".join(map(visible, _ESCAPES.sub("", piece).split("\r"))) for piece in pieces[::2]
    ]
    return "".join(pieces)


def plain_lines(log: str) -> list[str]:
    """Return the last lines that are not blank, each as last written. None can erase another."""
    rows = _ESCAPES.sub("", _IDLE_BACKSPACES.sub("", log)).split("\n")
    lines = [line for row in rows if (line := row.rstrip("\r").rpartition("\r")[2].rstrip())]
    # Nested bars write a line at each redraw. The last of them is enough.
    is_bar = [line[-1] == "]" and bool(TQDM_BAR.search(line)) for line in lines]
    kept = [line for at, line in enumerate(lines) if is_bar[at : at + 2] != [True, True]]
    return [visible(line[-_KEPT_CHARACTERS:]) for line in _last_lines(kept)]


class Screen:
    """As much of a terminal as progress bars use: relative moves and erasing, with no wrapping.

    Other escapes are dropped, so a script that clears its screen loses no line. A full emulator
    such as pyte works a character at a time, which is too slow for megabytes of redraws.
    """

    def __init__(self) -> None:
        # Blank rows stand for those above, since a log may be read from its middle.
        self._rows = [""] * _HEIGHT
        self._row = _HEIGHT - 1
        self._column = 0

    def copy(self) -> "Screen":
        other = copy.copy(self)
        other._rows = self._rows.copy()
        return other

    def feed(self, text: str) -> int:
        """Take text that does not end within an escape. Return how many steps of work it was."""
        text, dropped = _IDLE_ESCAPES.subn("", text)
        pieces = _MOVES.split(text)
        self._write(pieces[0])
        for move, written in zip(pieces[1::2], pieces[2::2], strict=True):
            if move == "\n":
                self._row, self._column = self._row + 1, 0
                if self._row == len(self._rows):
                    self._rows.append("")
            elif move[0] == "\b":
                self._column = max(self._column - len(move), 0)
            else:
                self._obey(move[-1], int(move[2:-1][:9] or 0))
            if written:
                self._write(written)
        if len(self._rows) > _HEIGHT:
            rows = _last_lines(self._rows[:-_HEIGHT]) + self._rows[-_HEIGHT:]
            self._row += len(rows) - len(self._rows)
            self._rows = rows
        return len(pieces) // 2 + (text.count("\r") + dropped) // 8

    @property
    def is_full(self) -> bool:
        """Whether it has all the lines that it keeps, so that earlier text would add none."""
        return sum(len(line) + 1 for line in _last_lines(self._rows)) >= _KEPT_CHARACTERS

    def lines(self) -> list[str]:
        return [visible(line).rstrip() for line in _last_lines(self._rows)]

    def _write(self, text: str) -> None:
        row, column = self._rows[self._row], self._column
        first, *redraws = text.split("\r")
        if first:
            row = row[:column].ljust(column) + first + row[column + len(first) :]
        column = len(redraws[-1]) if redraws else column + len(first)
        shown = ""
        for redraw in reversed(redraws):  # An earlier one shows only where it is longer.
            if len(redraw) > len(shown):
                shown += redraw[len(shown) :]
        row = shown + row[len(shown) :]
        if len(row) > _LONGEST_ROW:
            row = f"{row[: _LONGEST_ROW // 2 - 5]} ... {row[-_LONGEST_ROW // 2 :]}"
        self._rows[self._row], self._column = row, min(column, _LONGEST_ROW)

    def _obey(self, command: str, number: int) -> None:
        rows, column, far = self._rows, self._column, number or 1
        match command, number:
            case "A" | "F", _:
                self._row = max(self._row - far, len(rows) - _HEIGHT)
            case "B" | "E", _:
                self._row = min(self._row + far, len(rows) - 1)
            case "C", _:
                self._column = max(min(column + far, _WIDTH), column)
            case "D", _:
                self._column = max(column - far, 0)
            case "G", _:
                self._column = min(far - 1, _WIDTH)
            case "K", 0:
                rows[self._row] = rows[self._row][:column]
            case "K", 1:
                rows[self._row] = " " * (column + 1) + rows[self._row][column + 1 :]
            case "K", 2:
                rows[self._row] = ""
            case "J", 0:
                below = len(rows) - self._row - 1
                rows[self._row :] = [rows[self._row][:column]] + [""] * below
        if command in "EF":
            self._column = 0


def _last_lines(rows: list[str]) -> list[str]:
    kept, size = [], 0
    for row in filter(str.strip, reversed(rows)):
        kept.append(row)
        if (size := size + len(row) + 1) >= _KEPT_CHARACTERS:
            break
    return kept[::-1]
