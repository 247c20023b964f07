"""What the Ray back end does without a cluster. tests/clusters/ray has the rest."""

import io
import json
import os
import subprocess
import zipfile

import pytest

from hpt_orchestrator.backends import checkpoint_removal
from hpt_orchestrator.backends.ray import package
from hpt_orchestrator.backends.ray.api import address_from_environment
from hpt_orchestrator.backends.ray.package import Package
from hpt_orchestrator.backends.registry import Backends
from hpt_orchestrator.engine.dry_run import preview
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from tests.support.studies import make_study


@pytest.fixture(autouse=True)
def _no_cluster_of_the_developer(monkeypatch):
    for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def dry_run(tmp_path):
    def dry_run(**keys):
        study = make_study(tmp_path, backend="ray", **keys)
        return json.loads(preview(study, Home(tmp_path / "state"), None))

    return dry_run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def own(files):
    return sorted(name for name in files if not name.startswith("hpt/"))


def test_request_has_everything_that_the_study_asks_for(dry_run):
    request = dry_run(
        parameters={"lr": 1e-5, "price": "$5"},
        env={"LR": "{{lr}}"},
        resources={"gpus": 0.25, "cpus": 2, "memory": "1.5Gi"},
        stop_grace="1m",
        ray={
            "runtime_env": {"pip": ["torch"], "env_vars": {"N": 1}, "excludes": ["data"]},
            "custom_resources": {"fast_disk": 1},
        },
    )
    amounts = [request[f"entrypoint_{key}"] for key in ("num_gpus", "num_cpus", "memory")]
    assert (amounts, request["entrypoint_resources"]) == ([0.25, 2, 3 << 29], {"fast_disk": 1})
    assert sorted(request["runtime_env"]) == ["env_vars", "pip", "working_dir"]
    variables = request["runtime_env"]["env_vars"]
    assert variables.items() >= {"LR": "1e-05", "N": "1", "RAY_JOB_STOP_WAIT_TIME_S": "60"}.items()
    assert "$" not in variables["HPT_TRIAL"]
    assert json.loads(variables["HPT_TRIAL"])["params"]["price"] == "$5"


@pytest.mark.parametrize("collect", [None, "hypertune"])
def test_entrypoint_starts_in_the_workdir_and_passes_on_the_exit_code(dry_run, tmp_path, collect):
    request = dry_run(
        command='pwd; echo "$WORD"; exit 3',
        parameters={"word": "${HOME} '"},
        env={"WORD": "{{word}}"},
        workdir="runs/{{trial.number}}",
        checkpoints={"dir": "saved"},
        collect=collect,
    )
    copy = tmp_path / "copy"
    copy.mkdir()
    done = subprocess.run(request["entrypoint"], shell=True, cwd=copy, capture_output=True)
    assert (done.returncode, done.stdout.decode()) == (3, f"{copy}/runs/0\n${{HOME}} '\n")
    assert list(tmp_path.glob("saved/s-*/trial-0"))


@pytest.mark.parametrize("ray", [{"upload": False}, {"runtime_env": {"working_dir": "s3://a.zip"}}])
def test_sdk_goes_by_itself_when_the_folder_does_not(dry_run, ray):
    runtime_env = dry_run(ray=ray)["runtime_env"]
    assert runtime_env.get("working_dir") == ray.get("runtime_env", {}).get("working_dir")
    assert runtime_env["py_modules"][0].endswith("files: the SDK>")


def test_package_leaves_out_what_is_ignored_or_is_no_part_of_the_work(tmp_path):
    ignores = {".gitignore": "*.log\n/data/\n", "src/.gitignore": "!keep.log", ".rayignore": "big"}
    kept = ["src/data/a.py", "src/keep.log", "train.py"]
    unwanted = ["a.log", "src/b.log", "data/x", "big", "notes.md", "state/key", "__pycache__/x"]
    unwanted += [".git/HEAD", ".hpt/hpt.db", "env/pyvenv.cfg", "env/lib/x", "c/conda-meta/history"]
    write(tmp_path, {**dict.fromkeys([*kept, *unwanted], ""), **ignores})
    (tmp_path / "src/loop").symlink_to(tmp_path)
    (tmp_path / "linked.py").symlink_to("train.py")
    (tmp_path / "broken").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe")
    files = Package(tmp_path, ["*.md"], [tmp_path / "state"]).files()
    assert own(files) == sorted([*kept, *ignores, "linked.py"])
    assert {"hpt/__init__.py", "hpt/_proto/report_pb2.py"} <= files.keys()


