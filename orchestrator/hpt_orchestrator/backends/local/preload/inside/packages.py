"""Decides what the parent imports, imports it, and says whether that suits a job."""

from __future__ import annotations

import contextlib
import copy
import gc
import logging
import os
import re
import sys
import tempfile
from importlib.machinery import ModuleSpec
from typing import Any, Iterator, Mapping

from hpt_orchestrator.backends.local.preload.inside import (
    hazards,
    locations,
    randomness,
    script_scan,
)
from hpt_orchestrator.backends.local.preload.inside.protocol import Refusal, Request
from hpt_orchestrator.backends.local.preload.inside.script_scan import Import, Scan, Variables
from hpt_orchestrator.backends.local.preload.inside.shelf import Shelf
from hpt_orchestrator.backends.local.preload.inside.steps import Arguments, Step

WELL_KNOWN = frozenset(
    [
        "accelerate",
        "catboost",
        "cv2",
        "datasets",
        "diffusers",
        "flax",
        "jax",
        "keras",
        "lightgbm",
        "lightning",
        "matplotlib",
        "numpy",
        "optax",
        "pandas",
        "peft",
        "pytorch_lightning",
        "scipy",
        "sklearn",
        "tensorflow",
        "timm",
        "torch",
        "torchaudio",
        "torchmetrics",
        "torchvision",
        "transformers",
        "xgboost",
    ]
)
"""These are preloaded even if only some trials import them, since they patch no other package."""
_NEVER = ("grpc",)
# Python and the C library read these before any import.
_READ_AT_START = re.compile(
    r"(PYTHON|PYENV_|LD_|LC_|MALLOC_|GLIBC_|COVERAGE_).*|LANG|LANGUAGE|TZ|HOME"
)
_OUTDATED = "its packages' files keep changing."


class _OwnModuleError(BaseException):
    """Not an ImportError, which the package would catch and go on without the module."""


