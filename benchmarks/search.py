"""How many times fewer training steps than unpruned random search reach a good loss?

Replays each JSON table of learning curves in FOLDER under hpt's own search and under Optuna.
A proposed point trains as its nearest unused row, and the target is the table's tenth-best loss.
A gain is random search's median cost over the method's, as a geometric mean over the tables.
docs/benchmarks.md says where to get tables.
"""

import argparse
import functools
import json
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean

if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parent.parent)

from benchmarks import replay
from benchmarks.replay import Run, Table

Method = Callable[[Table, int], Run]


def cost(method: Method, seeds: int, table: Table, limit: float) -> float:
    return replay.median_cost([method(table, seed) for seed in range(seeds)], limit)


def gains(tables: Sequence[Table], costs: Sequence[float]) -> list[float]:
    return [table.budget / spent for table, spent in zip(tables, costs, strict=True)]


def measure(
    pool: Executor, tables: Sequence[Table], options: argparse.Namespace
) -> dict[str, list[float]]:
    """Return each method's cost on each table."""

    def costs(method: Method, limits: Sequence[float]) -> list[float]:
        return list(pool.map(functools.partial(cost, method, options.seeds), tables, limits))

    budgets = [table.budget for table in tables]
    ours = functools.partial(
        replay.run_hpt,
        pause=not options.no_pause,
        restart_cost=options.restart_cost,
        told_end=not options.no_max_step,
    )
    found = {"hpt": costs(ours, budgets)}
    best: list[float] = []
    for name in () if options.no_optuna else replay.OPTUNA:
        method = functools.partial(replay.run_optuna, method=name)
        if best and not options.all:
            # A limit can only lower a cost. So a method that loses even under one has lost.
            limits = [min(spent + 1, budget) for spent, budget in zip(best, budgets, strict=True)]
            if geometric_mean(costs(method, limits)) > geometric_mean(best):
                continue
        found[name] = costs(method, budgets)
        best = min(best or found[name], found[name], key=geometric_mean)
    return found


def parse() -> tuple[argparse.Namespace, list[Table]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER")
    add("--json", action="store_true", help="print only hpt's gain and Optuna's best")
    add("--seeds", type=int, default=100, help="runs of each method on each table (100)")
    add("--no-pause", action="store_true", help="prune, and never pause")
    add("--restart-cost", type=float, default=0, metavar="STEPS", help="charged per resumption (0)")
    add("--no-max-step", action="store_true", help="leave hpt to find where training ends")
    add("--no-optuna", action="store_true", help="measure only hpt, which is much quicker")
    add("--all", action="store_true", help="finish Optuna's combinations that cannot be its best")
    add("--jobs", type=int, default=os.cpu_count() or 1, help="processes (one for each core)")
    options = parser.parse_args()
    if min(options.seeds, options.jobs) < 1 or not options.restart_cost >= 0:
        parser.error("--seeds and --jobs must be 1 or more, and --restart-cost 0 or more.")
    tables = []
    for path in sorted(options.folder.glob("*.json")):
        try:
            tables.append(Table(path))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            parser.error(
                f"{path} is no table ({error!r}). It must list {replay.GOOD_ROWS} or more rows "
                'like {"hp": {"lr": 0.1}, "valid": {"loss": [0.9, 0.7, 0.6]}}.'
            )
    if not tables:
        parser.error(f"{options.folder} holds no .json table. See docs/benchmarks.md.")
    return options, tables


def main() -> None:
    options, tables = parse()
    with ProcessPoolExecutor(min(options.jobs, len(tables))) as pool:
        found = {name: gains(tables, c) for name, c in measure(pool, tables, options).items()}
    means = {name: geometric_mean(each) for name, each in found.items()}
    if options.json:
        theirs = [mean for name, mean in means.items() if name != "hpt"]
        shown = {"hpt": means["hpt"]} | ({"optuna": max(theirs)} if theirs else {})
        print(json.dumps({name: round(gain, 2) for name, gain in shown.items()}))
        return
    rows = [(table.name, [each[n] for each in found.values()]) for n, table in enumerate(tables)]
    rows.append(("geometric mean", list(means.values())))
    width = max(len(name) for name, _ in rows)
    print(" " * width, *(f"{name:>14}" for name in found))
    for name, row in rows:
        print(name.ljust(width), *(f"{gain:13.1f}x" for gain in row))
    if beaten := [name for name in replay.OPTUNA if name not in found and not options.no_optuna]:
        print(f"Stopped once they could not be Optuna's best: {', '.join(beaten)}. See --all.")


if __name__ == "__main__":
    main()
