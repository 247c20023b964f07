"""Scripts that do not use the SDK, in Pods."""

from tests.support.project import PRUNE_BELOW_ONE

SCRIPT = """
import sys, time, hypertune
tuner, x = hypertune.HyperTune(), int(sys.argv[1])
print("hello")
for step in range(1, 121):
    tuner.report_hyperparameter_tuning_metric("score", x, step)
    time.sleep(0 if x else 600)
"""


def test_real_hypertune_reports_live_from_a_pod(project, namespace, study):
    study(
        command=["python", "-u", "-c", SCRIPT, "{{x}}"],
        collect=["hypertune", {"tensorboard": "/tmp/events/{{trial.number}}"}],
        points=[{"x": 0}, {"x": 2}],
        pruner=PRUNE_BELOW_ONE,
        parallel=2,
        stop_grace="1s",
    )
    project.run()
    assert project.states() == ["pruned", "succeeded"]
    assert [m.step for m in project.metrics() if m.trial == 1] == list(range(1, 121))
    assert project.hpt("logs", "s", 1).stdout == "hello\n"
    namespace.assert_nothing_left()
