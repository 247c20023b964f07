import math
import signal

import pytest

from hpt_orchestrator.cli import sparklines
from tests.support.project import BIN
from tests.support.terminal import Terminal
from tests.support.waiting import wait_for

SCRIPT = """
first = hpt.trial().number == 0
for step in range(1, 9):
    hpt.report_metric("score", step if first else -step, step)
    if step == 4 and not first:
        hold()
"""
MANY = {f"parameter_{at}": {"min": 0.1, "max": 0.9} for at in range(30)}


def test_attach_shows_curves_in_80_columns_and_ctrl_c_only_detaches(project, tmp_path):
    project.study(SCRIPT, parameters={"text": ["\x1b[2J"], **MANY}, trials=2)
    service, token = project.serve(), project.hpt("token").stdout.strip()
    project.hpt("submit", "study.yaml")
    wait_for(lambda: [trial.last_step for trial in project.trials()] == [8, 4])

    remote = {"HPT_TOKEN": token, "HPT_HOME": str(tmp_path / "elsewhere")}
    piped = project.start("attach", "s", "--server", service.address, env=remote)
    with Terminal(project, BIN / "hpt", "attach") as terminal:
        terminal.wait_for(r"0\* +succeeded +8 .* ▁▂▃▄▅▆▇█ .*\n1 +running +4 .* █▆▃▁ ")
        terminal.wait_for(r"No room for \d+ more columns")
        terminal.type("\x03")
        terminal.wait_for("Detached")
        assert terminal.process.wait() == 0
    assert max(map(len, terminal.text.splitlines())) <= 80
    assert b"\x1b[2J" not in terminal.raw and terminal.raw.count(b"\x1b[?25h") == 1
    assert project.states() == ["succeeded", "running"]

    piped.wait_for_output(r"parameter_29\n.*▁▂▃▄▅▆▇█")
    project.release()
    assert piped.wait() == 0
    assert "Trial 1 succeeded" in piped.output and "Best: trial 0" in piped.output
    assert "\x1b" not in piped.output
    assert "Best: trial 0" in project.hpt("attach", "s").stdout


def test_attach_ends_when_the_orchestrator_dies(project):
    project.study("note('started'); hold()", objective=None)
    run = project.start()
    project.wait_for_notes(1)
    attached = project.start("attach")
    attached.wait_for_output("0 +running")
    run.signal(signal.SIGKILL)
    assert attached.wait() == 0
    assert "was interrupted" in attached.output and "`hpt run` resumes it" in attached.output


@pytest.mark.parametrize(
    ("values", "span", "drawn"),
    [
        ([], 10, ""),
        ([3, 3], 2, "▅▅"),
        ([0, 1, math.nan, math.inf], 4, "▁█!!"),
        ([-1e308, 1e308], 2, "▁█"),
        (range(50), 100, "▁▃▆█"),
    ],
)
def test_curve_is_as_long_as_its_share_of_the_steps(values, span, drawn):
    assert sparklines.draw(list(enumerate(values, 1)), span, 8) == drawn


def test_long_curve_is_kept_in_little_memory():
    sketch = sparklines.Sketch()
    for step in range(1, 100_001):
        sketch.add(step, step)
    assert len(sketch.points) <= 256
    assert sparklines.draw(sketch.points, 100_000, 8) == "▁▂▃▄▅▆▇█"
