"""For PyTorch Lightning: `Trainer(callbacks=[HptCallback()])`."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from hpt._calls import plan_steps, report_logged, should_stop


def _base() -> type:
    """Lightning comes under two names, and a Trainer takes only its own package's callbacks."""
    found = []
    for package in ("lightning.pytorch", "pytorch_lightning"):
        with contextlib.suppress(ImportError):
            found.append(importlib.import_module(package).Callback)
    if not found:
        raise ImportError("hpt.lightning needs Lightning: pip install lightning")
    return type("Callback", tuple(found), {})


class HptCallback(_base()):  # type: ignore[misc]
    """Reports what the module logs, after each validation, and ends a pruned fit on all ranks.

    Steps count validations, or epochs if there are none: batches would not compare across batch
    sizes.
    """

    def __init__(self) -> None:
        self._step = 0
        self._validated: set[str] | None = None
        self._at_epoch_end: set[str] = set()

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        # Where either counts batches, the batch size changes how many steps there are.
        if not isinstance(trainer.val_check_interval, int) and trainer.max_steps <= 0:
            return
        every = (
            trainer.val_check_batch if trainer.enable_validation else trainer.num_training_batches
        )
        if every:
            plan_steps(trainer.estimated_stepping_batches * trainer.accumulate_grad_batches / every)

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._step += 1
            # An epoch's training metrics come later; until then they hold the last epoch's values.
            self._validated = trainer.callback_metrics.keys() - self._at_epoch_end
            self._report(trainer, self._validated)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if not trainer.enable_validation or not any(trainer.num_val_batches):
            self._step = trainer.current_epoch + 1
            self._report(trainer, set(trainer.callback_metrics))
        elif self._validated is not None:
            self._at_epoch_end = trainer.callback_metrics.keys() - self._validated
            self._validated = None
            self._report(trainer, self._at_epoch_end)

    def state_dict(self) -> dict[str, int]:
        return {"step": self._step}

    def load_state_dict(self, state_dict: dict[str, int]) -> None:
        self._step = state_dict["step"]

    def _report(self, trainer: Any, names: set[str]) -> None:
        logged = trainer.callback_metrics
        report_logged({name: logged[name] for name in sorted(names)}, self._step)
        # Checkpoint callbacks run after all others, so Lightning saves before it looks at this.
        if trainer.strategy.reduce_boolean_decision(should_stop(), all=False):
            trainer.should_stop = True
