"""How much training does a revised or warm-started study need, as a share of a new study's?

    python -m benchmarks.going_on FOLDER [--methods pause none] [--cases warm shuffled]

The tables, the goal (a fully trained row among the table's best 1%), the cut-off and the means are
those of `benchmarks.judge`. Below 1 is better than starting anew.

revised        30 trials in one half of one range, which is then widened to the whole. The seed
               picks the half. Only the training after the revision counts, and a run that had
               reached the goal before it is left out, since it needs none.
revised-hard   The same, from the halves that have the fewest of the best 1%: mostly none.
warm           A warm start from 30 random rows of the table, with their last values. A row among
               them counts only if the study trains it.
warm-hard      The same, from rows that are not among the best 1%.
shuffled       The rows of `warm`, with their values in a random order.
reversed       The same rows, with the best value given to the worst, and so on.
"""

import argparse
import copy
import json
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks import judge, tuners
from hpt_orchestrator.model.priors import Prior
from hpt_orchestrator.model.study import Lineage
from hpt_orchestrator.search.revision import point_state

EARLIER = 30
METHODS = {
    "pause": {"pruner": tuners.PAUSING},
    "auto": {"pruner": {"name": "auto"}},
    "none": {"pruner": None},
    "tpe": {"pruner": None, "sampler": "tpe"},
}


class Cost(NamedTuple):
    steps: float
    """After the revision, if there is one. It is 0 if the goal was reached before."""
    before: float = 0


def _file(method, bench):
    keys = METHODS[method]
    return keys | tuners.study_file(bench, keys["pruner"])


def _cost(study, bench, seed, stored):
    with suppress(judge.Over):
        for _ in tuners.drive(study, bench, seed, stored):
            pass
    return bench.spent if bench.has_arrived else bench._table.limit


def new(table, method, seed, priors=None):
    bench = judge.Bench(table, None, 0)
    study = replace(tuners.read(_file(method, bench)), priors=priors)
    return Cost(_cost(study, bench, seed, tuners.Stored()))


def warm(table, method, seed, hard=False, scores=lambda values, random: values):
    random = np.random.default_rng([seed, EARLIER])
    last = table.curves[:, -1]
    usable = np.isfinite(last) & (table.ranks > hard * table.good_rank)
    rows = random.choice(np.flatnonzero(usable), EARLIER, replace=False)
    kinds = {name: int if choices else float for name, choices in table.choices.items()}
    priors = (
        Prior({name: kinds[name](v) for name, v in zip(kinds, point, strict=True)}, (float(value),))
        for point, value in zip(table.points[rows], scores(last[rows], random), strict=True)
    )
    return new(table, method, seed, tuple(priors))


def halves(table, hard):
    """Return each half of a range: its name, its ends, and which rows lie in it."""
    found = [
        (name, ends, inside)
        for (name, choices), column in zip(table.choices.items(), table.points.T, strict=True)
        for ends, inside in (((0.0, 0.5), column <= 0.5), ((0.5, 1.0), column > 0.5))
        if not choices and inside.sum() >= EARLIER
    ]
    good = [(table.ranks[inside] <= table.good_rank).sum() for *_, inside in found]
    return [half for half, n in zip(found, good, strict=True) if not hard or n == min(good)]


def revised(table, method, seed, hard=False):
    found = halves(table, hard)
    name, (low, high), inside = found[seed % len(found)]
    # No point of the first part may train as a row from the other half.
    half = copy.copy(table)
    half.points = np.where(inside[:, None], table.points, np.inf)
    half.limit = float("inf")
    bench, stored = judge.Bench(half, None, 0), tuners.Stored()
    first = _file(method, bench) | {"trials": EARLIER}
    first["parameters"][name] = {"min": low, "max": high}
    _cost(tuners.read(first), bench, seed, stored)
    before = bench.spent
    if bench.has_arrived:
        return Cost(0, before)

    bench._table, bench.spent = table, 0.0
    stored.points = [replace(p, search_state=point_state(p.search_state)) for p in stored.points]
    study = replace(tuners.read(_file(method, bench)), lineage=Lineage(2, len(stored.points)))
    return Cost(_cost(study, bench, seed, stored), before)


CASES = {
    "revised": revised,
    "revised-hard": partial(revised, hard=True),
    "warm": warm,
    "warm-hard": partial(warm, hard=True),
    "shuffled": partial(warm, scores=lambda values, random: random.permutation(values)),
    "reversed": partial(warm, scores=lambda v, random: np.sort(v)[::-1][v.argsort().argsort()]),
}


def run(case, method, job):
    path, seed = job
    return CASES.get(case, new)(judge.load(path), method, seed)


def compare(tables, costs, new_costs):
    """Both have a list of runs for each table. Return the shares of the new studies' training."""
    after, total = {}, {}
    for table, runs, others in zip(tables, costs, new_costs, strict=True):
        anew = geometric_mean(one.steps for one in others)
        total[table.name] = geometric_mean(one.before + one.steps for one in runs) / anew
        if needed := [one.steps for one in runs if one.steps]:
            after[table.name] = geometric_mean(needed) / anew
    share, families = judge.by_family(tables, after)
    return {
        "share": share,
        "total": judge.by_family(tables, total)[0],
        "left_out": float(np.mean([not one.steps for runs in costs for one in runs])),
        "families": families,
        "tables": after,
    }


def _line(method, case, found):
    if found["share"] is None:
        return f"{method}, {case}: every run had reached the goal before its revision"
    each = ", ".join(f"{name} {share:.2f}" for name, share in found["families"].items())
    line = f"{method}, {case}: {found['share']:.2f} ({each}); "
    line += f"worst table {max(found['tables'].values()):.2f}"
    if case.startswith("revised"):
        line += f"; {found['left_out']:.0%} left out; with the first part {found['total']:.2f}"
    return line


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["pause", "none"])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=[*CASES])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--json", action="store_true", help="a line for each method and case")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.json"))
    if not paths:
        parser.error(f"{options.folder} holds no table (*.json)")
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    with ProcessPoolExecutor(options.processes) as pool:

        def costs(case, method):
            runs = [pool.map(partial(run, case, method), [(p, s) for s in seeds]) for p in paths]
            return [[*one] for one in runs]

        for method in options.methods:
            anew = costs("new", method)
            for case in options.cases:
                found = compare([*map(judge.load, paths)], costs(case, method), anew)
                named = {"method": method, "case": case} | found
                print(json.dumps(named) if options.json else _line(method, case, found), flush=True)


if __name__ == "__main__":
    main()
