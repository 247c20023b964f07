"""Runs a study through kills of its orchestrator and other faults, then audits it.

It moves itself into network and mount namespaces of its own, so its firewall rule and its full
disk touch nothing else. The seed fixes the order of faults, but not where the study is by then.
"""

import argparse
import contextlib
import itertools
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.chaos.audit import audit
from tests.chaos.faults import Faults
from tests.support.postgres import Postgres
from tests.support.project import Project
from tests.support.waiting import wait_for

PORT = 7420


def torment(project, faults, arguments):
    """Return how often each fault struck."""
    luck, struck = random.Random(arguments.seed), Counter()
    kinds = (*Faults.ALL, "kill_parent") if arguments.preload else Faults.ALL
    order = itertools.cycle(luck.sample(kinds, len(kinds)))
    fault = next(order)
    for life in itertools.count(1):
        if struck["kill -9"] >= arguments.kills and struck.keys() >= set(kinds):
            break
        assert life < 4 * arguments.kills + 20, f"The trials ran out before the faults: {struck}"
        # Trials are handed out as the kills go, so that the last kill too meets a running study.
        allowed = min(
            math.ceil(arguments.trials * life / (1.4 * arguments.kills)) + 3, arguments.trials
        )
        run = project.start(
            "run", "study.yaml", "--listen", f"127.0.0.1:{PORT}", "--trials", allowed
        )
        process = run.process

        def kill(process=process):
            if process.poll() is None:
                struck["kill -9"] += 1
                process.kill()
            process.wait()

        if luck.random() < 0.25:
            time.sleep(luck.uniform(0, 2))  # Somewhere in its start-up.
        else:
            run.wait_for_output("Study s:")
            time.sleep(luck.uniform(0, 0.8))
            faults.missed = process.poll() is not None
            with getattr(faults, fault)(process):
                time.sleep(luck.uniform(0.3, 1.5))
                if luck.random() < 0.3:
                    kill()
            if not faults.missed:
                struck[fault] += 1
                fault = next(order)
            time.sleep(luck.uniform(0, 1.5))
        kill()
        assert process.returncode in (0, -9), run.output
        assert "Traceback" not in run.output, run.output
    return struck


def run_on(store, folder, arguments):
    project, ledger = Project(folder), folder / "ledger"
    ledger.mkdir()
    project.home.path.mkdir()
    with contextlib.ExitStack() as stack:
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=96m", "state", project.home.path], check=True
        )
        stack.callback(subprocess.run, ["umount", "--lazy", project.home.path], check=True)
        postgres = Postgres(folder) if store == "postgresql" else None
        if postgres is not None:
            stack.callback(postgres.crash)
            project.env["HPT_DB"] = postgres.new_database()
        stack.callback(project.close)
        project.study(
            command=["python", str(Path(__file__).with_name("trial.py")), str(ledger)],
            parameters={"quality": {"min": 0.0, "max": 1.0}},
            sampler="random",
            pruner={"name": "asha", "min_step": 3, "max_step": 9, "reduction_factor": 2},
            trials=arguments.trials,
            parallel=4,
            retries=1,
            stop_grace="2s",
            seed=arguments.seed,
            local={"preload": arguments.preload},
        )
        struck = torment(project, Faults(project, PORT, postgres), arguments)
        project.run()
        with contextlib.suppress(AssertionError):  # The audit counts them.
            wait_for(lambda: not project.processes(), seconds=3)
        happened, faults = audit(project, ledger, arguments.trials)
        faults["preload not as asked"] = int(bool(happened["forks"]) != arguments.preload)
    for title, counts in (("faults", struck), ("study", happened), ("audit", faults)):
        print(
            f"{store} {title}:", ", ".join(f"{name} {n}" for name, n in counts.items()), flush=True
        )
    return not any(faults.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--store", choices=["sqlite", "postgresql"], action="append")
    parser.add_argument("--preload", action="store_true", help="fork trials, and kill the parent")
    parser.add_argument("--in-namespaces", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.in_namespaces:
        again = [sys.executable, "-m", "tests.chaos", *sys.argv[1:], "--in-namespaces"]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", "--mount", *again])

    os.environ["PATH"] += ":/usr/sbin:/sbin"
    for name in [name for name in os.environ if name.startswith("HPT_")]:
        del os.environ[name]
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    print(f"seed {arguments.seed}", flush=True)
    results = []
    for store in arguments.store or ["sqlite", "postgresql"]:
        with tempfile.TemporaryDirectory() as folder:
            results.append(run_on(store, Path(folder), arguments))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
