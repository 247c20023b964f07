"""How much sooner does hpt finish a top-1% model with several trials at a time?

The clock is simulated: a step takes one unit in every slot. A gain is over unpruned random search
in one slot, so that of `--slots 1` is the judge's own, and its cut-off applies to the clock.
"""

import argparse
import copy
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from benchmarks import judge, tuners


def time_to_arrive(path, slots, seed):
    table = copy.copy(judge.load(path))
    limit, table.limit = table.limit, float("inf")
    try:
        for now in tuners.replay(tuners.PAUSING, judge.Bench(table, None, 0), seed, slots):
            if now >= limit:
                break
    except judge.Over:
        return now
    return limit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slots", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--seeds", type=int, default=30)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for slots in options.slots:
            paths, tables = sorted(options.folder.glob("*.json")), {}
            for path in paths:
                table = judge.load(path)
                times = pool.map(partial(time_to_arrive, path, slots), range(options.seeds))
                random = table.random_draws * table.steps
                tables[table.name] = random / geometric_mean(times)
            overall, gains = judge.by_family(map(judge.load, paths), tables)
            each = ", ".join(f"{name} {gain:.1f}" for name, gain in gains.items())
            print(f"{slots} at a time: {overall:.2f}x ({each})", flush=True)


if __name__ == "__main__":
    main()
