"""A drop-in for Google's cloudml-hypertune: `from hpt import hypertune`."""

from __future__ import annotations

from typing import Any

import hpt

_DEFAULT_TAG = "training/hptuning/metric"


class HyperTune:
    def __init__(self) -> None:
        # Outside a study the script may be on Google's service, which reads the real one's file.
        self._real = None if hpt.trial() else _real_one()

    def report_hyperparameter_tuning_metric(
        self,
        hyperparameter_metric_tag: str | None,
        metric_value: Any,
        global_step: Any = None,
        checkpoint_path: str = "",
    ) -> None:
        """Report one number, as hpt.report_metric does. It may raise hpt.TrialPruned."""
        if self._real is not None:
            self._real.report_hyperparameter_tuning_metric(
                hyperparameter_metric_tag, metric_value, global_step, checkpoint_path
            )
        # The real one takes whatever float() and int() do, text included.
        value = float(metric_value) if isinstance(metric_value, (str, bytes)) else metric_value
        step = None if global_step is None else int(global_step)
        hpt.report_metric(hyperparameter_metric_tag or _DEFAULT_TAG, value, step)


def _real_one() -> Any:
    try:
        import hypertune
    except ImportError:
        return None
    return None if hypertune.HyperTune is HyperTune else hypertune.HyperTune()
