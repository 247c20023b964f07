"""What `hpt compare` prints."""

from collections import defaultdict
from collections.abc import Sequence

from hpt_orchestrator.cli import tables
from hpt_orchestrator.cli.output import console, say, show
from hpt_orchestrator.client.comparison import Compared, Comparison
from hpt_orchestrator.model.wording import count, duration, listing, short

_ABSENT = "-"
_WIDEST_NAMES = 40


def print_comparison(comparison: Comparison) -> None:
    studies = comparison.studies
    _print_table(studies)
    _print_leaders(studies)
    for study in studies:
        for warning in study.best.warnings if study.best else ():
            say(f"\nWarning: {study.name}: {warning}", "yellow")
    if studies[1:]:
        say(
            "\nWhat differs" if comparison.differences else "\nTheir definitions are alike.", "bold"
        )
    for key, by_study in comparison.differences.items():
        holders = defaultdict(list)
        for name, value in by_study.items():
            holders[_ABSENT if value is None else value].append(name)
        say(f"  {key}")
        lengths = [len(", ".join(names)) for names in holders.values()]
        width = max((length for length in lengths if length <= _WIDEST_NAMES), default=0)
        for value, names in holders.items():
            say(f"    {', '.join(names):{width}}  {value}")


def _cells(study: Compared) -> dict[str, str]:
    """A parameter's label starts with spaces, so that none can be taken for another row."""
    best, cost = study.best, study.cost
    cells = {"state": study.state, "objective": ", ".join(study.objectives)}
    if best is not None:
        doubt = " (?)" if best.warnings else ""
        cells |= {
            "best": ", ".join(map(tables.number, best.values)) + doubt,
            "95% interval": tables.interval(best.interval),
            "from": f"point {best.point}, {count(best.runs, 'run')}"
            if best.runs > 1
            else f"trial {best.number}",
            **{f"  {name}": short(value) for name, value in best.params.items()},
        }
    return cells | {
        "trials": f"{cost.trials:,}",
        "steps": f"{cost.steps:,}",
        "training": duration(cost.seconds),
        "GPU hours": "" if cost.gpu_hours is None else short(cost.gpu_hours, 3),
    }


def _print_table(studies: Sequence[Compared]) -> None:
    cells = [_cells(study) for study in studies]
    params = dict.fromkeys(label for own in cells for label in own if label.startswith(" "))
    labels = ["state", "objective", "best", "95% interval", "from", *params]
    labels += ["trials", "steps", "training", "GPU hours"]
    labels = [label for label in labels if any(own.get(label) for own in cells)]
    if len({study.objectives for study in studies}) == 1 and studies[0].objectives:
        labels.remove("objective")
        say(f"Objective: {cells[0]['objective']}\n")
    room = console().width - tables.width(("", labels)) + tables.GAP
    groups: list[list[tables.Column]] = [[]]
    for study, own in zip(studies, cells, strict=True):
        column = study.name, [own.get(label) or _ABSENT for label in labels]
        if groups[-1] and sum(map(tables.width, [*groups[-1], column])) > room:
            groups.append([])
        groups[-1].append(column)
    for at, group in enumerate(groups):
        if at:
            say()
        rows = zip(labels, *(values for _, values in group), strict=True)
        show(tables.table(["", *(name for name, _ in group)], rows))


def _print_leaders(studies: Sequence[Compared]) -> None:
    leaders = defaultdict(list)
    for study in studies:
        if study.rank == 1:
            leaders[study.objectives[0]].append(study.name)
    lines = [f"Best score for {goal}: {listing(names)}." for goal, names in leaders.items()]
    if leaders:
        lines.append("A search's best is partly luck. `hpt confirm` measures it on fresh seeds.")
    if len({study.objectives[0] for study in studies if study.objectives}) > 1:
        lines.append("Studies with different objectives are not ranked against each other.")
    if lines:
        say("\n" + "\n".join(lines))
