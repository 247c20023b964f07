"""Finds the source files of the user's own modules, as against installed ones. It imports none."""

import contextlib
import dis
import functools
import importlib.util
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

import hpt
import hpt_orchestrator


@functools.cache
def _libraries() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return tuple(
        os.path.join(one, "") for one in (*folders, *hpt.__path__, *hpt_orchestrator.__path__)
    )


def is_installed(file: str) -> bool:
    return file.startswith(_libraries()) or "/site-packages/" in file or "/dist-packages/" in file


def _find(name: str) -> ModuleSpec | None:
    """Look as a new process would. Unlike `find_spec`, this runs no package's __init__."""
    top, *rest = name.split(".")
    finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
    found = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
    for part in rest:
        folders = list(found.submodule_search_locations or ()) if found else []
        found = PathFinder.find_spec(part, folders)
        if found is not None and found.origin is None:  # A namespace package.
            found.submodule_search_locations = [os.path.join(one, part) for one in folders]
    return found


def source_of(name: str) -> str | None:
    found = _find(name)
    return os.path.abspath(found.origin) if found and found.has_location and found.origin else None


def codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def imports_of(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the names that may be modules, of all that it and its inner functions import."""
    for inner in codes_in(code):
        steps = [one for one in dis.get_instructions(inner) if one.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME" and (package or not level.argval):
                with contextlib.suppress(ImportError):
                    name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                    yield from (name, *(f"{name}.{member}" for member in members.argval or ()))


def sources(modules: Iterable[str]) -> list[str]:
    """Return the user's own files among these modules, and among all that they import."""
    waiting, seen, files = list(modules), {"", "__main__"}, set()
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        parent = name.rpartition(".")[0]
        waiting.append(parent)
        file = source_of(name)
        if file is None or is_installed(file) or not file.endswith(".py"):
            continue
        files.add(file)
        # The trial that imports such a file says what is wrong with it.
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            code = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
            waiting += imports_of(code, name if file.endswith("/__init__.py") else parent)
    return sorted(files)
