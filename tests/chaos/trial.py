"""The script that chaos tunes. It writes what it does to a ledger, on a disk that never fills."""

import fcntl
import json
import os
import random
import signal
import sys
import time
from pathlib import Path

import hpt

STEPS = 9

trial, ledger = hpt.trial(), Path(sys.argv[1])
entries = os.open(ledger / "entries", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def note(*what):
    os.write(entries, json.dumps([trial.number, trial.attempt, *what]).encode() + b"\n")


note("start")
if sys._getframe().f_back:  # Only a fork has the parent's frames above its own.
    note("forked")
try:
    fcntl.flock(
        os.open(ledger / f"lock-{trial.number}", os.O_RDWR | os.O_CREAT),
        fcntl.LOCK_EX | fcntl.LOCK_NB,
    )
except BlockingIOError:
    note("overlap")

quality = hpt.params()["quality"]
luck = random.Random(quality)
death = luck.randrange(1, 4 * STEPS) if trial.attempt == 1 else None
for step in range(1, STEPS + 1):
    time.sleep(luck.choice([0.01, 0.1, 0.3, 0.3]))
    metrics = {"score": quality * step, "noise": luck.random()}
    note("about to report", step, metrics)
    before = time.monotonic()
    try:
        try:
            hpt.report_metrics(metrics, step)
        finally:
            note("reported", step, metrics, time.monotonic() - before)
        print("step", step, "." * 2000)
    except BrokenPipeError:
        raise  # Its keeper was killed, which is the end of the job.
    except Exception as error:
        note("crashed", repr(error))
        raise
    if step == death:
        note("dying")
        os._exit(1) if step % 2 else os.kill(os.getpid(), signal.SIGKILL)
