import os

import pytest
from typer.testing import CliRunner

from hpt_orchestrator.cli.app import app
from hpt_orchestrator.engine import lease
from hpt_orchestrator.engine.submission import new_record
from tests.support import needs
from tests.support.studies import make_study
from tests.support.terminal import Terminal

ODD_NAME = """my "run": it's $(echo 1)!"""


@pytest.fixture
def studies(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    store = project.home.open_store()
    for name in ("fashion", ODD_NAME):
        store.create(new_record(make_study(name=name)), lease.this_process(), "")
    store.close()
    return project


def hpt(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("hpt at", ["attach"]),
        ("hpt compl", ["completion"]),
        ("hpt completion ", ["bash", "zsh", "fish"]),
        ("hpt run study.yaml --dr", ["--dry-run"]),
        ("hpt run study.yaml --backend k", ["kubernetes"]),
        ("hpt export --format=o", ["--format=optuna"]),
        ("hpt delete ", ["fashion", ODD_NAME]),
        ("hpt logs -f --attempt 2 f", ["fashion"]),
        ("hpt --db sqlite:///.hpt/hpt.db show 'my ", [ODD_NAME]),
        ("hpt show --db absent.db ", []),
        ("hpt show --server nonsense ", []),
        ("hpt show fashion ", []),
        ("hpt compare fashion m", [ODD_NAME]),
        ("hpt confirm --top 2 f", ["fashion"]),
        ("hpt exclude f", ["fashion"]),
        ("hpt exclude fashion 1 ", []),
        ("hpt run ", []),
        ("hpt run study.yaml -- python --", []),
        ("hpt nonsense ", []),
    ],
)
def test_line_is_completed(studies, line, expected):
    assert hpt("complete-line", "--", line).splitlines() == expected
    assert os.listdir() == [".hpt"]


SHELLS = {
    "bash": (["--norc"], 'eval "$(cat script)"', ["m", "'m", '"m', r"my\ \"run\":\ i"]),
    "zsh": (["-f"], 'eval "$(cat script)"', ["m"]),
    "fish": (["--no-config"], "source script", ["m"]),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_in_a_real_shell_completes_files_and_a_name_as_one_word(studies, shell):
    flags, loading, beginnings = SHELLS[shell]
    (studies.folder / "script").write_text(hpt("completion", shell))
    (studies.folder / "sweep.yaml").touch()
    cases = [*((f"show {start}", ODD_NAME) for start in beginnings), ("run sw", "sweep.yaml")]
    home = {"HOME": str(studies.folder), "TERM": "dumb" if shell == "fish" else "xterm"}
    with Terminal(studies, needs.program(shell), *flags, env=home) as terminal:
        terminal.type(f"{loading}; printf '<%s>' loaded\n")
        terminal.wait_for("<loaded>")
        for number, (typed, word) in enumerate(cases):
            # Ctrl-A goes to the line's start, so that the shell prints its words and runs nothing.
            terminal.type(f"hpt {typed}\t\x01printf '<%s>' {number} \n")
            assert terminal.wait_for(rf"<{number}><hpt><\w+><(.*?)>")[1] == word
