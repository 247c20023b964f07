"""What an upload's archive holds."""

import io
import os
import random
import subprocess
import tarfile

import pytest

from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.engine.uploads import packing
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.upload import LIMIT
from tests.support.studies import make_study


@pytest.fixture(autouse=True)
def _no_git_settings_of_the_developer(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def write(folder, files):
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def pack(folder, home=None, **keys):
    settings = {"image": "a", "upload": "."}
    study = make_study(folder, backend="kubernetes", kubernetes=settings, **keys)
    return packing.pack(study, home or Home(folder / ".hpt"))


def members(archive, part="work/"):
    with tarfile.open(fileobj=io.BytesIO(archive.data)) as tar:
        found = (one for one in tar if one.name.startswith(part) and not one.isdir())
        return {one.name.removeprefix(part): one for one in found}


def git(folder, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    return subprocess.check_output(["git", *identity, "-C", folder, *arguments], text=True)


FILES = [
    f"app/{folder}{name}"
    for folder in ("", "data/", "logs/", "src/", "src/data/", "src/logs/deep/")
    for name in ("a.py", "b.log", "keep.log", "#c", "d ")
]


@pytest.mark.parametrize(
    "rules",
    [
        {"app": "*.log\n!keep.log\n/data\n# a.py\n\\#c\nd\\ \n"},
        {"app": "data/\n!data/a.py\na.py/\n"},
        {"app": "data/*\n!data/a.py\nlogs/**\n!logs/keep.log\n"},
        {"app": "*\n!*/\n!*.py\n"},
        {"app": "*.log\nlogs\n", "app/src": "!logs/\n!keep.log\n/a.py\n"},
        {"app": "[[:alpha:]].py\n*.[[:digit:]]\n[![:lower:]]c\n"},
        {"app": "src/**/\n**/data/b.log\n"},
        {"app": "\ufeff*.log\r\n!\r\n[\r\n/\r\nsrc/data/  \r\nbroken\\"},
        {".": "/app/data\n*.log\n/src\n", "app/logs": "!b.log\n"},
    ],
)
def test_gitignore_files_leave_out_what_git_would(tmp_path, rules):
    git(tmp_path, "init", "-q")
    write(tmp_path, FILES)
    write(tmp_path, {f"{folder}/.gitignore": text for folder, text in rules.items()})
    write(tmp_path, {".git/info/exclude": "src/#c", "config/git/ignore": "data/d?\n**/logs/#c"})
    listed = git(tmp_path / "app", "ls-files", "-z", "--others", "--exclude-standard")
    assert set(members(pack(tmp_path / "app"))) == set(listed.split("\0")[:-1])


def test_rules_above_the_folder_hold_only_in_a_repository_that_does_not_ignore_it(tmp_path):
    write(tmp_path, {".gitignore": "*", "app/.gitignore": "b", "app/a": "", "app/b": ""})
    assert set(members(pack(tmp_path / "app"))) == {".gitignore", "a"}
    git(tmp_path, "init", "-q")
    assert set(members(pack(tmp_path / "app"))) == {".gitignore", "a"}


def test_state_and_environments_are_never_sent_and_the_sdk_always_is(tmp_path):
    never = [".git/HEAD", ".hpt/token-key", "state/token-key", "own.db", "own.db-wal", "runs/0/m"]
    never += ["env/pyvenv.cfg", "conda/conda-meta/history", "__pycache__/a.pyc", "module/.git"]
    write(tmp_path, ["train.py", *never])
    write(tmp_path, {".gitignore": "!*"})
    (tmp_path / "key").symlink_to("state")
    os.mkfifo(tmp_path / "pipe")
    home = Home(tmp_path / "state", f"sqlite:///{tmp_path}/own.db")
    archive = pack(tmp_path, home, checkpoints={"dir": "runs"})
    assert set(members(archive)) == {".gitignore", "train.py"}
    assert {"hpt/__init__.py", "hpt/_proto/report_pb2.py"} <= set(members(archive, "sdk/"))


def test_links_modes_and_odd_names_survive(tmp_path):
    app = tmp_path / "app"
    odd = ["-rf $(id) '\n.py", "é/" + "long" * 50, os.fsdecode(b"latin-\xe9")]
    write(tmp_path, ["app/run", "shared/layers.py", "data/images", *(f"app/{n}" for n in odd)])
    (app / "run").chmod(0o700)
    links = {
        "inside": "run",
        "é/absolute": app / "run",
        "beside": "../shared",
        "data": tmp_path / "data",
        "loop": "..",
        "broken": "absent",
    }
    for name, target in links.items():
        (app / name).symlink_to(target)
    archive = pack(app)
    found = members(archive)
    assert {name: one.linkname for name, one in found.items()} == {
        **dict.fromkeys([*odd, "run", "beside/layers.py"], ""),
        "inside": "run",
        "é/absolute": "../run",
        "data": str(tmp_path / "data"),
        "loop": "..",
        "broken": "absent",
    }
    assert (found["run"].mode, found[odd[0]].mode) == (0o755, 0o644)
    (warning,) = archive.warnings
    assert warning.endswith(f"need that path in their Pods: data -> {tmp_path}/data.")


def test_same_files_make_the_same_archive_wherever_and_whenever_they_were_written(tmp_path):
    write(tmp_path / "one", {"a": "1", "b/c": "2"})
    write(tmp_path / "two", {"b/c": "2", "a": "1"})
    os.utime(tmp_path / "two/a", (5, 5))
    (tmp_path / "two/a").chmod(0o600)
    assert pack(tmp_path / "one") == pack(tmp_path / "two")


def test_code_is_the_same_until_a_file_other_than_the_study_or_a_log_changes(tmp_path):
    study = "{command: a, backend: kubernetes, kubernetes: {image: a, upload: .}}"

    def code_after(files):
        write(tmp_path, files)
        return packing.pack(read_file(tmp_path / "study.yaml"), Home(tmp_path / ".hpt")).upload.code

    first = code_after({"study.yaml": study, "config.yaml": "depth: 1"})
    second = code_after({"study.yaml": f"{study} # Edited.", "nohup.out": "Trial 0"})
    assert (second, second.upload == first.upload) == (first, False)
    assert code_after({"config.yaml": "depth: 2"}) != first


def test_program_is_code_whatever_its_name_and_so_is_its_mode(tmp_path):
    write(tmp_path, {"a.out": "1", "run.sh": ""})
    (tmp_path / "a.out").chmod(0o755)
    codes = [pack(tmp_path).upload.code]
    write(tmp_path, {"a.out": "2"})
    codes.append(pack(tmp_path).upload.code)
    (tmp_path / "run.sh").chmod(0o755)
    codes.append(pack(tmp_path).upload.code)
    assert len({code.digest for code in codes}) == 3


def test_pattern_for_folders_leaves_a_link_to_one_in_as_git_does(tmp_path):
    write(tmp_path, {".gitignore": "lib/", "shared/a.py": ""})
    (tmp_path / "lib").symlink_to("shared")
    assert members(pack(tmp_path))["lib"].linkname == "shared"


def test_folder_of_gigabytes_is_refused_unread_with_its_largest_files(tmp_path, monkeypatch):
    write(tmp_path, ["train.py", "data/images.bin", "model.pt"])
    os.truncate(tmp_path / "data/images.bin", 50 << 30)
    os.truncate(tmp_path / "model.pt", 3 << 29)
    monkeypatch.delattr(packing, "_packed")
    with pytest.raises(InputError) as raised:
        pack(tmp_path)
    assert "largest files: data/images.bin (50 GiB) and model.pt (1.5 GiB). " in str(raised.value)


def test_limit_is_on_the_packed_size(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(LIMIT + 1))
    assert len(pack(tmp_path).data) < LIMIT // 10
    (tmp_path / "noise").write_bytes(random.Random(0).randbytes(LIMIT + (1 << 20)))
    with pytest.raises(InputError, match=r"limit of 10 MiB. Its largest files: noise \(11 MiB\)"):
        pack(tmp_path)


def test_folder_of_too_many_files_is_refused_with_where_they_are(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "_MOST_ENTRIES", 5)
    write(tmp_path, ["a.py", *(f"images/{n}" for n in range(9))])
    with pytest.raises(InputError, match="limit of 5 files, at least 5 of them in images"):
        pack(tmp_path)


def test_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"^kubernetes.upload: there is no folder .*/absent\."):
        pack(tmp_path / "absent")
    with pytest.raises(InputError, match="holds no file"):
        pack(tmp_path)


def test_study_on_another_back_end_sends_nothing(tmp_path):
    study = make_study(tmp_path, kubernetes={"upload": "absent"})
    assert packing.pack(study, Home(tmp_path)) is None
