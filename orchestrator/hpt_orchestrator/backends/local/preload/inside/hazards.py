"""What an import can leave in a process that makes it unfit to fork from."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time

from hpt_orchestrator.backends.local.preload.inside.steps import Arguments, Step

_GPU_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/dxg", "/dev/accel")
_STATELESS = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
_SECONDS_TO_END = 0.5


def open_files() -> dict[str, str]:
    found = {}
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(FileNotFoundError):  # The listing's own.
            found[number] = os.readlink(f"/proc/self/fd/{number}")
    return found


def find(step: Step, own_files: dict[str, str], arguments: Arguments) -> str | None:
    """Return what was done, as the end of the sentence "Importing it ..."."""
    files = [file for number, file in open_files().items() if number not in own_files]
    torch_cuda = sys.modules.get("torch.cuda")
    if any(f.startswith(_GPU_DEVICES) for f in files) or getattr(torch_cuda, "_initialized", False):
        return "opens the GPU, which a fork could then not use"
    if thread := _other_thread():
        return f"leaves a thread running ({thread}), which a fork would lack"
    for file in files:
        if file not in _STATELESS:
            return f"leaves {file} open, which all trials would share"
    for folder in filter(os.path.exists, step.temporary_folders):
        return f"makes {folder}, which all trials would share"
    if arguments.was_read:
        return "reads the command line, which differs between trials"
    for owner, is_seeded in step.generators.items():
        if is_seeded or step.is_learnt:
            return f"{'seeds' if is_seeded else 'draws from'} {owner}'s random generator"
    if step.logging and step.is_learnt:
        return "sets logging up, which the script may have done by then"
    return None


def _other_thread() -> str | None:
    if _threads():
        # OpenBLAS ends its idle threads before a fork, and starts new ones when it needs them.
        _fork_once()
    deadline = time.monotonic() + _SECONDS_TO_END
    while _threads() and time.monotonic() < deadline:
        time.sleep(0.005)
    named = [one.name for one in threading.enumerate() if one is not threading.main_thread()]
    return next(iter(named + _threads()), None)


def _threads() -> list[str]:
    names = []
    for number in set(os.listdir("/proc/self/task")) - {str(os.getpid())}:
        with contextlib.suppress(OSError), open(f"/proc/self/task/{number}/comm") as name:
            names.append(name.read().strip())
    return names


def _fork_once() -> None:
    pid = os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
