"""The keeper: runs one job, ends every process that it started, and records how it ended.

It is run as `python -S -I keeper.py FOLDER`, so it imports no other library. The
files in FOLDER are all that it shares with an orchestrator, which may be a later version:

    job.json   what to run; a disk with no room for another file makes it exit.json
    log        what it printed, which passes through here so that a full disk cannot crash it
    lock       locked for as long as the keeper lives; a pid could be reused. It is empty,
               unless the job is over and the keeper waits for room on the disk
    claim      created exclusively, so that of any number of launches one runs
    stop       the time at which to send SIGKILL; SIGTERM to the keeper makes it look
    exit.json  written last, when no process is left that could still report

With preload, the job's process is the keeper's child from the start, and waits for its claim.
On a Slurm node, backends/slurm/node.py runs a subclass of `Kept` through `listen` and `watch`.
"""

import contextlib
import errno
import fcntl
import json
import os
import select
import signal
import sys
import time

if __name__ == "__main__":
    sys.path.append(os.path.abspath(os.path.join(__file__, *[os.pardir] * 4)))

from hpt_orchestrator.backends.capped_log import CappedLog

JOB = "job.json"
LOG = "log"
LOCK = "lock"
CLAIM = "claim"
STOP = "stop"
EXIT = "exit.json"

_FORK = "HPT_FORK"  # As in preload/inside/protocol.py, which would slow every keeper's start.
_PR_SET_CHILD_SUBREAPER = 36


def command(folder: str) -> list[str]:
    return [sys.executable, "-S", "-I", __file__, folder]


def write_atomically(path: str, text: str) -> None:
    draft = f"{path}.{os.getpid()}"
    try:
        with open(draft, "w") as stream:
            stream.write(text)
        os.replace(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise


def claim(folder: str, pid: int | str) -> bool:
    """Return whether this call is the first to claim the job."""
    try:
        descriptor = os.open(
            os.path.join(folder, CLAIM), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644
        )
    except FileExistsError:
        return False
    with contextlib.suppress(OSError):  # On a full disk the empty file is still a claim.
        os.write(descriptor, json.dumps({"pid": pid, "time": time.time()}).encode())
    os.close(descriptor)
    return True


def _parents() -> dict[int, int]:
    if not os.path.exists("/proc/self/stat"):
        with os.popen("ps -axo pid=,ppid=") as table:
            return {int(pid): int(parent) for pid, parent in map(str.split, table)}
    parents = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{entry}/stat", "rb") as stat:
            parents[int(entry)] = int(stat.read().rpartition(b")")[2].split()[1])
    return parents


def signal_descendants(number: int) -> None:
    parents = _parents()
    family = [os.getpid()]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    for pid in family[1:]:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def _adopt_orphans() -> None:
    """Become a subreaper, so that orphaned descendants can still be found and killed."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _start(argv: list[str], workdir: str, output: int, own_group: bool) -> int:
    _adopt_orphans()
    pid = os.fork()
    if pid == 0:
        _become(argv, workdir, output, own_group)
    return pid


def _become(argv: list[str], workdir: str, output: int, own_group: bool) -> None:
    try:
        os.dup2(output, 1)
        os.dup2(output, 2)
        if own_group:
            os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGPIPE", "SIGXFSZ", "SIGCHLD"):
            signal.signal(getattr(signal, name), signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.chdir(workdir)
        os.environ["PWD"] = workdir
        os.execvp(argv[0], argv)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        culprit = argv[0] if os.path.isdir(workdir) else workdir
        os.write(2, f"hpt: {culprit}: {'not found' if missing else error.strerror}\n".encode())
        os._exit(127 if missing else 126)  # As a shell would.
    finally:
        os._exit(126)


def ordered_kill_time(folder: str) -> float | None:
    try:
        with open(os.path.join(folder, STOP)) as stream:
            return float(stream.read())
    except (OSError, ValueError):
        return None


def _kills_for_memory() -> int:
    """Return how many processes the kernel has killed for lack of memory."""
    with contextlib.suppress(OSError), open("/proc/vmstat") as counters:
        return sum(int(line.split()[1]) for line in counters if line.startswith("oom_kill "))
    return 0


class Kept:
    """The running command, with everything that it starts."""

    own_group = True
    """So that a script's `kill 0` does not reach the keeper."""

    def __init__(
        self, folder: str, argv: list[str], workdir: str, grace: float, log_limit: int
    ) -> None:
        self._folder = folder
        self._grace = grace
        self.log = CappedLog(os.path.join(folder, LOG), log_limit)
        self.main, self.output = self._start(argv, workdir)
        os.set_blocking(self.output, False)
        self._memory_kills = [_kills_for_memory()]
        self._ordered: float | None = None
        self.kill_time: float | None = None
        """By the monotonic clock, so that a step of the other neither cuts nor extends a grace."""
        self.result: dict[str, int | None] = {
            "exit_code": None,
            "preempted": False,
            "out_of_memory": False,
        }

    def _start(self, argv: list[str], workdir: str) -> tuple[int, int]:
        """Return its pid, and the pipe that it prints to."""
        # We keep the pipe's write end open, so reading never hits end of file.
        output, job_end = os.pipe()
        return _start(argv, workdir, job_end, self.own_group), output

    def copy_output(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self.log.write(os.read(self.output, 1 << 16))

    def look(self, terminated: bool) -> bool:
        """Reap children and send any signals that are due. Return whether any process is left."""
        self._memory_kills = [*self._memory_kills[-5:], _kills_for_memory()]
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == self.main:
                    self.result["exit_code"] = os.waitstatus_to_exitcode(child[1])
                    self.result["out_of_memory"] = len(set(self._memory_kills)) > 1
        except ChildProcessError:
            return False
        ordered, exited = ordered_kill_time(self._folder), self.result["exit_code"] is not None
        if self.kill_time is None and (terminated or ordered is not None or exited):
            self.result["preempted"] = ordered is None and not exited
            self.kill_time = time.monotonic() + self._grace
            self.terminate()
        if self.kill_time is not None:
            if ordered is not None and ordered != self._ordered:
                self._ordered = ordered
                self.kill_time = min(self.kill_time, time.monotonic() + ordered - time.time())
            if time.monotonic() >= self.kill_time:
                signal_descendants(signal.SIGKILL)
        return True

    def terminate(self) -> None:
        signal_descendants(signal.SIGTERM)

    def record(self, **more: object) -> None:
        """Write the rest of the log, and then the result."""
        result = json.dumps({**self.result, "time": time.time(), **more})
        while self._has_folder():
            with contextlib.suppress(OSError):
                if self.log.finish():
                    self._write_result(result)
                    return
            self._wait_for_room()  # The disk is full. Wait rather than lose the result.

    def _has_folder(self) -> bool:
        return os.path.isdir(self._folder)

    def _write_result(self, result: str) -> None:
        write_atomically(os.path.join(self._folder, EXIT), result)

    def _wait_for_room(self) -> None:
        time.sleep(0.5)


class _LocalKept(Kept):
    """It has a lock, and is never run again, so it needs its job.json no more."""

    def __init__(
        self, folder: str, lock: int, argv: list[str], workdir: str, grace: float, log_limit: int
    ) -> None:
        self._lock = lock
        super().__init__(folder, argv, workdir, grace, log_limit)

    def look(self, terminated: bool) -> bool:
        # Without its folder, nobody could stop the job or learn how it ended.
        return super().look(terminated or not self._has_folder())

    def _has_folder(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._lock), os.stat(os.path.join(self._folder, LOCK)))
        except OSError as error:
            return error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE)

    def _write_result(self, result: str) -> None:
        try:
            super()._write_result(result)
        except OSError:
            spent = os.path.join(self._folder, JOB)
            with open(spent, "r+") as stream:  # It has an inode and a block already.
                stream.write(result)
                stream.truncate()
            os.replace(spent, os.path.join(self._folder, EXIT))

    def _wait_for_room(self) -> None:
        with contextlib.suppress(OSError):
            os.ftruncate(self._lock, 1)  # A hole takes no room.
        time.sleep(0.1)


