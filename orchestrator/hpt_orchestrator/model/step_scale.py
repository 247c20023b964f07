"""Steps that compare between trials, where each counts its own batches.

A trial with half the batch size takes twice the steps. So a pruner sees each trial's steps as those
of a reference trial, the first to report, at the same share of training.
"""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from hpt_orchestrator.model.space import Params

_BATCH = re.compile(r"batch|accum|(^|[\W_])(m?bs|bsz)$", re.IGNORECASE)
_NOT_A_SIZE = re.compile(r"norm|batches|(eval|val|valid|test)[\W_]", re.IGNORECASE)
# Scripts that count epochs start at 1, and some validate only every few.
_FIRST_BATCH_STEP = 6
_ALIKE = 1.1
_UNLIKE = 1.25
_PRECISION = 3600


@dataclass(frozen=True)
class Reference:
    """The trial in whose steps a study's pruner counts."""

    trial: int
    first_step: int
    stretch: float | None = None
    """Its steps in all of training, or in an epoch, if its framework said."""


@dataclass(frozen=True)
class Scale:
    """`own` steps of a trial are the same share of training as `common` of the reference trial."""

    own: int
    common: int
    by_report: bool = False
    """Both are first steps, and the two trials report at the same shares."""

    def to_common(self, step: int) -> int:
        reports, rest = divmod(step + 1, self.own + 1)
        if self.by_report and not rest and (reports == 1 or step % self.own):
            return reports * (self.common + 1) - 1  # Batches count from 0, as Lightning's do.
        if self.by_report:
            return round(step * self.common / self.own)
        return step * self.common // self.own  # A trial is not judged before it has got there.

    def to_own(self, step: int) -> int:
        return Scale(self.common, self.own, self.by_report).to_common(step)


@dataclass(frozen=True)
class Run:
    """What shows how a trial counts its steps."""

    params: Params
    first_step: int
    last_step: int = 0
    stretch: float | None = None

    @property
    def batch(self) -> int:
        sizes = self.sizes
        return math.prod(sizes[name] for name in batch_names(sizes))

    @property
    def sizes(self) -> dict[str, int]:
        return {k: v for k, v in self.params.items() if type(v) is int and v > 0}


class Law(Enum):
    """What the length of finished trials follows."""

    UNSEEN = auto()
    """None have differed in batch size or first step."""
    CONSTANT = auto()
    FIRST_STEP = auto()
    """They make as many reports as each other, at different intervals."""
    BATCH = auto()
    UNCLEAR = auto()


def batch_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if _BATCH.search(name) and not _NOT_A_SIZE.search(name)]


def _alike(numbers: Sequence[float], within: float = _ALIKE) -> bool:
    return max(numbers) <= within * min(numbers)


def _strides_differ(one: Run, other: Run) -> bool:
    firsts = (one.first_step, other.first_step)
    return max(firsts) >= _FIRST_BATCH_STEP and not _alike(firsts, _UNLIKE)


def may_differ(one: Run, other: Run) -> bool:
    """Return whether there is cause to think that two trials' steps do not compare."""
    counts_batches = min(one.first_step, other.first_step) >= _FIRST_BATCH_STEP
    return _strides_differ(one, other) or (
        counts_batches and not _alike((one.batch, other.batch), _UNLIKE)
    )


def law_of(finished: Sequence[Run]) -> Law:
    """Scripts stop early now and then, so a law need hold for most pairs of trials, not all."""
    votes = []
    for pair in itertools.combinations(finished, 2):
        batches_differ = not _alike([run.batch for run in pair], _UNLIKE)
        if not batches_differ and not _strides_differ(*pair):
            continue
        if _alike([run.last_step for run in pair]):
            votes.append(Law.CONSTANT)
        elif _strides_differ(*pair) and _alike([r.last_step / r.first_step for r in pair], _UNLIKE):
            votes.append(Law.FIRST_STEP)
        # With steps of 1, 2, 3, two early stops often happen to be in the ratio of the batches.
        elif _alike([run.last_step * run.batch for run in pair]) and (
            may_differ(*pair) or len(finished) > 3
        ):
            votes.append(Law.BATCH)
        else:
            votes.append(Law.UNCLEAR)
    law = max(Law, key=votes.count)
    return law if not votes or 3 * votes.count(law) >= 2 * len(votes) else Law.UNCLEAR


def _reports_each_epoch(run: Run, reference: Run) -> bool:
    """Return whether some parameter, times the first step, gives both the same number of samples.

    The last batch of an epoch may be short or dropped, and batches may count from 0.
    """
    ours, theirs = run.sizes, reference.sizes
    pairs = [(ours[name], theirs[name]) for name in ours.keys() & theirs.keys()]
    own, other = run.first_step, reference.first_step
    return max(own, other) >= _FIRST_BATCH_STEP and any(
        (own - other) * (size - their_size) < 0
        and (own - 1) * size < (other + 2) * their_size
        and (other - 1) * their_size < (own + 2) * size
        for size, their_size in (*pairs, (run.batch, reference.batch))
    )


def scale_of(run: Run, reference: Run, law: Law) -> Scale | None:
    """Return None where nothing says that a trial's steps need scaling."""
    if law is Law.CONSTANT:
        return None
    if run.stretch and reference.stretch:
        if _alike((run.stretch, reference.stretch)):
            return None
        scale = Scale(
            math.ceil(run.stretch * _PRECISION), math.ceil(reference.stretch * _PRECISION)
        )
    elif law is Law.FIRST_STEP or _reports_each_epoch(run, reference):
        scale = Scale(run.first_step, reference.first_step, by_report=True)
    elif law is Law.BATCH:
        scale = Scale(reference.batch, run.batch)
    else:
        return None
    return scale if scale.own != scale.common else None
