"""A digest of a function and all that is pickled with it, which is the same in every run.

The pickle itself is not: it holds file names, line numbers, addresses and the order of sets.
"""

import contextlib
import dis
import hashlib
import io
import linecache
import pickle
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from hpt_orchestrator.client.own_modules import codes_in, imports_of
from hpt_orchestrator.client.pickling import Pickler

_PLAIN = (type(None), bool, int, float, complex, str)
_OF_CODE = ("code", "names", "varnames", "freevars", "argcount", "kwonlyargcount", "consts")
# These say where a thing was defined, or are derived from the rest and hold addresses.
_INCIDENTAL = re.compile(
    r"__(file|doc|firstlineno|slotnames|dict|weakref|annotate_func|annotations_cache)__"
    r"|_abc_impl|__pydantic_(?!fields__)\w+"
)


class Fingerprint:
    """Make it inside `by_value`."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        """Those that a trial imports."""
        self.names: dict[str, Any] = {}
        """What comes along of the main program's own."""
        self.lines: dict[str, list[str]] = {}
        """The source of the code that comes along, by its file's name."""
        self.trail: list[str] = []
        """After an error, the variables that led to what cannot be pickled."""
        self._pickler = Pickler(io.BytesIO())
        self._known: dict[int, tuple[Any, bytes]] = {}

    def of(self, thing: Any) -> bytes:
        if type(thing) in _PLAIN:
            return ascii(thing).encode()
        if id(thing) not in self._known:
            # It is held, so that its id is not used again. A cycle gets the first value.
            self._known[id(thing)] = thing, b"cycle"
            digest = hashlib.sha256(type(thing).__name__.encode())
            for part in self._parts(thing):
                digest.update(part)
                digest.update(b"\0")
            self._known[id(thing)] = thing, digest.digest()
        return self._known[id(thing)][1]

    def _parts(self, thing: Any) -> Iterable[Any]:
        kind, torch = type(thing), sys.modules.get("torch")
        if kind in (bytes, bytearray):
            return [thing]
        if kind is pickle.PickleBuffer:
            return [thing.raw()]
        if kind in (tuple, list):
            return map(self.of, thing)
        if kind in (set, frozenset):
            return sorted(map(self.of, thing))
        if kind is dict:
            return sorted(self.of(key) + self.of(value) for key, value in thing.items())
        if kind is CodeType:
            return [self.of(getattr(thing, f"co_{name}")) for name in _OF_CODE]
        if torch is not None and isinstance(thing, torch.Tensor) and not thing.is_meta:
            flat = thing.detach().cpu().to_dense().contiguous().reshape(-1).view(torch.uint8)
            return [repr((thing.shape, thing.dtype)).encode(), flat.numpy()]
        if isinstance(thing, ModuleType):
            self.modules.add(thing.__name__)
            return [thing.__name__.encode()]
        if kind is TypeVar:
            return [thing.__name__.encode()]
        reduced = self._pickler.reducer_override(thing)
        if isinstance(thing, FunctionType | type):
            return self._defined(thing, is_sent=reduced is not NotImplemented)
        if reduced is NotImplemented:
            reduce = self._pickler.dispatch_table.get(kind)
            reduced = reduce(thing) if reduce else thing.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        if isinstance(reduced, str):
            self.modules.add(getattr(thing, "__module__", None) or "")
            return [self.of((getattr(thing, "__module__", None), reduced))]
        items = [list(one) for one in reduced[3:5] if one is not None]
        return map(self.of, (*reduced[:3], items))

    def _defined(self, thing: FunctionType | type, is_sent: bool) -> list[bytes]:
        if not is_sent or thing.__module__ == "builtins":
            self.modules.add(thing.__module__)
            return [f"{thing.__module__}.{thing.__qualname__}".encode()]
        if thing.__module__ == "__main__" and thing.__qualname__ == thing.__name__:
            self.names.setdefault(thing.__name__, thing)
        if isinstance(thing, type):
            return [self.of((thing.__name__, thing.__bases__)), *self._variables(vars(thing))]
        code, scope = thing.__code__, thing.__globals__
        self.modules.update(imports_of(code, scope.get("__package__")))
        self.lines.setdefault(code.co_filename, linecache.getlines(code.co_filename, scope))
        variables = {name: scope[name] for name in _globals_of(code) if name in scope}
        for name, cell in zip(code.co_freevars, thing.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # It has no value yet.
                variables[name] = cell.cell_contents
        settings = (code, thing.__defaults__, thing.__kwdefaults__, vars(thing))
        return [*map(self.of, settings), *self._variables(variables)]

    def _variables(self, variables: Mapping[str, Any]) -> Iterator[bytes]:
        for name in sorted(name for name in variables if not _INCIDENTAL.fullmatch(name)):
            self.trail.append(name)
            yield name.encode() + self.of(variables[name])
            self.trail.pop()


def _globals_of(code: CodeType) -> set[str]:
    steps = (step for inner in codes_in(code) for step in dis.get_instructions(inner))
    return {step.argval for step in steps if step.opname.endswith("_GLOBAL")}
