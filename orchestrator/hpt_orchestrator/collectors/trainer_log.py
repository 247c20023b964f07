"""Tells the evaluations that the Hugging Face Trainer logs during training from later ones."""

from collections.abc import Sequence

from hpt._records import AFTER_TRAINING
from hpt_orchestrator.collectors.found import Found

_MOST_NAMES = 10_000


class TrainerLog:
    """`trainer.evaluate(test_set)` prints the same names as validation did. As the curve's last
    value, it would pick the winner on the test set.
    """

    def __init__(self) -> None:
        self._evaluated: set[str] = set()
        self._last_epoch: float | None = None
        """Set once the Trainer has printed its summary."""

    def apply(self, fields: Sequence[Found]) -> Sequence[Found]:
        values = {field.name: field.value for field in fields}
        if "epoch" not in values:
            return fields
        if "train_runtime" in values:
            self._last_epoch = values["epoch"]
        elif "learning_rate" in values or values["epoch"] != self._last_epoch:
            self._last_epoch = None
            if len(self._evaluated) < _MOST_NAMES and any(n.endswith("_runtime") for n in values):
                self._evaluated |= values.keys() - {"epoch"}
        else:
            named = [
                field._replace(name=AFTER_TRAINING + field.name)
                if field.name in self._evaluated
                else field
                for field in fields
            ]
            # With none during training, the first is the validation.
            if len(self._evaluated) < _MOST_NAMES:
                self._evaluated |= values.keys() - {"epoch"}
            return named
        return fields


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
            if len(self._evaluated) < _MOST_NAMES:
                self._evaluated.add(found.name)
        return found
