"""How many times less training than unpruned random search does a tuner need for as good a model?

    python -m benchmarks.judge FOLDER MODULE:FUNCTION... [--trials N] [--restart-cost STEPS]

A tuner is a function `(bench, seed)` that trains on the `Bench` until it is done or that raises
`Over`. It sees only the space and the values that it has paid for. Only a trial that was trained to
the last step counts, by its last value, as with `hpt best`.

By default a run lasts until it has such a trial among the table's best 1%, and the gain is random
search's cost over the tuner's. A run is cut off at three times random search's median, or at 1,000
trials, and then costs those steps: a gain near 0.3 means that it never arrived.

With `--trials N` a run is a study of N trials. The gain is the training with which random search
would end on as high a row, over the training that the study took.

Costs and ranks are geometric means over runs. A family's gain is the geometric mean over its
tables, and the overall figure that over the families.
"""

import argparse
import importlib
import json
import math
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import geometric_mean

import numpy as np

TOP_SHARE = 0.01
CUT_OFF = 3
MOST_TRIALS = 1000


class Over(Exception):
    pass


class Table:
    def __init__(self, path):
        data = json.loads(path.read_text())
        rows = data["rows"]
        self.family, self.name = data["family"], data["name"]
        self.curves = np.array([row["curve"] for row in rows], dtype=float)
        self.rows, self.steps = self.curves.shape
        self.choices, columns = {}, []
        for name in data["space"]:
            values = [row["params"][name] for row in rows]
            if all(isinstance(value, int | float) for value in values):
                order = np.sort(values)
                middle = (
                    np.searchsorted(order, values) + np.searchsorted(order, values, "right")
                ) / 2
                self.choices[name], column = 0, middle / self.rows
            else:
                kinds, column = np.unique([str(value) for value in values], return_inverse=True)
                self.choices[name] = len(kinds)
            columns.append(column)
        self.points = np.array(columns, dtype=float).T
        last = np.nan_to_num(self.curves[:, -1], nan=np.inf)
        self.ranks = np.searchsorted(np.sort(last), last) + 1
        self.good_rank = math.ceil(TOP_SHARE * self.rows)

        missed = self._missed((self.ranks <= self.good_rank).sum())
        most = CUT_OFF * int((missed > 0.5).sum())
        self.limit = most * self.steps
        self.random_draws = math.exp(
            -np.diff(missed) @ np.log(np.minimum(np.arange(1, len(missed)), most))
        )

    def _missed(self, wanted):
        """By draws so far, the chance that random search has none of so many rows."""
        return np.cumprod([1, *np.clip(1 - wanted / np.arange(self.rows, 0, -1), 0, 1)])

    def draws_for(self, rank):
        """Return the draws after which random search's best has this rank, as a geometric mean."""
        rises = np.diff(np.log(np.sort(self.ranks)))
        logs = sum(rise * self._missed(wanted) for wanted, rise in enumerate(rises, 1))
        draws = np.arange(1, (logs > 0).sum() + 1)
        return float(np.interp(-math.log(rank), -logs[draws], draws))


class Bench:
    """A point trains as its nearest unused row. Once all are used, all are unused again."""

    def __init__(self, table, trials, restart_cost):
        self.space = dict(table.choices)
        """By name, a number of choices (a value is the index), or 0 for a range from 0 to 1."""
        self.steps, self.trials = table.steps, trials or MOST_TRIALS
        self.restart_cost = restart_cost
        """In steps, charged for each start and each resumption."""
        self.spent = 0.0
        self._table, self._open_ended, self._rank = table, not trials, table.rows
        self._rows, self._done, self._current = [], [], None

    @property
    def has_arrived(self):
        """Whether a fully trained trial is among the table's best. Tuners may not ask."""
        return self._rank <= self._table.good_rank

    def start(self, params):
        """Return the new trial's number."""
        if len(self._rows) == self.trials:
            raise Over
        apart = np.abs(self._table.points - [params[name] for name in self.space])
        distance = (np.where([*self.space.values()], apart > 0, apart) ** 2).sum(1)
        distance[self._rows[len(self._rows) // len(distance) * len(distance) :]] = np.inf
        self._rows.append(int(distance.argmin()))
        self._done.append(0)
        return len(self._rows) - 1

    def step(self, trial):
        """Train one more step, and return its value, which is NaN if the trial has diverged."""
        table, row = self._table, self._rows[trial]
        self.spent += 1 + self.restart_cost * (trial != self._current)
        self._current = trial
        self._done[trial] += 1
        if self._done[trial] == self.steps:
            self._rank = min(self._rank, table.ranks[row])
        if self._open_ended and (self.spent >= table.limit or self.has_arrived):
            raise Over
        return float(table.curves[row, self._done[trial] - 1])


load = cache(Table)


def run(job):
    """Return the cost, and the rank of the best fully trained row."""
    path, tuner, seed, options = job
    module, function = tuner.split(":")
    table = load(path)
    bench = Bench(table, options.trials, options.restart_cost)
    with suppress(Over):
        getattr(importlib.import_module(module), function)(bench, seed)
    return bench.spent if options.trials or bench.has_arrived else table.limit, bench._rank


def by_family(tables, figures):
    """Return the overall mean and each family's. `figures` are by a table's name."""
    families = defaultdict(list)
    for table in tables:
        if table.name in figures:
            families[table.family].append(figures[table.name])
    means = {family: geometric_mean(found) for family, found in families.items()}
    return geometric_mean(means.values()) if means else None, means


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("tuners", nargs="+")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--restart-cost", type=float, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    sys.path.insert(1, os.getcwd())
    paths, found = sorted(options.folder.glob("*.json")), {}
    with ProcessPoolExecutor() as pool:
        for tuner in options.tuners:
            jobs = [(path, tuner, seed, options) for path in paths for seed in range(options.seeds)]
            runs = np.exp(np.log([*pool.map(run, jobs)]).reshape(len(paths), -1, 2).mean(1))
            tables, tops = {}, []
            for table, (spent, rank) in zip(map(load, paths), runs, strict=True):
                draws = table.draws_for(rank) if options.trials else table.random_draws
                tables[table.name] = draws * (table.steps + options.restart_cost) / spent
                tops.append(100 * rank / table.rows)
            gain, families = by_family(map(load, paths), tables)
            top = geometric_mean(tops)
            found[tuner] = {
                "gain": gain,
                "top_percent": top,
                "families": families,
                "tables": tables,
            }
            if not options.json:
                each = ", ".join(f"{name} {gain:.1f}" for name, gain in families.items())
                print(
                    f"{tuner}: {gain:.2f}x ({each}); worst table {min(tables.values()):.1f}; "
                    f"winner in the top {top:.1f}%",
                    flush=True,
                )
    if options.json:
        print(json.dumps(found))


if __name__ == "__main__":
    main()
