"""The parent: imports a script's packages, and forks a keeper and a trial for each request.

The fork makes a second one, and then becomes the ordinary keeper. So a trial is its keeper's child
as any other is, and needs the parent no more.
"""

from __future__ import annotations

import array
import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import sys
import warnings
from typing import Sequence

from hpt_orchestrator.backends.local.preload.inside import protocol
from hpt_orchestrator.backends.local.preload.inside.packages import Packages
from hpt_orchestrator.backends.local.preload.inside.protocol import MARKER, Refusal, Request
from hpt_orchestrator.backends.local.preload.inside.trial import Trial

_MOST_DESCRIPTORS = 253
_LONGEST_IMPORT_SECONDS = 600


def serve(requests: socket.socket) -> Trial:
    """Return only in a trial."""
    _take_signals()
    own = {name: value for name, value in os.environ.items() if name != MARKER}
    # Arrow's allocator would start a thread that only tidies up. The variable is not the trial's.
    if "JE_ARROW_MALLOC_CONF" not in os.environ:
        os.putenv("JE_ARROW_MALLOC_CONF", "background_thread:false")
    loaded: Packages | None = None
    unfit: Refusal | None = None
    while True:
        text, answer, log, *held = descriptors = _receive(requests)
        with open(text, "rb", closefd=False) as stream:
            request = Request(**json.load(stream))
        if not getattr(sys.flags, "safe_path", False):
            sys.path[0] = _first_folder(request)
        if loaded is None:
            loaded = Packages(request)
            # A wrapper such as pyenv's sets variables on its way to Python.
            wrapped = {name: value for name, value in own.items() if request.env.get(name) != value}
        env = {**request.env, **wrapped, "PWD": request.workdir}
        try:
            unfit = unfit or _prepare(loaded, request)
            if unfit:
                raise unfit
            loaded.refuse_if_different(env, request.workdir)
            if _fork() == 0:
                requests.close()
                loaded.close()
                os.close(text)
                _fork_trial(request, answer, log, held)
                trial = Trial(request, env, loaded)
                trial.become()
                return trial
        except Refusal as refusal:
            with contextlib.suppress(BrokenPipeError):
                os.write(answer, refusal.encode())
        for descriptor in descriptors:
            os.close(descriptor)


def _first_folder(request: Request) -> str:
    if request.module:
        return os.path.realpath(request.workdir)
    return os.path.dirname(os.path.realpath(os.path.join(request.workdir, request.argv[0])))


def _prepare(loaded: Packages, request: Request) -> Refusal | None:
    signal.alarm(_LONGEST_IMPORT_SECONDS)
    try:
        loaded.prepare(request)
    except Refusal as refusal:
        return refusal
    finally:
        signal.alarm(0)
    return None


def _take_signals() -> None:
    """Handle them as a new Python does, and end with the orchestrator, even during an import."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD, signal.SIGALRM, signal.SIGIO):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    # Nothing is ever written to standard input, so only its closing sends SIGIO.
    fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)


def _receive(requests: socket.socket) -> Sequence[int]:
    ready = select.poll()
    ready.register(requests, select.POLLIN)
    while True:
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:  # Keepers that have ended.
                pass
        if ready.poll(1000):
            break
    descriptors = array.array("i")
    room = socket.CMSG_LEN(_MOST_DESCRIPTORS * descriptors.itemsize)
    data, extra, _, _ = requests.recvmsg(1, room, socket.MSG_CMSG_CLOEXEC)
    if not data:
        os._exit(0)  # What packages do at exit is the trials' business.
    descriptors.frombytes(extra[0][2])
    return descriptors


def _fork() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of OpenBLAS's threads, which it ends first.
        return os.fork()


def _fork_trial(request: Request, answer: int, log: int, held: Sequence[int]) -> None:
    """Return only in the trial, once its keeper has claimed the job."""
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        (output, printed), (go, let_go) = os.pipe(), os.pipe()
        for descriptor in held:
            os.set_inheritable(descriptor, True)
        pid = os.fork()
        os.dup2(nothing, 0)
        for stream in (1, 2):
            os.dup2(log if pid else printed, stream)
        if pid:
            for descriptor in (output, printed, let_go, answer):
                os.set_inheritable(descriptor, True)
            empty = None if os.listdir(request.checkpoint_dir) else request.checkpoint_dir
            fork = json.dumps([[pid, output, printed, let_go, answer], empty])
            os.execve(request.keeper[0], request.keeper, {**request.env, protocol.FORK: fork})
        os.setpgid(0, 0)
        for descriptor in (nothing, output, printed, let_go, answer, log):
            os.close(descriptor)
        if os.read(go, 1):
            os.close(go)
            return
    except OSError:
        pass  # With no claim, the orchestrator knows that the job did not start.
    os._exit(1)
