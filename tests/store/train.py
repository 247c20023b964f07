"""The script of the studies in `released`. Its reports depend on nothing but its parameters."""

import math

import hpt
from hpt import _reporter

# Every report waits for its verdict, so that a busy machine changes no study's course.
assert _reporter._SLOW_STEP_SECONDS and _reporter._VERDICT_WAIT_SECONDS
_reporter._SLOW_STEP_SECONDS, _reporter._VERDICT_WAIT_SECONDS = 0, 60

params, saved = hpt.params(), hpt.trial().checkpoint_dir / "step"
height = 9 - (math.log10(params["lr"]) + 2) ** 2 + (params["optimizer"] == "adam") / 2
height += params["size"] / 128 + params.get("seed", 0) / 16
for step in range(int(saved.read_text()) + 1 if saved.exists() else 1, 7):
    saved.write_text(str(step))
    hpt.report_metrics(
        {"score": round(height * step / (step + 1), 6), "cost": params["size"]}, step
    )
