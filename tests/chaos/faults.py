"""The faults. Each is a context manager, and holds for as long as its block."""

import contextlib
import signal
import sqlite3
import subprocess
import time

import psutil


class Faults:
    ALL = (
        "partition",
        "freeze",
        "full_disk",
        "database_away",
        "kill_relay",
        "kill_keeper",
        "preempt",
    )

    def __init__(self, project, port, postgres):
        self._project = project
        self._port = port
        self._postgres = postgres
        self._disk_last_full = 0.0
        self.missed = False
        """The last fault found nothing to strike."""

    @contextlib.contextmanager
    def partition(self, orchestrator):
        rules = f"""table inet chaos {{ chain input {{
            type filter hook input priority 0;
            tcp dport {self._port} drop; tcp sport {self._port} drop;
        }}; }}"""
        subprocess.run(["nft", "-f", "-"], input=rules, text=True, check=True)
        yield
        subprocess.run(["nft", "delete", "table", "inet", "chaos"], check=True)

    @contextlib.contextmanager
    def freeze(self, orchestrator):
        orchestrator.send_signal(signal.SIGSTOP)
        yield
        orchestrator.send_signal(signal.SIGCONT)

    @contextlib.contextmanager
    def full_disk(self, orchestrator):
        """The state folder holds the store, the logs and the spools, so this is both sides."""
        filler = self._project.home.path / "filler"
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as stream:
            while True:
                stream.write(bytes(1 << 20))
        yield
        filler.unlink()
        self._disk_last_full = time.time()

    @contextlib.contextmanager
    def database_away(self, orchestrator):
        if self._postgres is not None:
            self._postgres.crash()
            yield
            self._postgres.start()
            return
        with contextlib.closing(sqlite3.connect(self._project.home.url, timeout=30)) as rival:
            rival.execute("BEGIN IMMEDIATE")
            yield

    def kill_relay(self, orchestrator):
        return self._strike("_relay.py", signal.SIGKILL)

    def kill_keeper(self, orchestrator):
        return self._strike("keeper.py", signal.SIGKILL)

    def preempt(self, orchestrator):
        return self._strike("keeper.py", signal.SIGTERM)

    def kill_parent(self, orchestrator):
        return self._strike("preload/inside", signal.SIGKILL)

    @contextlib.contextmanager
    def _strike(self, word, number):
        deadline, self.missed = time.monotonic() + 3, True
        while self.missed and time.monotonic() < deadline:
            for process in self._project.processes():
                with contextlib.suppress(psutil.Error):
                    # A keeper that has met a full disk may hold the only copy of some reports.
                    # Killing it then is two faults at once, and a counted loss.
                    fresh = process.create_time() > self._disk_last_full + 1
                    if self.missed and fresh and word in " ".join(process.cmdline()):
                        process.send_signal(number)
                        self.missed = False
            time.sleep(0.05)
        yield
