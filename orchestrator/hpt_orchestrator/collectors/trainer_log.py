"""Tells the evaluations that the Hugging Face Trainer logs during training from later ones."""

import re
from collections.abc import Iterable

from hpt._records import AFTER_TRAINING
from hpt_orchestrator.collectors.found import MOST_NAMES, Found

_EPOCH = re.compile(rb"""['"]epoch['"]: ['"]?([\d.]+)""")
_SIGNATURE = re.compile(rb"eval_\w{0,100}runtime|train_samples_per_second")


class TrainerLog:
    """`trainer.evaluate(test_set)` prints the same names as validation did. As the curve's last
    value, it would pick the winner on the test set.
    """

    def __init__(self) -> None:
        self._evaluated: set[str] = set()
        self._is_trainers = self._has_ended = False
        self._last_epoch: list[bytes] = []

    def apply(self, line: bytes, fields: Iterable[Found]) -> Iterable[Found]:
        """It goes by the line, since a user's pattern may pick only one number from it."""
        if b"train_runtime" in line:
            self._has_ended, self._last_epoch = True, _EPOCH.findall(line) or self._last_epoch
            return fields
        if self._has_ended and (
            b"learning_rate" in line or _EPOCH.findall(line) not in ([], self._last_epoch)
        ):
            self._has_ended = False  # Another training has begun.
        self._is_trainers = self._is_trainers or bool(_SIGNATURE.search(line))
        if b"eval_" not in line:
            return fields
        fields, again = list(fields), self._is_trainers and self._has_ended
        named = [
            one._replace(name=AFTER_TRAINING + one.name)
            if again and one.name in self._evaluated
            else one
            for one in fields
        ]
        # With none during training, the first after it is the validation.
        if len(self._evaluated) < MOST_NAMES:
            self._evaluated |= {one.name for one in fields} - {"epoch"}
        return named


class TrainerEvents:
    """The same for its TensorBoard events, which come one value at a time."""

    def __init__(self) -> None:
        self._evaluated: set[str] = set()
        self._last_step: int | None = None

    def apply(self, found: Found) -> Found:
        if found.name == "train/train_runtime":
            self._last_step = found.step
        elif found.name.startswith("eval/") and found.step:
            if found.step != self._last_step:
                self._last_step = None
            elif found.name in self._evaluated:
                return found._replace(name=AFTER_TRAINING + found.name)
            if len(self._evaluated) < MOST_NAMES:
                self._evaluated.add(found.name)
        return found
