"""Users' regular expressions. They run on RE2, in time linear in the text."""

import re
from typing import Any

from hpt_orchestrator.model.errors import InputError

STEP = "step"
COLON = ":"
"""In place of a pattern for pairs, it stands for name: value."""
_UNSUPPORTED = {
    "lookahead": r"\(\?[=!]",
    "lookbehind": r"\(\?<[=!]",
    "a backreference": r"\\[1-9]|\(\?P=",
    "an atomic group": r"\(\?>",
    "a conditional group": r"\(\?\(",
    "a possessive quantifier": r"[*+?}]\+",
}


def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error as error:
        for name, construct in _UNSUPPORTED.items():
            if re.search(construct, pattern):
                raise InputError(
                    f"uses {name}, which cannot be matched in linear time. "
                    "Match the text around the number, and put the number in a group."
                ) from None
        said = error.args[0]
        raise InputError(
            f"is not valid: {said.decode(errors='replace') if isinstance(said, bytes) else said}."
        ) from None
    if "\n" in pattern or re.search(r"(?<!\\)\\n", re.sub(r"\[[^\]]*\]", "", pattern)):
        raise InputError("holds a newline, but it is matched against one line at a time.")
    return compiled


def compile_pairs(pattern: str) -> Any:
    """Return a pattern whose first two groups are a name and a value, or raise InputError."""
    compiled = _compile(pattern)
    if compiled.groups < 2:
        raise InputError(r"needs two groups, the name and then the value, as in (\w+): (\S+).")
    return compiled


def compile_pattern(pattern: str) -> Any:
    """Return the pattern for use on bytes, or raise InputError."""
    compiled = _compile(pattern)
    names = group_names(compiled)
    if not names.keys() - {STEP} and compiled.groups - len(names) != 1:
        raise InputError(
            r"needs one group around the number, as in Loss: (\S+), or named groups. "
            "Write other groups as (?:...)."
        )
    return compiled


def group_names(compiled: Any) -> dict[str, int]:
    return {
        name.decode() if isinstance(name, bytes) else name: index
        for name, index in compiled.groupindex.items()
    }
