"""Reads the NAME=VALUES of `-p` and `--repeat` as a study file would state them."""

import re
from typing import Any

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec import yaml_loader

_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::(log|{_NUMBER}))?")
# Other tools' range syntax, and typos of ours. As text they would run one trial with a useless
# value.
_MEANT_AS_RANGE = re.compile(rf"{_NUMBER} *(\.\.|:{_NUMBER}(:|$))|(log|lin|int|uni|ran|tag)\w*[(:]")
_WORDS = {"true": True, "false": False, "null": None}


def read_parameter(text: str) -> tuple[str, dict[str, Any]]:
    """Return the name, and the parameter in long form."""
    name, given = _split("-p", text, "lr=0.1,0.01 or -p lr=1e-4..1e-1:log")
    if found := _RANGE.fullmatch(given):
        if found.groups() == ("0", "1", None):
            raise InputError(f"-p {text}: write 0,1 for two values, or 0.0..1.0 for all between.")
        form = {"min": _scalar(found[1]), "max": _scalar(found[2])}
        if found[3]:
            form |= {"log": True} if found[3] == "log" else {"step": _scalar(found[3])}
        return name, form
    if _MEANT_AS_RANGE.match(given):
        raise InputError(
            f"-p {text}: a range reads 0.1..0.9, 1e-4..1e-1:log or 16..128:16. "
            f"If this is text, quote it twice: -p {name}=\"'{given}'\"."
        )
    values = _values(f"-p {name}", given)
    if len(values) > 1:
        return name, {"choices": values}
    return name, values[0] if isinstance(values[0], dict) else {"value": values[0]}


def read_repeat(text: str) -> tuple[str, list[Any]]:
    name, given = _split("--repeat", text, "seed=0,1,2")
    if found := re.fullmatch(r"(\d{1,18})\.\.(\d{1,18})", given):
        values = range(int(found[1]), int(found[2]) + 1)
        return name, list(values[:10_000])  # Enough to be refused as too many.
    if _MEANT_AS_RANGE.match(given) or (given.startswith("[") and "],[" not in given):
        raise InputError(f"--repeat {text}: write the values as 0,1,2 or 0..2.")
    return name, _values(f"--repeat {name}", given)


def _split(flag: str, text: str, example: str) -> tuple[str, str]:
    name, _, given = text.partition("=")
    if not (name and given.strip()):
        raise InputError(f"{flag} {text}: must be NAME=VALUES, as in {flag} {example}.")
    return name, given.strip()


def _values(flag: str, given: str) -> list[Any]:
    if re.search(r"""(^|,) *["'\[{]""", given):
        return list(yaml_loader.load_value(f"[{given}]", flag))
    words = [word.strip() for word in given.split(",")]
    if "" in words:
        raise InputError(f"{flag}: {given} has an empty value. Remove a comma.")
    return [_scalar(word) for word in words]


def _scalar(word: str) -> Any:
    if re.fullmatch(r"[+-]?\d{1,100}", word):
        return int(word)
    return float(word) if re.fullmatch(_NUMBER, word) else _WORDS.get(word.lower(), word)
