"""One value of another tool's file, with its location, so that an error can name the line."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.wording import did_you_mean
from hpt_orchestrator.spec.document import Document, Path, shown
from hpt_orchestrator.spec.fields import Number

Meaning = TypeVar("Meaning")

_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def folded(word: str) -> str:
    """Return what camelCase, snake_case and any capitals have in common."""
    return word.replace("_", "").lower()


@cache
def _numbers() -> TypeAdapter[Any]:
    return TypeAdapter(Number)


@dataclass(frozen=True)
class Entry:
    """It is false if the key is absent or empty. An empty mapping is true."""

    document: Document
    path: Path
    value: Any

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def key(self) -> str:
        return str(self.path[-1])

    @property
    def place(self) -> str:
        return self.document.place(self.path)

    def error(self, message: str) -> InputError:
        return self.document.error(self.path, message)

    def __getitem__(self, key: str) -> "Entry":
        found = [entry for entry in self.entries() if folded(entry.key) == folded(key)]
        if len(found) > 1:
            raise found[1].error(f"is given twice, also as {found[0].key}. Remove one.")
        return found[0] if found else Entry(self.document, (*self.path, key), None)

    def entries(self) -> list["Entry"]:
        if self and not isinstance(self.value, dict):
            raise self.error(f"must be a mapping of keys, but it is {shown(self.value)}.")
        return [Entry(self.document, (*self.path, k), v) for k, v in (self.value or {}).items()]

    def items(self) -> list["Entry"]:
        """Real files give a lone value where a list is due."""
        if not isinstance(self.value, list):
            return [self] if self else []
        return [Entry(self.document, (*self.path, at), v) for at, v in enumerate(self.value)]

    def others(self, known: str) -> list["Entry"]:
        """Return the entries whose keys are not among these words."""
        keys = set(folded(known).split())
        return [entry for entry in self.entries() if folded(entry.key) not in keys]

    def only(self, known: str) -> "Entry":
        """Refuse other keys, since a misspelt one would change the search unseen."""
        for entry in self.others(known):
            raise entry.error("unknown key." + did_you_mean(entry.key, known.split()))
        return self

    def needed(self, advice: str = "Add it.") -> "Entry":
        if self.value in (None, "", [], {}):
            raise self.error(f"is missing. {advice}")
        return self

    def text(self) -> str:
        if not self:
            self.needed()
        return self.document.text(self.path, self.value)

    def texts(self) -> list[str]:
        return [item.text() for item in self.items()]

    def number(self) -> int | float:
        try:
            number: int | float = _numbers().validate_python(self.needed().value)
        except ValidationError:
            raise self.error(f"must be a finite number, but it is {shown(self.value)}.") from None
        return number

    def whole(self) -> int:
        number = self.number()
        if number != int(number):
            raise self.error(f"must be a whole number, but it is {number}.")
        return int(number)

    def truth(self) -> bool:
        return self.word(_TRUTHS, False)

    def word(self, meanings: Mapping[str, Meaning], default: Meaning | None = None) -> Meaning:
        if not self and default is not None:
            return default
        text = self.needed(did_you_mean("", meanings).strip()).text()
        for word, meaning in meanings.items():
            if folded(word) == folded(text):
                return meaning
        raise self.error(f"{shown(text)} is not known.{did_you_mean(text, meanings)}")
