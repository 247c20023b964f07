"""Keeps preloaded modules out of sys.modules until a trial imports them.

So a trial sees only what it has asked for, and there is a moment at which to ask whether the import
would have gone otherwise in this process.
"""

from __future__ import annotations

import copy
import os
import sys
from importlib.machinery import ModuleSpec
from types import FunctionType, ModuleType
from typing import Any, Callable, Iterator

from hpt_orchestrator.backends.local.preload.inside import locations
from hpt_orchestrator.backends.local.preload.inside.steps import Step


class Part:
    """The modules of one package that one step loaded. They come back together."""

    def __init__(self, step: Step, package: str, file: str | None) -> None:
        self.step = step
        self.package = package
        self.file = file
        """What `Shelf.file_of` gave in the parent."""
        self.modules: dict[str, Any] = {}
        self.bindings: list[tuple[dict[str, Any], str, Any]] = []
        """The attributes through which packages of earlier steps would reach these modules."""
        self.needs: set[Part] = set()
        self.is_shown = True

    def hide(self) -> None:
        self.is_shown = False
        for name in self.modules:
            self.modules[name] = sys.modules.pop(name, self.modules[name])
        for attributes, name, _ in self.bindings:
            attributes.pop(name, None)

    def show(self) -> None:
        sys.modules.update(self.modules)
        for attributes, name, value in self.bindings:
            attributes.setdefault(name, value)
        self.is_shown = True


class Shelf:
    """Holds the preloaded modules. As a finder in sys.meta_path, it hands them to an import."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.parts: list[Part] = []
        self._part_of: dict[str, Part] = {}
        self.check: Callable[[Part], None] = lambda part: None
        """Called before a part comes back."""
        self.missed: Callable[[str], None] = lambda name: None
        """Called for each import that the shelf cannot serve."""

    def add(self, step: Step, before: dict[str, set[str]]) -> None:
        """`before` has the attributes that each package had before the step."""
        self.steps.append(step)
        parts: dict[str, Part] = {}
        for name, module in step.modules.items():
            package = locations.top(name)
            if _is_shelved(package):
                if package not in parts:
                    parts[package] = Part(step, package, self.file_of(package))
                parts[package].modules[name] = module
                self._part_of[name] = parts[package]
        for part in parts.values():
            imported = {one for name in part.modules for one in step.imports.get(name, ())}
            if part.package == step.package:
                imported.update(step.modules, *step.imports.values())
            imported.update(name.rpartition(".")[0] for name in part.modules)
            part.needs = {self._part_of[name] for name in imported if name in self._part_of}
        for package, names in before.items():
            attributes = locations.attributes(sys.modules.get(package))
            for name in attributes.keys() - names:
                value = attributes[name]
                owner = self._part_of.get(_home(value) or "")
                if owner is not None and owner.step is step:
                    owner.bindings.append((attributes, name, value))
        self.parts += parts.values()

    def attributes(self) -> dict[str, set[str]]:
        found = ((name, locations.attributes(sys.modules.get(name))) for name in self._part_of)
        return {name: set(attributes) for name, attributes in found if "__path__" in attributes}

    def file_of(self, package: str) -> str | None:
        """Return where sys.path has it, leaving aside the folders that packages have added."""
        added = {entry for step in self.steps for entries in step.path for entry in entries}
        return locations.file_on_path(package, [one for one in sys.path if one not in added])

    def module(self, name: str) -> Any:
        return self._part_of[name].modules[name] if self.holds(name) else None

    def holds(self, name: str) -> bool:
        return name in self._part_of

    def hide_all(self) -> None:
        for part in self.parts:
            part.hide()
        # In front of the finders that packages have added.
        sys.meta_path[:] = [self, *(one for one in sys.meta_path if one is not self)]

    def show_all(self) -> None:
        for part in self.parts:
            part.show()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        part = self._part_of.get(name)
        if part is None or part.is_shown:
            self.missed(name)
            return None
        real = locations.attributes(part.modules[name]).get("__spec__")
        spec = copy.copy(real) if isinstance(real, ModuleSpec) else ModuleSpec(name, None)
        spec.name = name
        spec.loader = _Loader(name, spec.loader, lambda: self._bring_back(part))  # type: ignore[assignment]
        return spec

    def _bring_back(self, wanted: Part) -> None:
        needed = set(_hidden_needs(wanted, set()))
        parts = [one for one in self.parts if one in needed]
        for part in parts:
            self.check(part)
        for part in parts:
            part.show()
            if part.package == part.step.package:
                part.step.change_process()
                part.step.draws.replay()
                os.write(2, part.step.output)


class _Loader:
    """Otherwise it answers as the module's real loader, for code that only looks a module up."""

    def __init__(self, name: str, real: Any, bring_back: Callable[[], None]) -> None:
        self._name = name
        self._real = real
        self._bring_back = bring_back

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The import returns what is in sys.modules afterwards. A lazy importer keeps `module`.
        self._bring_back()
        if sys.modules[self._name] is not module:
            vars(module).update(locations.attributes(sys.modules[self._name]))


def _is_shelved(package: str) -> bool:
    """The standard library stays, with what has no file by which to tell."""
    attributes = locations.attributes(sys.modules.get(package))
    place = locations.file_of(sys.modules.get(package)) or locations.place(
        attributes.get("__spec__")
    )
    return place is not None and locations.is_foreign(place) and package != "__mp_main__"


def _home(value: Any) -> str | None:
    """Return the module that a value is, or is from."""
    if issubclass(type(value), ModuleType):
        return locations.attributes(value).get("__name__")
    return value.__module__ if issubclass(type(value), (type, FunctionType)) else None


def _hidden_needs(part: Part, seen: set[Part]) -> Iterator[Part]:
    if not part.is_shown and part not in seen:
        seen.add(part)
        yield part
        for other in part.needs:
            yield from _hidden_needs(other, seen)
