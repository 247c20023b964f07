"""Makes what a script or a user wrote safe to show."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[@-_])")
_COLOUR = re.compile(r"(\x1b\[[0-9;]*m)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """Spell out control characters, other than tab and newline, so that none takes effect."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def safe_log(log: str, colours: bool) -> str:
    """Keep a log's text, progress bars and perhaps colours, but nothing to command a terminal."""
    pieces = _COLOUR.split(log) if colours else [log]
    pieces[::2] = [
        "\r".join(map(visible, _ESCAPES.sub("", piece).split("\r"))) for piece in pieces[::2]
    ]
    return "".join(pieces)


def plain_lines(log: str) -> list[str]:
    """Return a log's lines as a terminal would leave them: no colours, no overwritten bars."""
    lines = _ESCAPES.sub("", log).split("\n")
    return [visible(line.rstrip("\r").rpartition("\r")[2]) for line in lines]
