"""Report metrics to hpt from a training script. Outside a study every call is harmless."""

from hpt._calls import params, report_metric, report_metrics, should_stop, trial
from hpt._types import Trial, TrialPaused, TrialPruned

__version__ = "0.1.0"

__all__ = [
    "Trial",
    "TrialPaused",
    "TrialPruned",
    "params",
    "report_metric",
    "report_metrics",
    "should_stop",
    "trial",
]
