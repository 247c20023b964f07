import json
import stat
import subprocess

import grpc
import pytest

from hpt_orchestrator.collectors.regex import RegexCollector
from hpt_orchestrator.model.errors import InputError
from tests.support.certificates import make_certificates
from tests.support.project import PRUNE_BELOW_ONE
from tests.support.studies import make_study
from tests.support.waiting import wait_for


def test_tokens_are_in_no_log_command_line_file_or_reply(service):
    project = service.project
    secrets = [service.token, *(token.rpartition(".")[2] for token in service.trial_tokens)]
    texts = [
        service.running.output,
        *(" ".join(process.cmdline()) for process in project.processes()),
    ]
    texts += [
        path.read_bytes().decode("latin-1")
        for path in project.home.path.rglob("*")
        if path.is_file()
    ]
    texts += [
        str(service.call(method, study="s"))
        for method in ("ListTrials", "GetTrial", "ListMetrics", "ReadLog")
    ]
    texts += [str(service.call(method, name="s")) for method in ("GetStudy", "WatchStudy")]
    texts += [
        project.hpt(*words).output
        for words in (["show", "s", 3, "--json"], ["run", "study.yaml", "--dry-run"])
    ]
    assert not [secret for secret in secrets if any(secret in text for text in texts)]
    for name in ("token-key", "hpt.db"):
        assert stat.S_IMODE((project.home.path / name).stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"reports": [{"writer": "w", "sequence": 1, "name": "a"}] * 10_001}, "INVALID_ARGUMENT"),
        ({"notes": [{"kind": "x" * (5 << 20)}]}, "RESOURCE_EXHAUSTED"),
    ],
    ids=["many", "large"],
)
def test_message_past_its_limit_is_refused(service, fields, status):
    assert service.status("SendReports", token=service.trial_tokens[3], **fields) == status


def test_trial_is_not_given_the_admin_token_or_the_database(project):
    project.study(
        "note(*sorted(name for name in os.environ if name.startswith('HPT_')))", objective=None
    )
    project.run(env={"HPT_TOKEN": "x", "HPT_ADMIN_TOKEN": "x" * 16, "HPT_DB": "other.db"})
    given = [name for name in project.notes()[0].split() if not name.startswith("HPT_TEST")]
    assert given == ["HPT_GPU_POOL", "HPT_JOB", "HPT_TRIAL", "HPT_TRIAL_TOKEN"]


def test_tls_with_a_private_ca_carries_commands_and_reports_and_refuses_others(project):
    tls, other = (
        make_certificates(project.folder / name, "localhost") for name in ("tls", "other")
    )
    flags = [f"--tls-cert={tls}/tls.crt", f"--tls-key={tls}/tls.key", f"--tls-ca={tls}/ca.crt"]
    port = project.serve(*flags, "--advertise", "localhost").address.split(":")[1]
    project.study(
        """
        import glob
        from hpt import _spool
        control = _spool.Control(glob.glob(".hpt/**/spool/*", recursive=True)[0])
        while not control[_spool.RELAY_ACKNOWLEDGED]:
            hpt.report_metric("score", 5)
            time.sleep(0.02)
        """,
        pruner=PRUNE_BELOW_ONE,
    )
    remote = {"HPT_SERVER": f"localhost:{port}", "HPT_TOKEN": project.hpt("token").stdout.strip()}
    project.hpt("submit", "study.yaml", env={**remote, "HPT_TLS_CA": f"{tls}/ca.crt"})
    wait_for(lambda: project.states() == ["succeeded"])
    for trust in ({}, {"HPT_TLS_CA": f"{other}/ca.crt"}):
        assert "not available" in project.hpt("list", env={**remote, **trust}, expect=1).stderr
    wrong = project.hpt("serve", flags[0], f"--tls-key={other}/tls.key", expect=2)
    assert "must be a PEM certificate and its unencrypted key" in wrong.stderr


@pytest.mark.parametrize(
    "keys",
    [
        {"sampler": "os.system"},
        {"sampler": {"name": "tpe", "constraints_func": "os.system"}},
        {"pruner": {"name": "optuna.pruners.NopPruner"}},
        {"kubernetes": {"template": "study.yaml"}},
    ],
    ids=str,
)
def test_submitted_study_cannot_name_code_or_a_file_for_the_orchestrator(keys):
    with pytest.raises(InputError, match=r"is not known|unknown key|cannot name a file"):
        make_study(**keys)


def test_working_folder_cannot_make_the_orchestrator_run_a_git_hook(project):
    project.study("", objective=None)
    for words in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-qm", "x"],
        ["config", "core.fsmonitor", "touch hooked; false"],
    ):
        subprocess.run(["git", *words], cwd=project.folder, check=True)
    project.run()
    assert project.trials()[0].attempts[0].git_commit
    assert not (project.folder / "hooked").exists()


def test_pattern_that_would_backtrack_for_ever_runs_in_linear_time():
    collector = RegexCollector(r"(?:a+)+b(\d)", "score")
    assert [found.value for found in collector.collect(b"a" * 100_000 + b"! ab7")] == [7]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [(r"(?<=x)(\d)", "lookbehind"), (r"(\d)(?=x)", "lookahead"), (r"(\d)\1", "backreference")],
)
def test_construct_that_forbids_linear_time_is_refused_by_name(pattern, name):
    with pytest.raises(InputError, match=name):
        make_study(collect={"regex": pattern})


def test_names_values_and_logs_stay_text_in_paths_and_terminals(project):
    name, value = "../../[red]$(touch ran)", "\x1b]0;title\x07`touch ran`\n[/x]"
    project.study(
        "note(repr(sys.argv[1])); print(sys.argv[1]); raise ValueError(sys.argv[1])",
        name=name,
        command="python train.py {{x}}",
        parameters={"x": [value, "b"]},
    )
    shown = project.run(expect=1).output
    for words in (["list"], ["trials", name], ["show", name, 0], ["logs", name, 0]):
        shown += project.hpt(*words).output
    assert name in shown
    assert not {"\x1b", "\x07"} & set(shown)
    assert project.notes()[0] == repr(value)
    assert json.dumps(value) in project.hpt("trials", name, "--json").stdout
    assert not (project.folder / "ran").exists()
    (folder,) = (project.home.path / "studies").iterdir()
    assert folder.name.startswith("red-touch-ran-")


def test_submitted_study_cannot_collect_from_the_state_folder(service):
    collect = {"regex": "(.+)", "file": ".hpt/hpt.db"}
    spec = json.dumps({"name": "t", "command": "true", "collect": collect})
    with pytest.raises(grpc.RpcError, match="outside the folders that this service reads"):
        service.call("SubmitStudy", spec=spec, dir=str(service.project.folder))
