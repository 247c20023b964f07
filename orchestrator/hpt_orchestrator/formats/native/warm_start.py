"""`warm_start`: where earlier results are. Only the user's own machine opens these.

What a source is follows from its text alone, so a study reads the same after its files are gone.
"""

import os
import re
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import unquote

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.document import Document

MOST_SOURCES = 100

_HIDDEN = "***"
_LONGEST = 4096
_SQLITE = re.compile(r"sqlite(?:\+\w+)?:///([^?#]*)[^#]*(?:#(.*))?", re.DOTALL)
# People leave a password's @, / or # unescaped.
_PASSWORD = re.compile(r"(://[^:/]*:)[^@]*(?:@[^@#?,\s]*(?=@))*(?=@)")
_SECRET_OPTION = re.compile(r"(?i)([?&]\w*(?:pass|pwd|secret|token|odbc_connect)\w*=)[^&#]*")
_STORAGES = "db|sqlite3?|log|journal|jsonl"
_TABLES = "csv|tsv|tab|txt|xlsx?|ods|json|parquet|gz|zip"
_FILE = re.compile(
    rf"(.*?\.(?:{_STORAGES})|.*\.(?:{_TABLES})$|(?:\.\.?|~)?/.*?)(?:#(.*))?",
    re.IGNORECASE | re.DOTALL,
)


def without_password(text: str) -> str:
    if "://" not in text:
        return text
    return _SECRET_OPTION.sub(rf"\1{_HIDDEN}", _PASSWORD.sub(rf"\1{_HIDDEN}", text))


class MaskedUrl(str):
    """A URL that is printed, stored and sent without its password. Only `whole` has that."""

    whole: str


@dataclass(frozen=True)
class Place:
    kind: Literal["study", "file", "database"]
    where: str
    """A study's name, a path, or a URL with its password."""
    name: str = ""
    """Which of an Optuna storage's studies."""


def locate(source: str, folder: str) -> Place:
    whole = source.whole if isinstance(source, MaskedUrl) else source
    if found := _SQLITE.fullmatch(whole):
        return Place("file", _path(folder, unquote(found[1])), found[2] or "")
    if "://" in whole:
        login = _PASSWORD.search(whole)
        if login and "@" in login[0].partition(":")[2].partition(":")[2]:
            # A driver would take the rest for the host, and quote it in its error.
            raise InputError("has an @ in its password. Write that as %40.")
        end = login.end() if login else 0
        rest, _, name = whole[end:].partition("#")
        # From a stored study. The driver may have the password, as from PGPASSWORD.
        return Place("database", whole[:end].removesuffix(f":{_HIDDEN}") + rest, name)
    if found := _FILE.fullmatch(whole):
        return Place("file", _path(folder, found[1]), found[2] or "")
    return Place("study", whole)


def _path(folder: str, stated: str) -> str:
    return os.path.join(folder, os.path.expanduser(stated.removeprefix("./")))


def typed_in(folder: str, source: str) -> str:
    """Return a source that means from anywhere what this one means in `folder`."""
    is_url = "://" in source and not _SQLITE.fullmatch(source)
    if is_url or (place := locate(source, folder)).kind != "file":
        return source
    # Only a URL can say that a # is part of the path.
    if _SQLITE.fullmatch(source):
        path = re.sub("[%#?]", lambda found: f"%{ord(found[0]):X}", place.where)
        return f"sqlite:///{path}" + (place.name and f"#{place.name}")
    return place.where + (place.name and f"#{place.name}")


def read_sources(document: Document, stated: Any) -> list[str]:
    if stated is None:
        return []
    listed = isinstance(stated, list)
    if listed and len(stated) > MOST_SOURCES:
        raise document.error(
            ("warm_start",), f"has {len(stated):,} sources; the limit is {MOST_SOURCES}."
        )
    sources: list[str] = []
    for index, one in enumerate(stated if listed else [stated]):
        path = ("warm_start", index) if listed else ("warm_start",)
        # The value is not quoted here, since it may hold a password.
        text = (
            "" if one is None or isinstance(one, dict | list | bool) else document.text(path, one)
        )
        if not text.strip() or len(text) > _LONGEST:
            raise document.error(
                path,
                "must be a study's name, a CSV file, or an Optuna storage "
                'as in "sqlite:///optuna.db#name".',
            )
        source = _masked(text.strip())
        if source in sources:
            raise document.error(path, f"{source} is given twice. Remove one.")
        sources.append(source)
    return sources


def _masked(text: str) -> str:
    if without_password(text) == text:
        return text
    masked = MaskedUrl(without_password(text))
    masked.whole = text
    return masked
