"""A user's folder, with the real `hpt` command run in it."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import textwrap
import uuid
from pathlib import Path

import psutil

from hpt_orchestrator.client.connection import connect
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.errors import HptError
from tests.support.waiting import wait_for

BIN = Path(sys.executable).parent
OBJECTIVE = {"metric": "score", "goal": "maximize"}
PRUNE_BELOW_ONE = {"name": "threshold", "lower": 1}

# Every script starts with this. `note` writes the script's own ledger, and `hold` waits for the
# test to call `release`.
PRELUDE = """\
import os, sys, time
import hpt
def note(*words):
    with open("notes", "a") as notes:
        notes.write(" ".join(map(str, words)) + "\\n")
def hold(name="go"):
    while not os.path.exists(name):
        time.sleep(0.02)
"""


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON.")


def _heed_signals():
    """Under nohup or `&` the tests' own process ignores these, and a child would inherit that.

    A handler is not inherited. `preexec_fn` would need a fork, in which gRPC may crash.
    """
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


_heed_signals()


class Background:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    @property
    def output(self):
        return self._log.read_text()

    def wait(self, seconds=120):
        return self.process.wait(seconds)

    def signal(self, number):
        self.process.send_signal(number)
        return self.wait()

    def wait_for_output(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return wait_for(found)


class Project:
    def __init__(self, folder):
        self.folder = folder
        self._mark = uuid.uuid4().hex
        self.env = {
            **os.environ,
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "TEST_PROJECT": self._mark,
        }
        self.prefix = []
        """What `start` runs hpt through."""
        self._started = []

    def script(self, body, name="train.py"):
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(body))

    def study(self, script=None, file="study.yaml", **keys):
        if script is not None:
            self.script(script)
        study = {"name": "s", "command": "python train.py", "objective": OBJECTIVE, **keys}
        (self.folder / file).write_text(json.dumps(study, indent=1))

    def hpt(self, *arguments, expect=0, env=None, cwd=None):
        done = subprocess.run(
            [BIN / "hpt", *map(str, arguments)],
            cwd=cwd or self.folder,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        done.output = done.stdout + done.stderr
        assert done.returncode == expect, done.output
        assert "\nTraceback" not in f"\n{done.stderr}", done.stderr
        return done

    def run(self, *arguments, **options):
        return self.hpt("run", "study.yaml", *arguments, **options)

    def json(self, *arguments, **options):
        text = self.hpt(*arguments, "--json", **options).stdout
        return json.loads(text, parse_constant=_refuse_constant)

    def start(self, *arguments, env=None):
        log = self.folder / f"output-{len(self._started)}"
        with log.open("w") as stream:
            process = subprocess.Popen(
                [*self.prefix, BIN / "hpt", *map(str, arguments or ("run", "study.yaml"))],
                cwd=self.folder,
                env={**self.env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=stream,
                stderr=stream,
            )
        self._started.append(process)
        return Background(process, log)

    def serve(self, *arguments, env=None):
        service = self.start("serve", "--listen", "127.0.0.1:0", *arguments, env=env)
        service.address = service.wait_for_output(r"Listening on (\S+)\.")[1]
        return service

    @property
    def home(self):
        return Home(self.folder / ".hpt", self.env.get("HPT_DB"))

    @property
    def client(self):
        """Reads the store from this process, which is quicker than a command."""
        return connect(self.home, None)

    def store(self, made_up):
        with contextlib.closing(self.home.open_store()) as store:
            made_up.write(store)

    def trials(self, name="s"):
        try:
            return self.client.trials(name)
        except HptError:
            return []

    def states(self, name="s"):
        return [trial.state for trial in self.trials(name)]

    def metrics(self, name="s"):
        return list(self.client.metrics(name))

    def log(self, trial=0, name="s"):
        return b"".join(data for _, data in self.client.log(name, trial)).decode()

    def notes(self):
        path = self.folder / "notes"
        return path.read_text().splitlines() if path.exists() else []

    def wait_for_notes(self, count):
        wait_for(lambda: len(self.notes()) >= count)

    def release(self, name="go"):
        (self.folder / name).touch()

    def processes(self):
        """Return the live processes that this project's commands started, however detached."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                ours = process.environ().get("TEST_PROJECT") == self._mark
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def process(self, word):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                if word in " ".join(process.cmdline()):
                    return process
        return None

    def assert_nothing_left(self):
        # A keeper writes its result just before it exits.
        wait_for(lambda: not self.processes(), seconds=3)

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        while found := self.processes():  # One may start another before it is killed.
            for process in found:
                with contextlib.suppress(psutil.Error):
                    process.kill()
