"""How often are importances shown, and how often do they then mislead?

    python -m benchmarks.importances [FOLDER] [--functions 20] [--seeds 2]

hpt's samplers and pruners search made-up functions, pure noise, and the folder's recorded curves.
A parameter's true worth is how far the last value moves when it alone is drawn again. For a table,
scikit-learn's extra trees, fitted to all its rows, give that. Importances mislead if they put a
parameter above one that is clearly worth more, in the values and also in their ranks.
"""

import argparse
import math
import random
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import judge, tuners
from hpt_orchestrator.model.curve import Series
from hpt_orchestrator.model.dimensions import position, searched
from hpt_orchestrator.model.reasons import Cause, Reason
from hpt_orchestrator.model.records import TrialState
from hpt_orchestrator.search.importances.shares import importances

SIZES = (20, 40, 100)
SEARCHES = (("random", None), ("tpe", None), ("tpe", "asha"), ("tpe", "median"), ("auto", "auto"))
DOMAINS = (
    {"min": 1e-5, "max": 1.0, "log": True},
    {"min": 0.0, "max": 1.0},
    {"min": 1, "max": 8},
    {"min": 16, "max": 512, "log": True},
    ["a", "b", "c"],
    [False, True],
)
DRAWS = 4000


class Function:
    """Bowls, slopes and cliffs of unlike sizes. Some interact, diverge, or speed training up."""

    steps, restart_cost = 9, 0

    def __init__(self, seed, is_noise=False):
        self.draw = draw = random.Random(f"function {seed}")
        self.parameters = {f"p{at}": draw.choice(DOMAINS) for at in range(draw.randint(3, 7))}
        self.parameters["p0"] = DOMAINS[0]
        self.as_written = self.parameters
        self._domains = searched(study_of(self.parameters).space)
        sizes = [0.3, *(draw.choice([0.3, 0.15, 0.05, 0.02, 0]) for _ in self._domains)][:-1]
        draw.shuffle(sizes)
        self._terms = [(size * (not is_noise), draw.randrange(3), draw.random()) for size in sizes]
        self._pair = draw.sample(range(len(sizes)), 2)
        self._joint, self._pace, diverges = (
            not is_noise and draw.random() < chance for chance in (0.4, 0.5, 0.3)
        )
        self._limit = 0.85 if diverges else 1
        self._noise = draw.choice([0.002, 0.01, 0.03])
        self._is_skewed = is_noise and draw.random() < 0.5
        self._trials = []

    def last(self, places):
        total = self._joint * 0.6 * np.prod(places[:, self._pair] - 0.5, axis=1)
        for (size, shape, at), x in zip(self._terms, places.T, strict=True):
            bowl = ((x - at) / max(at, 1 - at)) ** 2
            total += size * (bowl, x, 0.5 + np.tanh(12 * (x - 0.2 - 0.6 * at)) / 2)[shape]
        return np.where(places[:, 0] > self._limit, np.nan, total)

    def truths(self):
        draw, sizes = np.random.default_rng(0), [one.size for one in self._domains.values()]
        columns = [
            draw.integers(n, size=DRAWS) / (n - 1) if n and n < 9 else draw.random(DRAWS)
            for n in sizes
        ]
        places = np.array(columns).T
        known = self.last(places)
        return [worths(lambda x, s=s: s(self.last(x)), places) for s in scales(known)]

    def start(self, params):
        place = np.array([[position(one, params[name]) for name, one in self._domains.items()]])
        luck = self.draw.lognormvariate(0, 1) if self._is_skewed else self.draw.gauss(0, 1)
        last = self.last(place)[0] + self._noise * luck
        behind = 0.5 + self._pace * 0.3 * (0.5 - place[0, 0]) + self.draw.gauss(0, 0.02)
        curve = [
            last + (behind - last / 2) * (9 / step - 1) / 8 + self.draw.gauss(0, self._noise / 2)
            for step in range(1, 10)
        ]
        self._trials.append((params, iter(curve)))
        return len(self._trials) - 1

    def step(self, trial):
        return float(next(self._trials[trial][1]))

    def params(self, trial):
        return self._trials[trial][0]