class _ForkKept(_LocalKept):
    """A fork of a parent that has preloaded its packages."""

    def __init__(
        self,
        folder: str,
        lock: int,
        fork: list[int],
        argv: list[str],
        workdir: str,
        grace: float,
        log_limit: int,
    ) -> None:
        self._fork = fork
        self._asks_again = False
        super().__init__(folder, lock, argv, workdir, grace, log_limit)

    @property
    def must_start_again(self) -> bool:
        """Whether it found that only an ordinary start gives the script what it asks for."""
        is_stopped = self.result["preempted"] or ordered_kill_time(self._folder) is not None
        return self._asks_again and not is_stopped and self._has_folder()

    def _start(self, argv: list[str], workdir: str) -> tuple[int, int]:
        pid, output, _, let_go, _ = self._fork
        for descriptor in self._fork[1:]:
            os.set_inheritable(descriptor, False)
        _adopt_orphans()
        signal.signal(signal.SIGUSR1, self._hear_request)
        with contextlib.suppress(BrokenPipeError):  # It was killed, and `look` will find that.
            os.write(let_go, b"!")
        return pid, output

    def _hear_request(self, *_: object) -> None:
        self._asks_again = True


def listen() -> int:
    """Return a pipe that gets a byte for each SIGCHLD and SIGTERM."""
    wake, waker = os.pipe()
    os.set_blocking(waker, False)
    signal.set_wakeup_fd(waker, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    return wake


def watch(job: Kept, wake: int) -> None:
    """Return when no process of the job is left, and its output is read."""
    look_time = 0.0
    while True:
        ready = select.select([wake, job.output], [], [], max(look_time - time.monotonic(), 0))[0]
        job.copy_output()
        if wake in ready or time.monotonic() >= look_time:
            if not job.look(wake in ready and signal.SIGTERM in os.read(wake, 4096)):
                break
            job.log.flush()
            look_time = time.monotonic() + (0.5 if job.kill_time is None else 0.05)
    # Bounded, so that an escaped process cannot keep us reading. A pipe holds 1 MiB at most.
    for _ in range(32):
        job.copy_output()


def _empty(path: str) -> None:
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(OSError):
        os.mkdir(path)


def keep(folder: str) -> None:
    wake = listen()
    if os.path.exists(os.path.join(folder, CLAIM)):
        return
    with open(os.path.join(folder, JOB)) as stream:
        spec = json.load(stream)
    lock = os.open(os.path.join(folder, LOCK), os.O_RDWR | os.O_CREAT, 0o644)
    fcntl.flock(lock, fcntl.LOCK_EX)
    if not claim(folder, os.getpid()):
        return
    if fork := os.environ.pop(_FORK, None):
        numbers, empty_checkpoints = json.loads(fork)
        forked = _ForkKept(folder, lock, numbers, **spec)
        watch(forked, wake)
        if not forked.must_start_again:
            forked.record()
            return
        forked.log.finish()
        if empty_checkpoints:  # It began with none, so it must not resume from its own first run.
            _empty(empty_checkpoints)
    job = _LocalKept(folder, lock, **spec)
    watch(job, wake)
    job.record()


if __name__ == "__main__":
    keep(sys.argv[1])
    # Exit at once: the job's slot is refilled only afterwards, and nothing is left to flush.
    os._exit(0)
