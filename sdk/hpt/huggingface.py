"""For the Hugging Face Trainer: `Trainer(..., callbacks=[HptCallback()])`."""

from __future__ import annotations

from typing import Any

from transformers import TrainerCallback

from hpt._calls import plan_steps, report_logged, should_stop
from hpt._records import AFTER_TRAINING


def _is_evaluation(entry: dict[str, Any]) -> bool:
    return any(name.endswith("_runtime") and name != "train_runtime" for name in entry)


class HptCallback(TrainerCallback):  # type: ignore[misc]
    """Reports what the Trainer logs, and ends a pruned training on all ranks, after a save.

    An evaluation's step counts evaluations, and the training loss keeps the Trainer's own step.
    Once training is over, a metric that has been evaluated is reported as `final/NAME`, since the
    data may now be the test set.
    """

    _evaluated: set[str] | None = None
    """None until training is over."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._evaluated = None
        # In these two cases the batch size changes how many evaluations there are.
        if args.eval_steps and _evaluates_by(args) == "steps":
            plan_steps((state.max_steps if args.eval_steps >= 1 else 1) / args.eval_steps)
        elif args.max_steps > 0 and _evaluates_by(args) == "epoch":
            plan_steps(state.num_train_epochs)

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        evaluations = (e for e in state.log_history if _is_evaluation(e) and e["step"])
        self._evaluated = {name for entry in evaluations for name in entry}

    def on_evaluate(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        # The history is in every checkpoint, so the count goes on when training resumes.
        steps = {entry["step"] for entry in state.log_history if _is_evaluation(entry)}
        metrics = _without_epoch(given.get("metrics") or {})
        if self._evaluated is not None:
            again = sorted(self._evaluated & metrics.keys())
            report_logged({AFTER_TRAINING + name: metrics.pop(name) for name in again}, None)
            self._evaluated |= metrics.keys()
        self._report(args, control, metrics, len(steps - {0}))

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        logs = given.get("logs") or {}
        # Only the Trainer's own entry is sure to be logged by every rank.
        if "loss" in logs and "learning_rate" in logs:
            self._report(args, control, logs, state.global_step)
        elif not _is_evaluation(logs):
            report_logged(_without_epoch(logs), state.global_step)

    def _report(self, args: Any, control: Any, logged: dict[str, Any], step: int) -> None:
        report_logged(_without_epoch(logged), step)
        if should_stop():
            control.should_training_stop = True
            control.should_save = args.save_strategy != "no"


def _evaluates_by(args: Any) -> Any:
    return getattr(args, "eval_strategy", None) or args.evaluation_strategy  # Before 4.41.


def _without_epoch(logged: dict[str, Any]) -> dict[str, Any]:
    """Every entry has the epoch, so it would be reported under both ways of counting."""
    return {name: value for name, value in logged.items() if name != "epoch"}
