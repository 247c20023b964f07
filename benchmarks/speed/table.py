"""Figures, the targets that their ratios are held to, and the two ways to print them."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if value < 1000 else f"{float(f'{value:.3g}'):,.0f}"


@dataclass(frozen=True)
class Figure:
    label: str
    samples: Sequence[float]
    unit: str

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    def __str__(self) -> str:
        low, high = _rounded(min(self.samples)), _rounded(max(self.samples))
        spread = f" ({low} to {high})" if low != high else ""
        return f"{self.label} {_rounded(self.median)} {self.unit}{spread}"

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "median": self.median}


@dataclass(frozen=True)
class Line:
    """Holds our figure, divided by the other, to a target. With no other it only informs."""

    measure: str
    ours: Figure
    other: Figure | None
    target: float
    at_least: bool = False
    context: Sequence[Figure] = ()

    @property
    def ratio(self) -> float | None:
        return None if self.other is None else self.ours.median / self.other.median

    @property
    def met(self) -> bool | None:
        if self.ratio is None:
            return None
        return self.ratio >= self.target if self.at_least else self.ratio <= self.target

    def as_json(self) -> dict[str, Any]:
        return {
            "measure": self.measure,
            "hpt": self.ours.as_json(),
            "against": self.other and self.other.as_json(),
            "ratio": self.ratio,
            "at_least" if self.at_least else "at_most": self.target,
            "met": self.met,
            "context": [figure.as_json() for figure in self.context],
        }


def _ratio(value: float) -> str:
    return f"1/{_rounded(1 / value)}" if 0 < value <= 0.5 else _rounded(value)


def markdown(lines: Sequence[Line]) -> str:
    rows = [["Measure", "hpt", "Against", "Ratio", "Target", "Also seen"], ["---"] * 6]
    for line in lines:
        target = f"{'at least' if line.at_least else 'at most'} {_ratio(line.target)}"
        outcome = {True: "met", False: "**missed**", None: "not compared"}[line.met]
        rows.append(
            [
                line.measure,
                str(line.ours).removeprefix("hpt "),
                str(line.other or ""),
                "" if line.ratio is None else _ratio(line.ratio),
                f"{target}: {outcome}",
                "; ".join(map(str, line.context)),
            ]
        )
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