class Recorded(judge.Bench):
    def __init__(self, path):
        super().__init__(judge.load(path), max(SIZES), 0)
        self.parameters = tuners.study_file(self, None)["parameters"]
        self.truths = lambda: table_truths(path)
        # The judge makes a range of any number. A user would list one that has few values.
        columns = zip(self.space.items(), map(np.unique, self._table.points.T), strict=True)
        few = {name: v.tolist() for (name, choices), v in columns if not choices and len(v) < 9}
        self.as_written = self.parameters | few

    def params(self, trial):
        """Those of the row that it trained as."""
        row = zip(self.space.items(), self._table.points[self._rows[trial]], strict=True)
        return {name: int(value) if choices else float(value) for (name, choices), value in row}


@cache
def table_truths(path):
    from sklearn.ensemble import ExtraTreesRegressor

    table = judge.load(path)
    last, places = table.curves[:, -1], np.resize(table.points, (DRAWS, table.points.shape[1]))
    trees = ExtraTreesRegressor(100, min_samples_leaf=3, random_state=0)
    return [worths(trees.fit(table.points, s(last)).predict, places) for s in scales(last)]


def scales(known):
    """Return two readings of a value: capped at the worst tenth of these, and its rank in them."""
    order = np.sort(known[np.isfinite(known)])
    return lambda values: np.fmin(values, np.quantile(order, 0.9)), order.searchsorted


def worths(function, places):
    others, before = np.random.default_rng(1).permutation(places), function(places)
    changed = (np.where(own, others, places) for own in np.eye(places.shape[1], dtype=bool))
    return np.array([math.sqrt(np.mean((function(one) - before) ** 2)) for one in changed])


def misleads(shares, truths):
    """Clearly more is twice as much, and more by a fifth of the largest worth."""
    more = [(w[:, None] > 2 * w) & (w[:, None] - w > w.max() / 5) for w in truths]
    return bool((np.all(more, axis=0) & (shares[:, None] < shares)).any())


def study_of(parameters, sampler="random", pruner=None, steps=None):
    return tuners.read(
        {
            "name": "s",
            "command": "train",
            "parameters": parameters,
            "objective": {"metric": "loss", "goal": "minimize"},
            "trials": max(SIZES),
            "sampler": sampler,
            "pruner": pruner and {"name": pruner, "max_step": steps},
        }
    )


def simulate(bench, sampler, pruner, seed):
    """Return the study, its trials and their curves."""
    study, stored = study_of(bench.parameters, sampler, pruner, bench.steps), tuners.Stored()
    for _ in tuners.drive(study, bench, seed, stored):
        pass
    trials, curves = [], [Series() for _ in stored.curves]
    for number, trial in sorted(stored.ended.items()):
        reason = Reason(Cause.PRUNED, "") if trial.state is TrialState.PRUNED else trial.reason
        trials.append(replace(trial, params=bench.params(number), reason=reason))
        for step, (value,) in stored.curves[number].items():
            curves[number].add(1, "", step, value)
    return study_of(bench.as_written), trials, curves


def cases(folder, functions, seeds, first):
    """Yield the kind of each study, what it is as `simulate` gives it, and its truths."""
    for at, (sampler, pruner) in enumerate(SEARCHES):
        numbers = [first + n * len(SEARCHES) + at for n in range(max(functions, seeds))]
        benches = [("functions", Function(n), n) for n in numbers[:functions]]
        benches += [("noise", Function(n, is_noise=True), n) for n in numbers[:functions]]
        for path in sorted(folder.glob("*.json")) if folder else ():
            benches += [("tables", Recorded(path), n) for n in numbers[:seeds]]
        for kind, bench, seed in benches:
            truths = None if kind == "noise" else bench.truths()
            label = f"{kind}, {'pruned' if pruner else 'unpruned'}"
            yield label, simulate(bench, sampler, pruner, seed), truths


def measure(studies, weigh=importances):
    counts = defaultdict(lambda: np.zeros(3, int))
    for label, (study, trials, curves), truths in studies:
        for size in SIZES:
            found = weigh(study, trials[:size], lambda number, _, c=curves: c[number])
            shares = np.array([found.get(name, 0) for name in searched(study.space)])
            is_wrong = bool(found) and (truths is None or misleads(shares, truths))
            counts[label, size] += 1, bool(found), is_wrong
    for label in sorted({label for label, _ in counts}):
        cells = ("{1} of {0} shown, {2} misled".format(*counts[label, size]) for size in SIZES)
        print(f"{label}: " + "; ".join(map("at {}, {}".format, SIZES, cells)), flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--functions", type=int, default=20, help="for each kind of search")
    parser.add_argument("--seeds", type=int, default=2, help="for each table and kind of search")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    measure(cases(options.folder, options.functions, options.seeds, options.first_seed))


if __name__ == "__main__":
    main()
