"""Puts a value into a shell command so that it stays data, whatever quotes surround it.

The command so far is scanned as sh would read it, to learn the quoting in force at its end. The
value is then escaped for that quoting, and again for each `sh -c` that it is nested in.
"""

import itertools
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from hpt_orchestrator.model.errors import InputError

_SHELL = re.compile(r"(.*/)?(ba|da|z|k|a)?sh")
_RUNS_STRING = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*")
_HEREDOC = re.compile(r"<<-?[ \t]*\\?(['\"]?)([^\s'\";|&<>()]*)\1")
_ADVICE = "Pass the value through env, and use the variable there."
_OPAQUE = (("$((", "))", "$((...))"), ("${", "}", "${...}"), ("`", "`", "backticks"))


def runs_script(words: Sequence[str]) -> bool:
    """Return whether the word after these is the script of a shell, as after `bash -c`."""
    shells = [index for index, word in enumerate(words) if _SHELL.fullmatch(word)]
    if not shells or not _RUNS_STRING.fullmatch(words[-1]):
        return False
    # Once the shell has its script, a later -c is the option of a program that the script runs.
    return not any(
        _RUNS_STRING.fullmatch(flag) and not after.startswith("-")
        for flag, after in itertools.pairwise(words[shells[-1] + 1 :])
    )


def insert(before: str, values: Sequence[str], spread: bool = False) -> str:
    """Return the text to follow `before` so that each value arrives as it is, as one argument."""
    quotes = _quotes_at_end(before)
    if quotes == ["#"]:
        return ""
    if spread and quotes[0]:
        raise InputError("is several arguments, so it cannot be inside quotes. Remove the quotes.")
    text = " ".join(word(value, quotes[0]) for value in values)
    for quote in quotes[1:]:
        text = _escape(text, quote)
    return text


def expansion(parameter: str) -> str:
    """Return a value that `insert` and `word` write as ${parameter}. No real value holds a NUL."""
    return f"\0{parameter}\0"


def word(text: str, quote: str = "") -> str:
    """Return the text as part of one argument, where that quote is open."""
    if "\0" not in text:
        return _escape(text, quote)
    around = {"": '"{}"', '"': "{}", "'": "'\"{}\"'"}[quote]
    return "".join(
        around.format(f"${{{piece}}}") if at % 2 else _escape(piece, quote)
        for at, piece in enumerate(text.split("\0"))
        if piece
    )


def quoted_forms(text: str) -> list[str]:
    """Return the ways in which `insert` writes a value for one shell, and for one in another."""
    quotes = ("", "'", '"')
    once = [_escape(text, quote) for quote in quotes]
    return once + [_escape(inner, quote) for inner in once for quote in quotes]


def _escape(text: str, quote: str) -> str:
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote == '"':
        return re.sub(r'([\\$`"])', r"\\\1", text)
    return shlex.quote(text)


@dataclass
class _Level:
    """The command being read, at the top or inside one $(...)."""

    quote: str = ""
    words: list[str] = field(default_factory=list)
    word: str = ""

    def end_word(self) -> None:
        if self.word:
            self.words.append(self.word)
        self.word = ""


def _refusal(place: str) -> InputError:
    return InputError(f"is {place}, where a value cannot be kept from running as code. {_ADVICE}")


def _quotes_at_end(text: str) -> list[str]:
    """Return the open quote ("", ' or ") of each shell that will read the end, innermost first."""
    levels = [_Level()]
    heredocs: list[str] = []
    at = 0
    while at < len(text):
        level, char = levels[-1], text[at]
        if char == "#" and not level.quote and not level.word:
            at = text.find("\n", at)
            if at < 0:
                return ["#"]
        elif char == "\n" and not level.quote and heredocs:
            at = _skip_heredoc(text, at, heredocs.pop(0))
        elif not level.quote and (heredoc := _HEREDOC.match(text, at)) and heredoc[2]:
            heredocs.append(heredoc[2])
            at = heredoc.end()
        else:
            at = _read(text, at, levels)
    level = levels[-1]
    if level.quote != "'" and re.search(r"(?<!\\)\$\w*\Z", text):
        raise InputError("comes right after a $, so it would be read as a variable's name.")
    if "eval" in level.words[:1]:
        raise _refusal("given to eval")
    if runs_script(level.words):
        return [*_quotes_at_end(level.word), level.quote]
    return [level.quote]


def _skip_heredoc(text: str, at: int, delimiter: str) -> int:
    end = re.compile(rf"\n\t*{re.escape(delimiter)}(?=\n)").search(text, at)
    if end is None:
        raise _refusal("in a heredoc")
    return end.end()


def _read(text: str, at: int, levels: list[_Level]) -> int:
    """Read one character or construct into the levels, and return where the next one starts."""
    level, char = levels[-1], text[at]
    if level.quote == "'" or char == level.quote:
        if char == level.quote:
            level.quote = ""
        else:
            level.word += char
        return at + 1
    if char == "\\":
        if at + 1 == len(text):
            raise _refusal("right after a backslash")
        following = text[at + 1]
        kept = "\\" if level.quote and following not in '\\$`"\n' else ""
        level.word += kept + following.replace("\n", "")
        return at + 2
    opaque = _OPAQUE if level.quote else (*_OPAQUE, ("$'", "'", "$'...'"))
    for opening, closing, name in opaque:
        if text.startswith(opening, at):
            end = re.compile(rf"(?<!\\){re.escape(closing)}").search(text, at + len(opening))
            if end is None:
                raise _refusal(f"inside {name}")
            level.word += "_"
            return end.end()
    if text.startswith("$(", at):
        level.word += "_"
        levels.append(_Level())
        return at + 2
    if level.quote:
        level.word += char
    elif char in "'\"":
        level.quote = char
    elif char == "(":
        levels.append(_Level())
    elif char == ")" and len(levels) > 1:
        levels.pop()
    elif char in ";&|\n)":
        levels[-1] = _Level()
    elif char in " \t<>":
        level.end_word()
    else:
        level.word += char
    return at + 1
