"""A study file as plain data that remembers where each value came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import did_you_mean

Path = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

OPEN = "???"
"""A value that the file leaves to the command line."""

_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "dict": "a mapping, such as {key: value}",
    "model": "a mapping, such as {key: value}",
    "list": "a list, such as [a, b]",
}


def dotted(path: Path) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def shown(value: Any) -> str:
    text = (
        "empty" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)
    )
    return text if len(text) <= 60 else text[:57] + "..."


@dataclass
class Document:
    source: str
    data: Any
    places: dict[Path, str] = field(default_factory=dict)
    """Such as "study.yaml:7", or the flag that set the value."""
    spellings: dict[Path, str] = field(default_factory=dict)
    """How scalars were typed, for places that want text: 1.10 is not 1.1 there."""
    notes: list[str] = field(default_factory=list)
    """What the user should know of how the files that it names were read."""

    def place(self, path: Path) -> str:
        known = (path[:length] for length in range(len(path), -1, -1))
        return next((self.places[p] for p in known if p in self.places), self.source)

    def describe(self, path: Path, message: str) -> str:
        place = self.place(path)
        return f"{place}: {dotted(path)[:300]}: {message}" if path else f"{place}: {message}"

    def error(self, path: Path, message: str, kind: type[InputError] = InputError) -> InputError:
        return kind(self.describe(path, message))

    def text(self, path: Path, value: Any) -> str:
        """Return a scalar as it was typed."""
        if isinstance(value, dict | list) or value is None:
            raise self.error(path, f"must be text or a number, but it is {shown(value)}.")
        text = value if isinstance(value, str) else self.spellings.get(path, shown(value))
        if "\0" in text:
            raise self.error(path, "holds a NUL character, which no command can take.")
        return text

    def set(self, path: Sequence[str], value: Any, flag: str) -> None:
        """Override a value from the command line."""
        parent = self.data
        for depth, key in enumerate(path[:-1], 1):
            if path[:depth] in (["sampler"], ["pruner"]) and isinstance(parent.get(key), str):
                parent[key] = {"name": parent[key]}
            if parent.get(key) is None:
                parent[key] = {}
                self.places[tuple(path[:depth])] = flag
            parent = parent[key]
            if not isinstance(parent, dict):
                whole = ".".join(path[:depth])
                raise InputError(f"{flag}: {whole} is not a mapping. Set all of {whole} instead.")
        parent[path[-1]] = value
        for table in (self.places, self.spellings):
            for stale in [known for known in table if known[: len(path)] == tuple(path)]:
                del table[stale]
        self.places[tuple(path)] = flag

    def parse(self, model: type[Model], path: Path, value: Any) -> Model:
        """Check one mapping against a model whose fields hold no further models."""
        try:
            return model.model_validate(value)
        except ValidationError as invalid:
            # A misspelt key is also a missing one, and the misspelling is what to show.
            first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise self.error((*path, *first["loc"]), _sentence(model, first)) from None


def _sentence(model: type[BaseModel], error: ErrorDetails) -> str:
    kind, given = error["type"], shown(error["input"])
    if kind == "extra_forbidden":
        key = str(error["loc"][-1])
        elsewhere: dict[str, str] = getattr(model, "called_elsewhere", {})
        if ":" in key:
            return f"YAML needs a space after the colon, as in {key.replace(':', ': ', 1)}."
        if key in elsewhere:
            return f"unknown key. Did you mean {elsewhere[key]}?"
        return "unknown key." + did_you_mean(key, model.model_fields)
    if kind == "missing":
        advice: dict[str, str] = getattr(model, "when_missing", {})
        return f"is missing. {advice.get(str(error['loc'][0]), '')}".strip()
    if kind == "value_error":
        return str(error["ctx"]["error"])
    expected = _EXPECTED.get(kind.partition("_")[0])
    if expected is None:
        expected = error["msg"].removeprefix("Input should be ")
        if expected == error["msg"]:
            return f"{expected}."
    return f"must be {expected}, but it is {given}."
