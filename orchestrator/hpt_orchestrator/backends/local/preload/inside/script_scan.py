"""Reads a script and the user's modules, without running them, for what they import at their start.

Only an import that always runs counts. One that depends on a parameter could patch another package,
and so reach trials that never asked for it.
"""

from __future__ import annotations

import ast
import contextlib
import importlib.util
from importlib.machinery import ModuleSpec, PathFinder
from typing import Callable, Iterator, NamedTuple, Sequence

from hpt_orchestrator.backends.local.preload.inside import locations

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Variables(NamedTuple):
    """What the script has done to its environment."""

    values: dict[str, str]
    unknown: frozenset[str] = frozenset()
    """It may have set these, to values that only running it would show."""


class Import(NamedTuple):
    module: str
    names: Sequence[str]
    """Those after `from module import`."""
    variables: Variables


def find(name: str) -> ModuleSpec | None:
    """Unlike importlib.util.find_spec, this runs no package's __init__."""
    first, *rest = name.split(".")
    with contextlib.suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(first)
        for part in rest:
            folders = list(spec.submodule_search_locations or ()) if spec else []
            # By its last part alone: a namespace package would look for its parent in sys.modules.
            spec = PathFinder.find_spec(part, folders) if folders else None
        return spec
    return None


def _text(node: ast.AST | None) -> str | None:
    if type(node).__name__ == "Index":  # Python 3.8 wraps a subscript.
        node = vars(node)["value"]
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _is_environ(node: ast.AST) -> bool:
    return "environ" in (getattr(node, "attr", None), getattr(node, "id", None))


def _settings(node: ast.AST) -> Iterator[tuple[str | None, str | None, bool]]:
    """Yield each variable that the node sets, its value, and whether that is only a default."""
    if isinstance(node, ast.Assign):
        for target in node.targets:
            if isinstance(target, ast.Subscript) and _is_environ(target.value):
                yield _text(target.slice), _text(node.value), False
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return
    method, given = node.func.attr, [*map(_text, node.args), None, None]
    if method == "putenv" or (method == "pop" and _is_environ(node.func.value)):
        yield given[0], None, False
    elif method == "setdefault" and _is_environ(node.func.value):
        yield given[0], given[1], True
    elif method == "update" and _is_environ(node.func.value):
        for keyword in node.keywords:
            yield keyword.arg, _text(keyword.value), False
        for argument in (one for one in node.args if isinstance(one, ast.Dict)):
            for key, value in zip(argument.keys, argument.values):
                yield _text(key), _text(value), False


def _is_main_check(node: ast.stmt) -> bool:
    test = node.test if isinstance(node, ast.If) else None
    return (
        isinstance(test, ast.Compare)
        and isinstance(test.ops[0], ast.Eq)
        and _text(test.comparators[0]) == "__main__"
    )


class Scan:
    def __init__(self, is_own: Callable[[str, str], bool], inherited: Sequence[str]) -> None:
        """`is_own` takes a module's name and file, and `inherited` names the variables set."""
        self._is_own = is_own
        self._inherited = inherited
        self._seen: set[str] = set()
        self.imports: list[Import] = []
        self.variables = Variables({})
        self.set_in_functions: set[str] = set()

    def script(self, file: str, package: str = "") -> None:
        self._read(file, package, is_main=True)

    def module(self, name: str) -> None:
        """Scan what `python -m name` runs."""
        spec = find(name)
        if spec and spec.submodule_search_locations is not None:
            name += ".__main__"
            spec = find(name)
        package = name.rpartition(".")[0]
        if package:
            self._import(package, ())
        if spec and spec.has_location and spec.origin:
            self.script(spec.origin, package)

    def _read(self, file: str, package: str, is_main: bool = False) -> None:
        if file in self._seen:
            return
        self._seen.add(file)
        try:
            with open(file, "rb") as source:
                tree = ast.parse(source.read())
        except (OSError, SyntaxError, ValueError):
            return  # The trial will fail on it, and say so.
        for statement in tree.body:
            if not _is_main_check(statement):
                self._follow(statement, package)
            elif is_main and isinstance(statement, ast.If):
                for inner in statement.body:
                    self._follow(inner, package)

    def _follow(self, statement: ast.stmt, package: str) -> None:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                self._import(alias.name, ())
        elif isinstance(statement, ast.ImportFrom):
            with contextlib.suppress(ImportError, ValueError):  # It reaches above its package.
                relative = "." * statement.level + (statement.module or "")
                name = importlib.util.resolve_name(relative, package)
                self._import(name, [alias.name for alias in statement.names if alias.name != "*"])
        else:
            plain = statement.value if isinstance(statement, ast.Expr) else statement
            self._note_settings(plain, is_certain=True)

    def _note_settings(self, node: ast.AST, is_certain: bool) -> None:
        if isinstance(node, _DEFINITIONS):
            inside = (name for inner in ast.walk(node) for name, _, _ in _settings(inner))
            self.set_in_functions.update(filter(None, inside))
            return
        for name, value, is_default in _settings(node):
            values, unknown = self.variables
            if name is None or (is_default and (name in values or name in self._inherited)):
                continue
            values = {key: text for key, text in values.items() if key != name}
            if is_certain and value is not None and not (is_default and name in unknown):
                self.variables = Variables({**values, name: value}, unknown - {name})
            else:
                self.variables = Variables(values, unknown | {name})
        for child in ast.iter_child_nodes(node):
            self._note_settings(child, is_certain=False)

    def _import(self, module: str, names: Sequence[str]) -> None:
        place = locations.place(find(locations.top(module)))
        if place is None or locations.is_standard(place):
            return
        if not self._is_own(module, place):
            self.imports.append(Import(module, names, self.variables))
            return
        parts = module.split(".")
        ancestors = [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
        for name in (*ancestors, *(f"{module}.{name}" for name in names)):
            spec = find(name)
            if spec and spec.origin and spec.origin.endswith(".py"):
                is_package = spec.submodule_search_locations is not None
                self._read(spec.origin, name if is_package else name.rpartition(".")[0])
