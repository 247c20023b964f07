"""Each reason is provoked for real. Those that need a cluster are in tests/clusters."""

import os
import re
import uuid
from pathlib import Path

import pytest

from hpt_orchestrator.model.reasons import Cause
from tests.support import needs
from tests.support.project import PRUNE_BELOW_ONE

# There is no GPU here, so this stands in for torch, with the words that it uses.
CUDA = "raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 MiB.')"
HANDLED = """
import logging
try:
    import absent
except ImportError:
    logging.exception("optional")
sys.exit("no data found")
"""
HYDRA = "import hydra; hydra.main(None, version_base=None)(lambda config: 1 / 0)()"
CASES = {
    "under Hydra": (HYDRA, {}, "exit_code", "code 1: ZeroDivisionError: division by zero"),
    "import error": ("import absent", {}, "exit_code", "No module named 'absent'. Install it"),
    "no such command": ("", {"command": "pythn train.py"}, "exit_code", "command was not found"),
    "no such program": ("", {"command": ["pythn"]}, "exit_code", "pythn: not found"),
    "handled exception": (HANDLED, {}, "exit_code", "code 1. Its last line was: no data found."),
    "long message": ("raise ValueError('\\nbad size')", {}, "exit_code", "ValueError: bad size"),
    "os._exit": ("os._exit(7)", {}, "exit_code", "code 7 and printed nothing"),
    "segfault": ("import ctypes; ctypes.string_at(0)", {}, "signal", "killed by SIGSEGV"),
    "abort under sh": ("os.abort()", {"command": "python train.py; exit $?"}, "signal", "SIGABRT"),
    "host memory": ("bytearray(1 << 60)", {}, "out_of_memory", "MemoryError"),
    "stand-in for CUDA": (CUDA, {}, "out_of_memory", "out of GPU memory. Lower the batch size"),
    "silence": ("", {}, "metric_missing", 'reported nothing. Call hpt.report_metric("score"'),
    "another rank": (
        "os.environ['RANK'] = '1'; hpt.report_metric('score', 1)",
        {},
        "metric_missing",
        "rank 0",
    ),
    "infinity": ("hpt.report_metric('score', float('inf'))", {}, "not_finite", "score was inf"),
    "nan with a pruner": (
        "hpt.report_metric('score', float('nan')); hold()",
        {"pruner": PRUNE_BELOW_ONE, "stop_grace": 0},
        "not_finite",
        "score was nan at step 1",
    ),
    "too long": ("hold()", {"trial_timeout": "0.5s"}, "timeout", "trial_timeout of 0.5s"),
    "hung": (
        "hpt.report_metric('score', 1); hold()",
        {"stall_timeout": "1s"},
        "stalled",
        "nothing for",
    ),
    "unwritable folder": (
        "",
        {"checkpoints": {"dir": "train.py"}},
        "launch_rejected",
        "Not a directory",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_failure_gives_its_reason(project, case):
    script, keys, code, words = CASES[case]
    project.study(script, **keys)
    assert f"Trial 0 failed ({code})" in project.run(expect=1).output
    assert words in project.trials()[0].reason.message
    study = project.client.study("s")
    assert (study.best, study.reason.code) == (None, "too_many_failures")
    project.assert_nothing_left()


@pytest.fixture
def small_cgroup():
    own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
    parent = Path(f"/sys/fs/cgroup/memory{own[1] if own else '/absent'}")
    if not os.access(parent, os.W_OK):
        pytest.skip("Needs root and cgroup v1.")
    group = parent / f"hpt-test-{uuid.uuid4().hex}"
    group.mkdir()
    (group / "memory.limit_in_bytes").write_text("64M")
    (group / "memory.swappiness").write_text("0")
    yield group
    group.rmdir()


def test_kill_by_the_kernel_for_lack_of_memory(project, small_cgroup):
    project.study(f"""
        with open("{small_cgroup}/cgroup.procs", "w") as group:
            group.write("0")
        data = b"x" * 10**9
    """)
    project.run(expect=1)
    reason = project.trials()[0].reason
    assert (reason.code, reason.message[:20]) == ("out_of_memory", "The kernel killed it")


def test_summary_groups_failures_by_cause(project):
    project.study(
        """
        if x := hpt.params()["x"]:
            1 / 0 if x % 2 else bytearray(x << 55)
        hpt.report_metric("score", 1)
        """,
        parameters={"x": [0, 1, 2, 3, 4]},
        max_failed_trials=9,
        trials=8,
        parallel=2,
    )
    output = project.run().output
    assert "Trials 1 and 3 failed (exit_code)" in output
    assert "Trials 2 and 4 failed (out_of_memory)" in output
    assert project.client.study("s").reason.code == "space_exhausted"


def test_study_ends_at_its_deadline_and_can_go_on_later(project):
    script = "hpt.params()['x'] == 2 and hold(); hpt.report_metric('score', 1)"
    project.study(script, parameters={"x": [1, 2]}, parallel=2)
    assert "reached its study_timeout" in project.run("--set", "study_timeout=5s").output
    assert [(t.state, t.reason and t.reason.code) for t in project.trials()] == [
        ("succeeded", None),
        ("stopped", "timeout"),
    ]
    project.assert_nothing_left()
    project.release()
    project.run()
    assert project.states() == ["succeeded"] * 2
    assert project.client.study("s").reason.code == "completed"


@pytest.mark.parametrize("cause", Cause)
def test_every_code_has_a_line_in_the_troubleshooting_page(cause):
    assert f"| `{cause}` |" in (needs.ROOT / "docs/troubleshooting.md").read_text()
