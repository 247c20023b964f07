"""How soon a large study's page is usable: `python -m benchmarks.dashboard`.

The store is filled directly, with made-up results. Each run starts a new `hpt ui` and a new browser
profile, so neither has anything cached. The clock starts when the idle browser is sent to the link.
"Usable" is when the table and the learning curves are drawn, and a click has sorted the table.
"""

import argparse
import contextlib
import math
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from hpt_orchestrator.model.reasons import Cause
from tests.support.project import Project
from tests.support.studies import make_study
from tests.web.browser import DRAWN, chromium, new_page, wait_until
from tests.web.stores import MadeUp

LIMIT_SECONDS = 3.0
_LINE = "usable in {:.2f} s, having used {:.2f} s of CPU; every view drawn in {:.2f} s."
_SORT_ONCE_DRAWN = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector("#curves .js-line")) {
        if (performance.now() > 120_000) throw new Error("The curves were never drawn.");
        await new Promise((resolve) => setTimeout(resolve, 10));
    }
    document.querySelector("#trials th button").click();
    await frame();
    await frame();
    return document.querySelector("#trials td").textContent;
}"""
_PARALLEL = 16
_PARAMETERS = {
    "lr": {"min": 1e-5, "max": 1e-1, "log": True},
    "weight_decay": {"min": 1e-6, "max": 1e-2, "log": True},
    "dropout": {"min": 0.0, "max": 0.5},
    "layers": {"min": 2, "max": 12},
    "batch_size": [32, 64, 128, 256],
    "optimizer": ["sgd", "adam", "lion"],
}


def fill(project: Project, trials: int, reports: int) -> None:
    """A third of the trials are pruned at a quarter of the steps, and one in fifty fails."""
    draw = random.Random(0)
    study = make_study(parameters=_PARAMETERS, trials=trials, resources={"gpus": 1})
    made, curves = MadeUp(study, _PARALLEL), []
    full = math.ceil(reports / sum(0.25 if number % 3 == 1 else 1 for number in range(trials)))
    for number in range(trials):
        params = {
            "lr": 10 ** draw.uniform(-5, -1),
            "weight_decay": 10 ** draw.uniform(-6, -2),
            "dropout": draw.uniform(0, 0.5),
            "layers": draw.randint(2, 12),
            **{name: draw.choice(_PARAMETERS[name]) for name in ("batch_size", "optimizer")},
        }
        top = 0.9 - 0.04 * (math.log10(params["lr"]) + 3) ** 2 + 0.005 * params["layers"]
        steps = math.ceil(full / 4) if number % 3 == 1 else full
        rise = (1 - math.exp(-6 * step / full) for step in range(1, steps + 1))
        curves.append([top * share + 0.01 * draw.random() for share in rise])
        ending = ("pruned", Cause.PRUNED) if steps < full else ("succeeded", None)
        ending = ("failed", Cause.OUT_OF_MEMORY) if number % 50 == 49 else ending
        made.add(params, curves[-1][-1:], steps, *ending)
    with contextlib.closing(project.home.open_store()) as store:
        study_id = made.write(store)
    # Trials that run side by side have their reports mixed in the table, as here.
    rows = (
        (study_id, number, step, step + 1, curves[number][step])
        for first in range(0, trials, _PARALLEL)
        for step in range(full)
        for number in range(first, min(first + _PARALLEL, trials))
        if step < len(curves[number])
    )
    with contextlib.closing(sqlite3.connect(project.home.url)) as database, database:
        database.executemany(
            "INSERT INTO reports (study_id, trial, sequence, step, value, attempt, writer, name,"
            " time, hidden) VALUES (?, ?, ?, ?, ?, 1, 'w', 'score', 0, 0)",
            rows,
        )
    print(f"Stored {trials:,} trials and {sum(map(len, curves)):,} reports.", flush=True)


def _cpu_seconds() -> float:
    """Of the server, the browser and its driver together. Other load changes this little."""
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total


def _wait_for_quiet() -> None:
    """A browser is busy for a while after it opens a new profile, which is not the page's doing."""
    for _ in range(60):
        before = _cpu_seconds()
        time.sleep(0.5)
        if _cpu_seconds() - before < 0.03:
            return


def measure(project: Project, browser, screenshot: Path | None) -> tuple[float, float, float]:
    """Return the seconds until it is usable, the CPU seconds by then, and until all is drawn."""
    ui = project.start("ui", "--listen", "127.0.0.1:0")
    link = ui.wait_for_output(r"http://\S+")[0]
    page = new_page(browser)
    _wait_for_quiet()
    cpu_before, start = _cpu_seconds(), time.perf_counter()
    page.goto(f"{link}&study=s", wait_until="commit")
    first = page.evaluate(_SORT_ONCE_DRAWN)
    usable, cpu = time.perf_counter() - start, _cpu_seconds() - cpu_before
    wait_until(page, DRAWN)
    complete = time.perf_counter() - start
    assert first.startswith("0") and not page.errors, (first, page.errors)
    if screenshot:
        page.screenshot(path=screenshot, full_page=True)
    page.close()
    ui.process.terminate()
    ui.wait()
    return usable, cpu, complete


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000)
    parser.add_argument("--reports", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--screenshot", type=Path)
    asked = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Project(Path(folder))) as project,
        chromium() as browser,
    ):
        fill(project, asked.trials, asked.reports)
        runs = []
        for _ in range(asked.runs):
            runs.append(measure(project, browser, asked.screenshot))
            print(_LINE.format(*runs[-1]), flush=True)
    usable, *rest = map(statistics.median, zip(*runs, strict=True))
    print(f"Median: {_LINE.format(usable, *rest)} The limit is {LIMIT_SECONDS} s.")
    sys.exit(usable >= LIMIT_SECONDS)


if __name__ == "__main__":
    main()
