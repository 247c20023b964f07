"""Runs a study for a Python program, in a process that does not outlive that program.

In the program's own process, verdicts would wait for a busy notebook cell, Ctrl-C would land in
the orchestrator, and gRPC's threads would be there when a DataLoader forks.
"""

import atexit
import base64
import contextlib
import json
import logging
import os
import pickle
import select
import subprocess
import sys
import time
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hpt_orchestrator.client.views import EventView
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.model import errors
from hpt_orchestrator.model.priors import Prior
from hpt_orchestrator.model.study import Source, Study
from hpt_orchestrator.search.samplers import kind_of, objects

if TYPE_CHECKING:
    from hpt_orchestrator.store.store import Store

# It must import what we did, whatever the program has done to sys.path.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import run; run()"
_POLL_SECONDS = 0.1

_started: list["subprocess.Popen[bytes]"] = []
_samplers: dict[tuple[Home, str], bytes] = {}
"""By study, the last that was passed as an object, so that `Study.retry` has it too."""


def require_posix() -> None:
    if sys.platform == "win32":
        raise errors.InputError("Running a study needs Linux or macOS. Use WSL, or pass a server.")


def start(
    study: Study,
    home: Home,
    listen: str | None,
    advertise: str | None,
    *,
    revise: bool = False,
    retry: bool = False,
    again: Collection[int] = (),
    frozen: bool = False,
    sampler: bytes | None = None,
) -> list[EventView]:
    """Return the events of its start once the study runs, or raise what kept it from running.

    If `frozen`, it keeps the folder that it was sent with. `sampler` is a pickle.
    """
    require_posix()
    sampler = sampler or sampler_of(study, home)
    for ended in [process for process in _started if process.poll() is not None]:
        _started.remove(ended)
        _let_go(ended)
    request = {
        "spec": study.long_form,
        "dir": study.dir,
        "source": study.source and asdict(study.source),
        "priors": study.priors and [asdict(prior) for prior in study.priors],
        "sampler": sampler and base64.b64encode(sampler).decode(),
        "asked": {"revise": revise, "retry": retry, "again": list(again)},
        "frozen": frozen,
        "home": str(home.path),
        "db": home.db,
        "listening": [listen, advertise],
        "parent": os.getpid(),
    }
    process = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *map(str, filter(None, sys.path))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Terminals and Jupyter send Ctrl-C to the whole process group.
    )
    assert process.stdin is not None and process.stdout is not None
    _started.append(process)
    try:
        with process.stdout, contextlib.suppress(BrokenPipeError):
            answer = b""
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline()
    except KeyboardInterrupt:
        _let_go(process)  # Nobody would have a handle on this study.
        raise
    if not answer:
        raise errors.UnavailableError(
            f"The orchestrator ended as it started, with exit code {process.wait()}. "
            "What it printed is on standard error."
        )
    said = json.loads(answer)
    if isinstance(said, dict):
        raise getattr(errors, said["kind"], errors.HptError)(said["message"])
    if sampler is not None:
        _samplers[home, study.name] = sampler
    return [EventView(**event) for event in said]


def sampler_of(study: Study, home: Home) -> bytes | None:
    return _samplers.get((home, study.name)) if kind_of(study.sampler).is_object else None


def events_since(store: "Store", name: str, since: float) -> list[EventView]:
    """A watch would not do: its first update holds only a long study's oldest events."""
    with store.snapshot() as snapshot:
        events = snapshot.events(snapshot.study(name).id)
    return [EventView(one.time, one.level, one.message) for one in events if one.time >= since]


def _let_go(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin is not None
    if not process.stdin.closed:
        # Closing is not enough, since a fork of this program may hold the pipe too.
        with contextlib.suppress(BrokenPipeError), process.stdin:
            if process.poll() is None:
                process.stdin.write(b"\n")


@atexit.register
def _end_all() -> None:
    for process in _started:
        _let_go(process)
    with contextlib.suppress(KeyboardInterrupt):  # They stop their trials even if we do not wait.
        for process in _started:
            process.wait()


def _answer(said: object) -> None:
    """A dict is a refusal, and a list holds events."""
    with contextlib.suppress(BrokenPipeError), open(1, "w", closefd=False) as pipe:
        print(json.dumps(said), file=pipe)


def _hold_sampler(pickled: bytes) -> None:
    try:
        objects.hold(lambda: pickle.loads(pickled))
    except Exception as error:  # It may import and run anything.
        raise errors.InputError(
            f"sampler: it cannot be loaded in the study's process ({error!r}). "
            "Define its class in a module that can be imported."
        ) from None


def run() -> None:
    """The child process. More input, end of file, or its parent's death interrupts the study."""
    from hpt_orchestrator.api.endpoint import Listening
    from hpt_orchestrator.client.embedded import embed
    from hpt_orchestrator.engine.study_loop import Leave
    from hpt_orchestrator.engine.uploads.packing import pack

    sys.stdout = sys.stderr  # The pipe is for the answer alone.
    logging.getLogger("hpt_events").addHandler(logging.NullHandler())
    request = json.loads(sys.stdin.buffer.readline())
    source = request["source"] and Source(**request["source"])
    rows = request["priors"]
    priors = rows and [Prior(**{**row, "values": tuple(row["values"])}) for row in rows]
    study = read_stored(request["spec"], request["dir"])
    study = replace(study, source=source, priors=None if priors is None else tuple(priors))
    home, listening = Home(Path(request["home"]), request["db"]), Listening(*request["listening"])
    with contextlib.ExitStack() as stack:
        try:
            if request["sampler"]:
                _hold_sampler(base64.b64decode(request["sampler"]))
            archive = None if request["frozen"] else pack(study, home)
            embedded = stack.enter_context(embed(home, listening, only_study=study.name))
            since = time.time()
            runner = embedded.orchestrator.submit(study, archive=archive, **request["asked"])
        except errors.HptError as error:
            _answer({"kind": type(error).__name__, "message": str(error)})
            return
        events = events_since(embedded.orchestrator.site.store, runner.record.key, since)
        _answer([*map(asdict, events)])
        while not runner.wait(_POLL_SECONDS):
            if os.getppid() != request["parent"] or select.select([sys.stdin], [], [], 0)[0]:
                embedded.orchestrator.leave(Leave.INTERRUPT)
                runner.wait()
                with contextlib.suppress(OSError, errors.HptError):
                    if (
                        runner.unstored
                        or embedded.client.study(runner.record.key).state == "interrupted"
                    ):
                        print(f"Study {study.name} was interrupted. Create it again to resume.")
