"""Turns a fork of the parent into the process that `python script.py` would have been."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import json
import logging
import os
import runpy
import signal
import sys
import tempfile
from importlib.machinery import BuiltinImporter, SourceFileLoader
from typing import Any

from hpt_orchestrator.backends.local.preload.inside import ending, packages, protocol, randomness
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER, Refusal, Request
from hpt_orchestrator.backends.local.preload.inside.shelf import Part
from hpt_orchestrator.backends.local.preload.inside.steps import Step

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
        self._streams = sys.stdout, sys.stderr
        self._imported: dict[str, list[str]] = {}

    def become(self) -> None:
        request = self._request
        _show_in_proc(request.words, self._env[MARKER])
        os.chdir(request.workdir)
        os.environ.clear()
        _LIBC.clearenv()
        os.environ.update(self._env)
        sys.argv = ["-m", *request.argv[1:]] if request.module else list(request.argv)
        self._loaded.arguments[:] = sys.argv  # A package may have said `from sys import argv`.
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
        self._loaded.generators.reseed()
        for step in self._loaded.shelf.steps:
            step.draws.reseed()
        if process := sys.modules.get("multiprocessing.process"):
            vars(process)["ORIGINAL_DIR"] = os.getcwd()
            process.current_process().authkey = os.urandom(32)

    def _check(self, part: Part) -> None:
        step = part.step
        for variable in sorted(
            filter(step.reads.include, self._loaded.changed(os.environ, step.env))
        ):
            self._start_again(packages.set_before(variable, step))
        if (prepared := self._prepared_for(step)) is not None:
            self._start_again(Refusal(f"the script {prepared} before it imports {step.package}."))
        if (file := self._loaded.shelf.file_of(part.package)) != part.file:
            found = f"would find {file}" if file else "would not find it"
            self._start_again(Refusal(f"the script imports {part.package}, and {found}."))

    def _prepared_for(self, step: Step) -> str | None:
        """Return what the script has changed that the import would have met."""
        theirs = [one for s in self._loaded.shelf.steps if s.logging for one in s.logging[0]]
        if step.logging and any(one not in theirs for one in logging.root.handlers):
            return "sets logging up"
        if step.generators:
            for owner in step.generators.keys() & randomness.Libraries(sys.modules.get).used():
                return f"uses {owner}'s random generator"
        # Only at the top of the script: later, a log line in the wrong file is not worth a restart.
        if not step.is_learnt and (sys.stdout, sys.stderr) != self._streams:
            return "replaces sys.stdout or sys.stderr"
        return None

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