class Packages:
    def __init__(self, first: Request) -> None:
        self.shelf = Shelf()
        self._first = first
        self._listed = {locations.top(name) for name in first.listed or ()}
        self._env = dict(os.environ)
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        for stream in (1, 2):
            os.dup2(self._output.fileno(), stream)
        self._own_files: dict[str, str] = {}
        self._times: dict[str, int | None] = {}
        self._tried: set[str] = set()
        self._scan: Scan | None = None
        self.generators = randomness.Libraries(self.shelf.module)
        self.arguments = sys.argv = Arguments(first.argv)

    def close(self) -> None:
        self._output.close()

    def prepare(self, request: Request) -> None:
        """Import what has not been, and raise a Refusal unless the job may be forked from here."""
        if any(_time(file) != time for file, time in self._times.items()):
            raise Refusal(_OUTDATED, outdated=True)
        # The packages first: a submodule is only imported once its package has been.
        learnt = [name for name in request.learnt if name not in self._tried]
        learnt.sort(key=lambda name: "." in name)
        if self._scan is None or any(map(self._is_within_reach, learnt)):
            with self._importing():
                scan = self._scan or self._import_at_start(request)
                for name in learnt:
                    self._import_learnt(name, request.learnt[name], scan)
        self._refuse_if_shadowed()

    def refuse_if_different(self, env: Mapping[str, str], workdir: str) -> None:
        different = sorted(self.changed(env, self._env))
        for name in different:
            steps = (step for step in self.shelf.steps if step.reads.include(name))
            reader = "Python" if _READ_AT_START.fullmatch(name) else next(steps, None)
            if reader is not None:
                who = reader.package if isinstance(reader, Step) else reader
                why = f"{name} differs between trials, and {who} reads it as it loads."
                raise Refusal(why, variable=name)
        relative = not all(map(os.path.isabs, env.get("PYTHONPATH", "/").split(os.pathsep)))
        if relative and workdir != self._first.workdir:
            raise Refusal("PYTHONPATH is relative, and each trial has another working folder.")

    def changed(self, env: Mapping[str, str], before: Mapping[str, str]) -> set[str]:
        """Return the variables that differ, unless it is only by what a package has set."""
        names = {name for name in (*env, *before) if env.get(name) != before.get(name)}
        for step in self.shelf.steps:
            for name in names & step.written.keys():
                if {env.get(name), before.get(name)} <= {step.written[name], step.env.get(name)}:
                    names.discard(name)
        return names

    def may_learn(self, name: str) -> bool:
        package = locations.top(name)
        if package in self._first.left_out:
            return False
        if self._first.listed is not None:
            return package in self._listed
        return package in WELL_KNOWN or any(package == step.package for step in self.shelf.steps)

    def is_own(self, name: str, place: str) -> bool:
        if locations.top(name) == "hpt":  # It joins the trial as it is imported.
            return True
        if locations.is_installed(place) or not locations.is_foreign(place):
            return False
        project = tuple(os.path.join(folder, "") for folder in (sys.path[0], self._first.workdir))
        return locations.top(name) not in self._listed or place.startswith(project)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """Find a module as Python would, but so that one of the user's own cannot be loaded."""
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        for finder in (one for one in later if hasattr(one, "find_spec")):
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                if spec.has_location and spec.origin and self.is_own(name, spec.origin):
                    spec = copy.copy(spec)
                    spec.loader = _Barrier()  # type: ignore[assignment]
                return spec
        return None

    @contextlib.contextmanager
    def _importing(self) -> Iterator[None]:
        self._own_files = hazards.open_files()
        path, handlers, level = list(sys.path), list(logging.root.handlers), logging.root.level
        self.shelf.show_all()
        for step in self.shelf.steps:
            step.change_process()
        sys.meta_path.insert(0, self)
        gc.disable()
        yield
        sys.meta_path.remove(self)
        self.shelf.hide_all()
        self._set_variables(self._env)
        sys.path[:], logging.root.handlers[:] = path, handlers
        logging.root.setLevel(level)
        self.generators.collect()
        # A collection writes to every object, so each trial would copy all of the parent's memory.
        gc.freeze()
        gc.enable()

    def _import_at_start(self, request: Request) -> Scan:
        # What the user installed from a folder is theirs too, unless it is a build of torch, say.
        copied = locations.installed_from_folders() - WELL_KNOWN - self._listed
        scan = self._scan = Scan(
            lambda name, place: locations.top(name) in copied or self.is_own(name, place),
            list(self._env),
        )
        if request.module:
            scan.module(request.argv[0])
        else:
            scan.script(os.path.join(request.workdir, request.argv[0]))
        wanted = scan.imports
        if request.listed is not None:
            wanted = [one for one in wanted if locations.top(one.module) in self._listed]
            wanted += [Import(name, (), scan.variables) for name in request.listed]
        for name in request.listed or ():
            place = locations.place(script_scan.find(locations.top(name)))
            if place is None and name not in sys.builtin_module_names:
                raise Refusal(f"local.preload names {name}, which {sys.executable} cannot find.")
            if place is not None and self.is_own(name, place):
                raise Refusal(
                    f"local.preload names {name}, which is your own module. Leave it out."
                )
        for one in wanted:
            if locations.top(one.module) not in (*_NEVER, *request.left_out):
                self._import(Step(one, is_learnt=False))
        return scan

    def _is_within_reach(self, name: str) -> bool:
        return "." not in name or self.shelf.holds(locations.top(name))

    def _import_learnt(self, name: str, changed: list[str], scan: Scan) -> None:
        if not self._is_within_reach(name):
            return
        self._tried.add(name)
        place = locations.place(script_scan.find(name))
        if (
            name not in sys.modules
            and place
            and self.may_learn(name)
            and not self.is_own(name, place)
        ):
            # A trial that imported a package for itself saw what that package set as a change.
            written = (variable for step in self.shelf.steps for variable in step.written)
            values, unknown = scan.variables
            unknown |= scan.set_in_functions | set(changed).difference(values, written)
            self._import(Step(Import(name, (), Variables(values, unknown)), True))

    def _import(self, step: Step) -> None:
        name, _, (values, unknown) = step.wanted
        blamed = name, step.is_learnt
        earlier = {k: v for one in self.shelf.steps for k, v in one.written.items()}
        self._set_variables({**self._env, **earlier, **values})
        before, printed = self.shelf.attributes(), self._output.seek(0, os.SEEK_END)
        try:
            step.run()
        except _OwnModuleError as error:
            raise Refusal(f"{name} imports {error}, which is not installed.", *blamed) from None
        except BaseException as error:
            failure = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(".")
            raise Refusal(f"importing {name} fails with {failure}.", *blamed) from None
        sys.stdout.flush()
        sys.stderr.flush()
        self._output.seek(printed)
        step.output = self._output.read()
        self.shelf.add(step, before)
        step.generators = self.generators.used()
        for variable in sorted(filter(step.reads.include, unknown)):
            raise set_before(variable, step)
        if step.modules and (hazard := hazards.find(step, self._own_files, self.arguments)):
            raise Refusal(f"importing {name} {hazard}.", *blamed)
        if step.generators:
            self.generators.reseed()
        files = (locations.file_of(module) or "" for module in step.modules.values())
        self._times.update({file: _time(file) for file in filter(locations.is_foreign, files)})

    def _set_variables(self, env: Mapping[str, str]) -> None:
        for name in os.environ.keys() - env.keys():
            del os.environ[name]
        os.environ.update({k: v for k, v in env.items() if os.environ.get(k) != v})

    def _refuse_if_shadowed(self) -> None:
        """Python would have taken the script's own json.py, say, where the parent has its own."""
        with contextlib.suppress(OSError):
            for entry in os.listdir(sys.path[0]):
                name = os.path.splitext(entry)[0]
                loaded = locations.attributes(sys.modules.get(name)).get("__spec__")
                own = (
                    locations.file_on_path(name, sys.path[:1]) if locations.place(loaded) else None
                )
                if own is not None and own != locations.place(loaded):
                    raise Refusal(f"{own} has the name of one of Python's own modules.")


class _Barrier:
    def create_module(self, spec: ModuleSpec) -> None:
        raise _OwnModuleError(spec.origin)

    def exec_module(self, module: Any) -> None:
        raise _OwnModuleError(module.__file__)


def set_before(variable: str, step: Step) -> Refusal:
    return Refusal(
        f"the script sets {variable} before it imports {step.wanted.module}, which reads that as "
        "it loads. Set it in the study's env instead.",
        step.wanted.module if step.is_learnt else "",
        step.is_learnt,
    )


def _time(file: str) -> int | None:
    try:
        return os.stat(file).st_mtime_ns
    except OSError:
        return None
