import optuna
import pytest

from hpt_orchestrator.client import InputError, StudyFailedError, create_study
from tests.support.project import OBJECTIVE

SPEC = {
    "name": "s",
    "objective": OBJECTIVE,
    "parameters": {"x": {"min": 0, "max": 99}},
    "trials": 9,
}


def test_own_sampler_runs_the_study_and_commands_work_without_it(here):
    class Counting(optuna.samplers.RandomSampler):
        drawn = 0

        def sample_independent(self, study, trial, name, distribution):
            self.drawn += 1
            return [70, 80][self.drawn - 1]

    study = create_study(SPEC, function=lambda x: x, sampler=Counting())
    with pytest.raises(StudyFailedError, match="Its Counting raised IndexError"):
        study.wait()
    assert [trial.value for trial in study.trials] == [70, 80]

    assert study.exclude(1) == [1] and here.json("best", "s")["params"] == {"x": 70}
    said = here.hpt("retry", "s", 0, expect=2).output
    assert "Counting is an object in a Python program" in " ".join(said.split())
    study.stop()
    (file,) = (here.home.path / "functions").iterdir()
    study.delete()
    assert not file.exists()


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"sampler": optuna.samplers.TPESampler(), "server": "127.0.0.1:1"}, "nobody's code"),
        ({"sampler": optuna.samplers.TPESampler}, r"such as TPESampler\(\)"),
    ],
)
def test_sampler_that_cannot_be_used_is_refused(keys, said, tmp_path):
    with pytest.raises(InputError, match=said):
        create_study({**SPEC, "command": "true"}, home=tmp_path, **keys)
