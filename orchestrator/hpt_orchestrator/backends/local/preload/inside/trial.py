"""Turns a fork of the parent into the process that `python script.py` would have been."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import json
import os
import runpy
import signal
import sys
import tempfile
from importlib.machinery import BuiltinImporter, SourceFileLoader
from typing import Any, Mapping

from hpt_orchestrator.backends.local.preload.inside import ending, locations, packages, protocol
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER, Refusal, Request
from hpt_orchestrator.backends.local.preload.inside.shelf import Part

_LIBC = ctypes.CDLL(None)
_LIBC.getenv.restype = ctypes.c_void_p
# Found now, since setting a variable again moves it out of what /proc shows.
_MARKER_PLACE = _LIBC.getenv(MARKER.encode()), len(os.environ.get(MARKER, ""))


class Trial:
    def __init__(self, request: Request, env: dict[str, str], loaded: packages.Packages) -> None:
        self._request = request
        self._env = env
        self._loaded = loaded
        self._pid, self._keeper = os.getpid(), os.getppid()
        self._imported: dict[str, list[str]] = {}

    def become(self) -> None:
        request = self._request
        _show_in_proc(request.words, self._env[MARKER])
        os.chdir(request.workdir)
        os.environ.clear()
        _LIBC.clearenv()
        os.environ.update(self._env)
        sys.argv[:] = ["-m", *request.argv[1:]] if request.module else request.argv
        if hasattr(sys, "orig_argv"):
            sys.orig_argv[:] = request.words
        self._forget_parent()
        ending.prepare(self._loaded.shelf.holds("torch"))
        self._loaded.shelf.check, self._loaded.shelf.missed = self._check, self._note_import

    def run(self) -> None:
        """Whatever the script raises goes on up, so that Python itself ends the process."""
        request = self._request
        try:
            main = _empty_main()
            if request.module:
                runpy._run_module_as_main(request.argv[0])  # type: ignore[attr-defined]
                return
            file = request.argv[0]
            if sys.version_info >= (3, 9):
                file = os.path.join(os.getcwd(), file)
            main.update(
                __file__=file, __cached__=None, __loader__=SourceFileLoader("__main__", file)
            )
            with open(file, "rb") as script:
                source = script.read()
            exec(compile(source, file, "exec", dont_inherit=True), main)
        except BaseException as error:
            _show_only(error.__traceback__ and error.__traceback__.tb_next)
            raise
        finally:
            self._finish()

    def _forget_parent(self) -> None:
        """The `random` module reseeds itself at a fork. These do not."""
        tempfile.tempdir = None
        modules = dict(sys.modules)
        for part in self._loaded.shelf.parts:
            modules.update((name, part.modules[name]) for name in _RESEEDED if name in part.modules)
        for name in _RESEEDED.keys() & modules.keys():
            _RESEEDED[name](modules[name])
        if process := sys.modules.get("multiprocessing.process"):
            vars(process)["ORIGINAL_DIR"] = os.getcwd()
            process.current_process().authkey = os.urandom(32)

    def _check(self, part: Part) -> None:
        step = part.step
        for variable in sorted(filter(step.depends_on, self._loaded.changed(os.environ, step.env))):
            self._start_again(packages.set_before(variable, step))
        if (file := locations.file_on_path(part.package)) != part.file:
            found = f"would find {file}" if file else "would not find it"
            self._start_again(Refusal(f"the script imports {part.package}, and {found}."))

    def _start_again(self, refusal: Refusal) -> None:
        """A package cannot be unloaded, so the keeper ends the job and runs its command afresh."""
        with contextlib.suppress(OSError):
            os.write(2, f"hpt: starting again without preload: {refusal.why}\n".encode())
        self._leave(protocol.RESTARTED, refusal.encode())
        os.kill(self._keeper, signal.SIGUSR1)
        # The script first, in case this is one of its workers, whose end it would notice.
        for pid in (self._pid, os.getpid()):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _note_import(self, name: str) -> None:
        if name not in self._imported and self._loaded.may_learn(name):
            self._imported[name] = sorted(self._loaded.changed(os.environ, self._env))

    def _finish(self) -> None:
        shelf = self._loaded.shelf
        shelf.check, shelf.missed = lambda part: None, lambda name: None
        imported = {
            name: changed for name, changed in self._imported.items() if name in sys.modules
        }
        if imported and os.getpid() == self._pid:
            self._leave(protocol.IMPORTED, json.dumps(imported).encode())

    def _leave(self, name: str, data: bytes) -> None:
        with contextlib.suppress(OSError), open(
            os.path.join(self._request.folder, name), "wb"
        ) as file:
            file.write(data)


_RESEEDED: Mapping[str, Any] = {
    "numpy.random": lambda random: random.seed(),
    # Not torch.seed(), which would also fix the seed of CUDA ahead of its start.
    "torch": lambda torch: torch.default_generator.seed(),
}


def _empty_main() -> dict[str, Any]:
    """The module itself stays, since packages hold on to it."""
    main = vars(sys.modules["__main__"])
    annotated = "__annotations__" in main
    main.clear()
    main.update(__name__="__main__", __doc__=None, __package__=None, __loader__=BuiltinImporter)
    main.update(__spec__=None, **({"__annotations__": {}} if annotated else {}))
    main["__builtins__"] = builtins
    return main


def _show_only(frames: Any) -> None:
    """Leave the parent's frames out of the traceback that Python is about to print."""
    hook = sys.excepthook

    def show(kind: type[BaseException], error: BaseException, _: Any) -> None:
        sys.excepthook = hook
        hook(kind, error.with_traceback(frames), frames)

    sys.excepthook = show


def _show_in_proc(words: list[str], job: str) -> None:
    """Overwrite what /proc gives for this process, for which the parent was started with room.

    `ps` shows the command from there, and hpt finds a job's processes by their marker.
    """
    _overwrite(*_MARKER_PLACE, os.fsencode(job) + b"\0_=", b" ")
    start = ctypes.c_void_p.in_dll(_LIBC, "program_invocation_name").value
    with open("/proc/self/cmdline", "rb") as line:
        _overwrite(start or 0, len(line.read()) - 1, b"\0".join(map(os.fsencode, words)), b"\0")


def _overwrite(address: int, room: int, text: bytes, filler: bytes) -> None:
    ctypes.memmove(address, text[:room].ljust(room, filler), room)
