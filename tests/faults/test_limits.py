import json
import resource
import subprocess

import pytest

from hpt_orchestrator.backends.capped_log import CappedLog
from tests.support.project import BIN

HEAD = "command: train {{args}}\n"
BOMB = "".join(f"  a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30))
MERGES = "".join(f"  a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(45))


def study(**keys):
    return json.dumps({"command": "train", **keys})


FILES = {
    "size": (HEAD + "#" * (2 << 20), "larger than 1 MiB"),
    "nesting": (HEAD + "env: " + "[" * 100_000, "nested more than 50"),
    "alias bomb": (HEAD + "parameters:\n  a0: &a0 [x]\n" + BOMB, "Use fewer aliases"),
    "merge bomb": (HEAD + "parameters:\n  a0: &a0 {value: 1}\n" + MERGES, "Use fewer aliases"),
    "circle": (HEAD + "env: &a {b: *a}", "nested more than 50"),
    "parameters": (study(parameters={f"p{n}": 1 for n in range(251)}), "the limit is 250"),
    "value": (study(parameters={"p": "x" * 70_000}), "exceed 64 KiB"),
    "placeholders": (study(parameters={"p": 1}, command="{{p}}" * 1001), "more than 1,000"),
    "script": (study(parameters={"p": 1}, command="x" * 200_000 + " {{p}}" * 9), "too long"),
    "grid": (
        study(parameters={f"p{n}": {"min": 1, "max": 10**9} for n in range(200)}),
        "Add trials",
    ),
    "branches": (
        study(
            parameters={
                **{f"p{n}": [1, 2] for n in range(60)},
                **{f"q{n}": {"choices": [1, 2], "when": {f"p{n}": 1}} for n in range(60)},
            }
        ),
        "more than 20,000 cases",
    ),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (512 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize("case", FILES)
def test_study_file_past_a_limit_is_refused_within_a_cap_on_memory_and_time(tmp_path, case):
    text, words = FILES[case]
    (tmp_path / "study.yaml").write_text(text)
    command = [BIN / "hpt", "check", tmp_path / "study.yaml"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr[-500:]


def test_huge_grid_runs_its_first_points_without_being_expanded(project):
    wide = {f"p{n}": {"min": 1, "max": 10**9} for n in range(200)}
    project.study(command="true {{args}}", parameters=wide, objective=None, trials=2)
    project.run()
    assert [trial.params["p199"] for trial in project.trials()] == [1, 2]


def test_metric_names_past_the_limit_are_counted_and_the_objective_still_scores(project):
    project.study(
        "[hpt.report_metric(f'm{n}', n) for n in range(1010)]; hpt.report_metric('score', 7)"
    )
    assert "more than 1,000 different metrics" in project.run().output
    (trial,) = project.trials()
    assert (trial.value, trial.lost_reports, len(trial.metrics)) == (7, 10, 1001)


def test_log_past_its_limit_keeps_its_start_and_its_end(project):
    project.study(
        "print('first'); [print('x' * 999) for _ in range(20_000)]; raise KeyError('last')",
        max_log_size="64Ki",
    )
    assert "reached max_log_size" in project.run(expect=1).output
    log = project.log()
    assert len(log) < 300_000
    assert log.startswith("first\n")
    assert "output is left out here" in log
    assert "KeyError: 'last'" in project.trials()[0].reason.message


def test_spool_past_its_limit_takes_only_the_objective_and_counts_the_rest(project):
    project.study(
        "[hpt.report_metric('loss', 1) for _ in range(5000)]; hpt.report_metric('score', 7)",
        max_spool_size="64Ki",
    )
    assert "reached max_spool_size" in project.run().output
    (trial,) = project.trials()
    assert trial.value == 7
    assert 0 < trial.lost_reports == 5001 - len(project.metrics())


def test_log_on_a_full_disk_waits_in_memory_and_past_its_limit_keeps_reports(tmp_path):
    path = tmp_path / "log"
    path.symlink_to("/dev/full")
    log = CappedLog(str(path), limit=5)
    log.write(b"early\n")
    assert not log.flush()
    path.unlink()
    assert log.flush()
    for piece in (b"begun\n", b"noise\n#hpt1 [", b"1]\nend"):
        log.write(piece)
    assert log.finish()
    lines = [line for line in path.read_text().splitlines() if line and "left out" not in line]
    assert lines == ["early", "begun", "#hpt1 [1]", "noise", "end"]
