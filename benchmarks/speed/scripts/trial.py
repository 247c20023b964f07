"""The training loop, which is the same under every tuner. It tells the benchmark through files."""

import json
import os
import sys
import time
from collections.abc import Callable

# The fields of `running.Plan`.
PLAN = json.loads(os.environ["SPEED_PLAN"])

Report = Callable[[str, float, int], object]


def _claim_number() -> int:
    number = 0
    while True:
        try:
            os.mkdir(f"{PLAN['folder']}/{number}.claim")
        except FileExistsError:
            number += 1
        else:
            return number


def publish(name: str, value: object) -> None:
    path = f"{PLAN['folder']}/{name}"
    with open(f"{path}.draft", "w") as draft:
        json.dump(value, draft)
    os.replace(f"{path}.draft", path)


def train(report: Report) -> float:
    """Each trial is worse than all before it, so a pruner ends it at the first step it judges."""
    number, judged = _claim_number(), PLAN["judged_step"]
    steps = PLAN["steps"]
    if number == 0 and judged and PLAN["trials"] > 1:
        steps = judged + 2  # It only sets the mark.
    blocked = []
    try:
        for step in range(1, steps + 1):
            loss = number + 1 / (step + 0.37)
            if step == (judged or 1):
                publish(f"{number}.mark", {"pid": os.getpid(), "time": time.monotonic()})
            before = time.perf_counter()
            report("loss", loss, step)
            blocked.append(time.perf_counter() - before)
            time.sleep(PLAN["step_seconds"])
    finally:
        publish(f"{number}.end", blocked)
    return loss


def _reporter(tuner: str) -> Report:
    if tuner == "hpt":
        import hpt

        return lambda name, value, step: hpt.report_metric(name, value, step)
    if tuner == "hypertune":
        import hypertune

        send = hypertune.HyperTune().report_hyperparameter_tuning_metric
        return lambda name, value, step: send(name, value, step)
    if tuner == "syne":
        import syne_tune

        reporter = syne_tune.Reporter()
        return lambda name, value, step: reporter(loss=value, step=step)
    sys.exit(f"{tuner} does not run trials as scripts.")


if __name__ == "__main__":
    train(_reporter(PLAN["tuner"]))
