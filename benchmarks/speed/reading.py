"""The memory that it takes to print or export every report of a study."""

import sys
from pathlib import Path

from benchmarks.speed import made_up
from benchmarks.speed.running import BenchmarkError
from benchmarks.speed.table import Figure, Line

_COMMANDS = (("metrics", "--json"), ("export", "--format", "json"))
# A process inherits its parent's peak, so a small one starts the command, and counts its reports.
_MEASURE = """
import resource, subprocess, sys
command = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
reports = sum(b'"name": "accuracy"' in line for line in command.stdout)
if command.wait():
    sys.exit(command.returncode)
print(reports, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def peak_megabytes(folder: Path, command: tuple[str, ...], reports: int) -> float:
    process = made_up.start_hpt(folder, *command, through=(sys.executable, "-c", _MEASURE))
    printed, kibibytes = map(int, made_up.output_of(process).split())
    if printed != reports:
        raise BenchmarkError(f"`hpt {command[0]}` gave {printed} of {reports} reports.")
    return kibibytes * 1024 / 1e6


def _peaks(trials: int, steps: int) -> list[float]:
    with made_up.project(trials, steps) as folder:
        return [peak_megabytes(folder, command, trials * steps) for command in _COMMANDS]


def export(
    _peers: Path | None, trials: int = 30, steps: tuple[int, int] = (1000, 10_000)
) -> list[Line]:
    few, many = steps
    return [
        Line(
            f"Peak memory of `hpt {' '.join(command)}`, {trials * many:,} reports",
            Figure("hpt", [large], "MB"),
            Figure(f"at {trials * few:,} reports", [small], "MB"),
            1.2,
        )
        for command, small, large in zip(
            _COMMANDS, _peaks(trials, few), _peaks(trials, many), strict=True
        )
    ]
