"""The commands of "After the first study", in order, with real processes."""

import json
import re
import shlex

import pytest

from tests.support.needs import ROOT

PAGE = (ROOT / "docs/after-the-first-study.md").read_text()
CONFIG = """\
# The team's usual settings.
optimizer:
  lr: 0.001  # Tuned by hand.
epochs: 1
seed: 0
out: ${oc.env:HOME}/runs
"""
# The bug flatters high rates. Without it, the best is 0.05.
SCRIPT = """
import math, random
from ruamel.yaml import YAML
config = YAML(typ="safe").load(open(sys.argv[2]))
rate, saved = math.log10(config["optimizer"]["lr"]), hpt.trial().checkpoint_dir / "model"
assert not saved.exists(), "It found another run's checkpoint."
luck = random.Random(config["seed"]).gauss(0, 0.01)
for epoch in range(1, config["epochs"] + 1):
    saved.write_text(f"{config['optimizer']['lr']} {epoch}")
    hpt.report_metric("accuracy", luck + SCORE - 0.1 / epoch, epoch)
"""
BUGGY, FIXED = "1 + rate / 100", "0.9 - (rate + 1.3) ** 2 / 10"


def without_numbers(text):
    """Numbers, and so the widths of columns, may differ on another machine."""
    return re.sub(r" +", " ", re.sub(r"\d[\d.]*(e-\d+)?", "0", text))


def test_week_of_tuning_goes_as_the_manual_says(project):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    commands = [line for kind, text in blocks if kind == "sh" for line in text.splitlines()]
    outputs = [text for kind, text in blocks if not kind]
    (study,) = (text for kind, text in blocks if kind == "yaml")
    printed = []

    def next_command(start):
        assert commands[0].startswith(start)
        printed.append(project.hpt(*shlex.split(commands.pop(0))[1:]).output)
        return printed[-1]

    def check_next_output():
        """The page shows pieces of what the commands since its last output printed."""
        for piece in outputs.pop(0).split("...\n"):
            assert without_numbers(piece) in without_numbers("".join(printed))
        printed.clear()

    (project.folder / "base.yaml").write_text(CONFIG)
    (project.folder / "study.yaml").write_text(study)
    project.script(SCRIPT.replace("SCORE", BUGGY))
    assert "--revise --set parameters.optimizer.lr.max=" in next_command("hpt run")
    check_next_output()
    first = project.trials("week")

    wider = study.replace("max: 1e-2", "max: 1").replace("trials: 12", "trials: 20")
    (project.folder / "study.yaml").write_text(wider)
    assert "pass --revise" in project.run(expect=2).output
    assert outputs[0].split("...")[0] in next_command("hpt run study.yaml --revise")
    check_next_output()
    assert project.trials("week")[:12] == first
    assert project.client.study("week").best.params["optimizer.lr"] > 0.01

    project.script(SCRIPT.replace("SCORE", FIXED))
    assert "ran under other code than the latest trial, 23." in next_command("hpt run")
    check_next_output()
    assert project.client.study("week").best_value > 0.9
    next_command("hpt exclude")
    assert [t["excluded"] for t in project.json("trials", "week")] == [True] * 20 + [False] * 4
    next_command("hpt retry")
    check_next_output()
    week, trials = project.client.study("week"), project.trials("week")
    assert [trial.number for trial in trials if trial.excluded] == [*range(12)]
    assert week.best_warnings == () and week.best_value == max(t.value for t in trials[12:]) < 0.9

    answer = next_command("hpt confirm")
    runs = project.trials("week-confirm")
    assert len(runs) == 12 and {(t.state, t.last_step) for t in runs} == {("succeeded", 6)}
    assert "hpt best week-confirm -o" in answer
    check_next_output()

    next_command("hpt wait")
    next_command("hpt best")
    check_next_output()
    release, rate = project.folder / "release", week.best.params["optimizer.lr"]
    assert json.loads((release / "params.json").read_text())["optimizer.lr"] == rate
    assert (release / "checkpoints/model").read_text() == f"{rate} 6"
    merged = CONFIG.replace("0.001", str(rate)).replace("epochs: 1", "epochs: 6")
    assert re.sub(r"seed: \d", "seed: 0", (release / "base.yaml").read_text()) == merged

    next_command("hpt run study.yaml --name next --warm-start week")
    assert project.states("next") == ["succeeded"] * 6
    assert project.client.study("next").best_value == pytest.approx(week.best_value, abs=0.05)
    assert re.search(r"trials.*24.*6", next_command("hpt compare"))
    check_next_output()
    assert not commands and not outputs
