"""Tells the evaluations that the Hugging Face Trainer prints during training from later ones."""

from collections.abc import Sequence

from hpt_orchestrator.collectors.found import Found

AFTERWARDS = "final/"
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
            return [
                field._replace(name=AFTERWARDS + field.name)
                if field.name in self._evaluated
                else field
                for field in fields
            ]
        return fields
