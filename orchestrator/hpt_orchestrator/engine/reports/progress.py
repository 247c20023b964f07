"""What a trial has reported so far: which reports have arrived, and their summary."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hpt._records import ReportRecord
from hpt_orchestrator.model.collector import source_of
from hpt_orchestrator.model.curve import Curve, is_placeholder, opening
from hpt_orchestrator.model.records import Report, Summary
from hpt_orchestrator.model.study import Objective


@dataclass
class _Sequences:
    """The sequence numbers received from a writer: all up to `whole`, and a few out of order."""

    whole: int = 0
    early: set[int] = field(default_factory=set)

    def add(self, number: int) -> None:
        if number != self.whole + 1:
            self.early.add(number)
            return
        self.whole = number
        while self.whole + 1 in self.early:
            self.whole += 1
            self.early.remove(self.whole)

    def gaps(self) -> int:
        return max(self.early, default=self.whole) - self.whole - len(self.early)


class Progress:
    """Fed a trial's reports in the order in which they are stored, live or from the store."""

    def __init__(self, objectives: Sequence[Objective], reports: Iterable[Report] = ()) -> None:
        self.curves = {objective.metric: Curve(objective) for objective in objectives}
        self._first = next(iter(self.curves), None)
        self.span: tuple[Report, Report] | None = None
        """This attempt's first and latest report of the first objective."""
        self.recent: deque[Report] = deque(maxlen=3)
        """Its last few, without the hidden ones."""
        self.repeated = 0
        """How many of them had the step of the one before."""
        self.counts: Counter[str] = Counter()
        self._latest: dict[str, tuple[int, int, float]] = {}
        self._steps_run: int | None = None
        self._attempt = self._refused = 0
        self._writers: defaultdict[str, _Sequences] = defaultdict(_Sequences)
        self._highest: dict[str, int] = {}
        self._openings: dict[str, tuple[int, ...]] = {}
        self._sources: dict[str, str] = {}
        for report in reports:
            self.add(report)

    def begin(self, attempt: int) -> None:
        if attempt != self._attempt:
            self._attempt, self._highest, self._refused = attempt, {}, 0
            self._writers, self._sources, self.span = defaultdict(_Sequences), {}, None
            self._openings, self.repeated = {}, 0
            self.recent.clear()

    def has(self, record: ReportRecord) -> bool:
        seen = self._writers[record.writer]
        return record.sequence <= seen.whole or record.sequence in seen.early

    def highest_step(self, name: str) -> int | None:
        """Return the metric's highest step in this attempt."""
        return self._highest.get(name)

    def latest_step(self, name: str) -> int | None:
        """Return the metric's highest step in the last attempt that reported it."""
        return self._latest[name][1] if name in self._latest else None

    def starts_again(self, report: Report) -> bool:
        """Return whether this attempt comes back to the metric's first step."""
        name, step = report.name, report.step
        return (
            step < self._highest.get(name, 0)
            and step in self._openings[name]
            and source_of(report.writer) == self._sources[name]
            and not report.hidden
            and not is_placeholder(report.writer, step, report.value)
        )

    def has_elsewhere(self, record: ReportRecord) -> bool:
        """Return whether a collector found a metric that this attempt takes from another source."""
        source = source_of(record.writer)
        return bool(source) and self._sources.get(record.name, source) != source

    def pass_over(self, record: ReportRecord) -> None:
        if not self.has(record):
            self._writers[record.writer].add(record.sequence)

    def refuse(self, record: ReportRecord) -> None:
        self.pass_over(record)
        self._refused += 1

    def add(self, report: Report) -> None:
        _, attempt, writer, sequence, name, step, value, _, hidden = report
        if attempt != self._attempt:
            self.begin(attempt)
        self._writers[writer].add(sequence)
        self.counts[name] += 1
        if not step and self.latest_step(name) and is_placeholder(writer, step, value):
            return
        source = source_of(writer)
        highest = self._highest.get(name)
        # The script's own report replaces a collector's, whose steps may count otherwise.
        takes_over = self._sources.setdefault(name, source) != source
        if takes_over or (highest and step < highest and self.starts_again(report)):
            self._sources[name], highest = source, None
            self._latest.pop(name, None)
        if not highest:
            self._openings[name] = opening(() if highest is None else self._openings[name], step)
        if highest is None or step > highest:
            self._highest[name] = step
        if name == self._first:
            self._steps_run = self._highest[name]
            self.span = (self.span[0] if self.span else report, report)
        if hidden:
            return
        if name == self._first:
            self.repeated += bool(self.recent) and self.recent[-1].step == step
            self.recent.append(report)
        latest = self._latest.get(name)
        if latest is None or attempt > latest[0] or (attempt == latest[0] and step >= latest[1]):
            self._latest[name] = (attempt, step, value)
        if (curve := self.curves.get(name)) is not None:
            curve.add(attempt, writer, step, value)

    def values_by_step(self) -> dict[int, list[float]]:
        """Return every objective's latest value at each step of the first, once all have one."""
        curves = [dict(curve.values) for curve in self.curves.values()]
        latest: dict[int, float] = {}
        found = {}
        for step in sorted({step for curve in curves for step in curve}):
            latest |= {index: curve[step] for index, curve in enumerate(curves) if step in curve}
            if step in curves[0] and len(latest) == len(curves):
                found[step] = [latest[index] for index in range(len(curves))]
        return found

    def gaps(self) -> int:
        """Return how many of this attempt's reports are known to be missing."""
        return self._refused + sum(sequences.gaps() for sequences in self._writers.values())

    def summary(self) -> Summary:
        metrics = {name: value for name, (_, _, value) in self._latest.items()}
        curve, *rest = self.curves.values() or (None,)
        others = tuple(other.score() for other in rest if other is not None)
        if curve is None or curve.last_step is None:
            last_step = max((step for _, step, _ in self._latest.values()), default=None)
            return Summary(last_step=last_step, steps_run=last_step, metrics=metrics, others=others)
        steps = (curve.last_step, curve.best_step, self._steps_run)
        score, step = curve.scored()
        return Summary(score, *steps, metrics, others, curve.first_step, step, curve.best)
