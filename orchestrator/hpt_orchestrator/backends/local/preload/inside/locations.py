"""Tells installed packages from the user's own modules, by where their files are."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any
from urllib.parse import unquote, urlsplit

_STANDARD = os.path.dirname(os.__file__) + os.sep
_SITES = {"site-packages", "dist-packages"}


def top(name: str) -> str:
    return name.partition(".")[0]


def place(spec: ModuleSpec | None) -> str | None:
    """Return its file, or a folder of a namespace package. A built-in module has neither."""
    if spec is None:
        return None
    return (
        spec.origin
        if spec.has_location
        else next(iter(spec.submodule_search_locations or ()), None)
    )


def is_installed(path: str) -> bool:
    return not _SITES.isdisjoint(path.split(os.sep))


def is_standard(path: str) -> bool:
    standard = path.startswith(_STANDARD) or "lib-dynload" in path.split(os.sep)
    return standard and not is_installed(path)


def file_on_path(name: str, path: list[str]) -> str | None:
    """Return the file that these folders have for a top-level name, even if it is imported."""
    spec = PathFinder.find_spec(name, path)
    return spec.origin if spec and spec.has_location else None


def is_foreign(path: str) -> bool:
    """Return whether the file is none of Python's own."""
    return os.path.isabs(path) and not is_standard(path)


def attributes(module: object) -> dict[str, Any]:
    """Return its __dict__. Any other question could make a lazy module import something."""
    try:
        found: dict[str, Any] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return found


def file_of(module: object) -> str | None:
    file = attributes(module).get("__file__")
    return file if isinstance(file, str) else None


def calling_package() -> str:
    """Return the package whose code has called our caller, through any of Python's own."""
    frame: Any = sys._getframe(2)
    while frame.f_back and not is_foreign(frame.f_code.co_filename):
        frame = frame.f_back
    return top(frame.f_globals.get("__name__", ""))


def installed_from_folders() -> set[str]:
    """Return the packages that `pip install .` copied from a folder which is still there."""
    found: set[str] = set()
    for site in filter(is_installed, sys.path):
        for note in glob.glob(os.path.join(glob.escape(site), "*.dist-info", "direct_url.json")):
            with contextlib.suppress(OSError, ValueError, KeyError), open(note, "rb") as text:
                origin = json.load(text)
                if "dir_info" in origin and os.path.isdir(unquote(urlsplit(origin["url"]).path)):
                    with open(os.path.join(os.path.dirname(note), "RECORD")) as files:
                        found.update(top(line.partition("/")[0]) for line in files)
    return found