class Shelf(dict):
    """A stand-in for the head's store of packages."""

    has_package = dict.__contains__
    upload = dict.__setitem__


def test_package_is_sent_again_when_it_changes_or_ray_has_dropped_it(tmp_path):
    write(tmp_path, {"run.sh": "one"})
    (tmp_path / "run.sh").chmod(0o700)
    shelf, made = Shelf(), Package(tmp_path)
    first = made.upload(shelf)
    shelf.clear()
    assert made.upload(shelf) == first == Package(tmp_path).upload(shelf)
    (data,) = shelf.values()
    assert zipfile.ZipFile(io.BytesIO(data)).getinfo("run.sh").external_attr >> 16 & 0o100
    write(tmp_path, {"run.sh": "three"})
    assert made.upload(shelf) != first


def test_folder_over_the_limit_is_refused_with_what_fills_it(tmp_path):
    write(tmp_path, {"images/all.tar": ""})
    os.truncate(tmp_path / "images/all.tar", package.LIMIT + (1 << 20))
    with pytest.raises(InputError, match=r"images \(501 MiB\).*excludes"):
        Package(tmp_path).files()


def test_requirements_file_is_stored_with_the_study(tmp_path):
    study = "command: x\nbackend: ray\nray: {runtime_env: {pip: needs.txt}}"
    write(tmp_path, {"study.yaml": study, "needs.txt": "# Ours\ntorch  # CPU\n\nnumpy<3\n"})
    stored = read_stored(read_file(tmp_path / "study.yaml").long_form, "/")
    assert stored.settings.runtime_env == {"pip": ["torch", "numpy<3"]}


@pytest.mark.parametrize(
    ("ray", "words"),
    [
        ({"address": "ray://127.0.0.1:10001"}, "address of Ray's dashboard"),
        ({"address": "http://me:secret@127.0.0.1"}, "cannot hold a password"),
        ({"token": "secret"}, "RAY_AUTH_TOKEN"),
        ({"runtime_env": {"workingdir": "."}}, "Did you mean working_dir"),
        ({"runtime_env": {"env_vars": {"A": "{{lr}}"}}}, "variables in `env`"),
        ({"runtime_env": {"py_modules": ["../lib"]}}, "only URIs"),
        ({"runtime_env": {"pip": "requirements.txt"}}, "cannot name a file here"),
        ({"upload": False, "runtime_env": {"working_dir": "."}}, "Remove one"),
        ({"resources": {"nodes": 2}}, "runs on one node"),
    ],
)
def test_bad_block_is_refused_with_its_fix(ray, words):
    with pytest.raises(InputError, match=words) as refused:
        make_study(backend="ray", ray=ray)
    assert "secret" not in str(refused.value)


def test_address_comes_from_the_variables_that_rays_client_reads(monkeypatch):
    with pytest.raises(InputError, match="No Ray cluster to use"):
        address_from_environment()
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    with pytest.raises(InputError, match="RAY_ADDRESS must be the address"):
        address_from_environment()
    monkeypatch.setenv("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265/")
    assert address_from_environment() == "http://127.0.0.1:8265"


def test_service_without_local_trials_keeps_its_files_and_its_token():
    backends = Backends(allowed=["ray"])
    backends.refuse_if_not_allowed(make_study(backend="ray", ray={"upload": False}))
    for ray in ({}, {"upload": False, "address": "http://127.0.0.1:1"}):
        with pytest.raises(InputError, match="this service"):
            backends.refuse_if_not_allowed(make_study(backend="ray", ray=ray))


def test_only_a_trials_own_folder_is_ever_removed():
    others = ["/", "/runs", "/runs/s-1", "/runs/s-2/trial-0", "/runs/s-1/trial-0/..", "s-1/trial-0"]
    assert checkpoint_removal.batches([*others, "/runs/s-1/trial-7"], "s-1") == [
        ["/runs/s-1/trial-7"]
    ]
