"""What a submitted study can make a service read."""

from pathlib import Path

import pytest
from tensorboard.summary import Writer

from hpt._records import NoteRecord
from hpt_orchestrator.engine.messages.reasons import not_collected
from hpt_orchestrator.engine.reports.collection import Collecting, check_submitted
from hpt_orchestrator.engine.reports.sources import files
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.placeholders import Values, launch_for
from tests.support.sources import drain, values
from tests.support.studies import make_study
from tests.support.waiting import wait_for

PODS = {"backend": "kubernetes", "kubernetes": {"image": "train:1"}}


@pytest.fixture
def folder(tmp_path):
    """The study's. Beside it is one with a score that is none of its business."""
    (tmp_path / "other").mkdir()
    (tmp_path / "other/m").write_text("score=7\n")
    (tmp_path / "project/.hpt").mkdir(parents=True)
    return tmp_path / "project"


def submit(folder, path, **keys):
    study = make_study(folder, **{"collect": {"pairs": True, "file": path}, **keys})
    check_submitted(study, folder / ".hpt")
    return study


def read(study, folder, served=True, **params):
    filled = Values(params, 0, str(folder / ".hpt/s/trial-0/checkpoints"), study_dir=study.dir)
    state = folder / ".hpt" if served else None
    collecting = Collecting(study, filled, launch_for(study, filled), state)
    return [record for one in collecting.sources(folder / "log", {}) for record in drain(one)]


@pytest.mark.parametrize(
    ("path", "keys"),
    [
        ("/somewhere/m", {}),
        ("../other/m", {}),
        ("{{study.dir}}/../other/m", {}),
        ("{{trial.checkpoint_dir}}/../../m", {}),
        (".hpt/token", {}),
        ("m", {"workdir": "../other"}),
        ("{{x}}/m", {"parameters": {"x": ["a", "../other"]}}),
        ("m", {"workdir": "{{x}}", "points": [{"x": "a"}, {"x": "/somewhere"}]}),
        ("", {"collect": {"tensorboard": "/somewhere"}}),
        ("{{study.dir}}/m", PODS),
        ("m", {**PODS, "kubernetes": {"image": "train:1", "workdir": "/somewhere"}}),
    ],
)
def test_path_that_leads_elsewhere_is_refused_at_submit(folder, path, keys):
    with pytest.raises(InputError, match=r"collect\.\w+: .* is outside .*HPT_COLLECT_DIRS"):
        submit(folder, path, **keys)


@pytest.mark.parametrize(
    ("path", "keys", "file"),
    [
        ("out/{{trial.number}}", {}, "out/0"),
        ("{{trial.checkpoint_dir}}/m", {}, ".hpt/s/trial-0/checkpoints/m"),
        ("{{trial.checkpoint_dir}}/m", PODS, ".hpt/s/trial-0/checkpoints/m"),
    ],
)
def test_studys_own_files_are_read(folder, path, keys, file):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text("score=1\n")
    assert values(read(submit(folder, path, **keys), folder)) == [("score", None, 1)]


@pytest.mark.parametrize("state", ["project/.hpt", "state"])
def test_submitter_cannot_open_a_path_by_submitting_from_above_it(folder, state):
    file = folder.parent / "other/m"
    for start, path in [("/", file), ("/", file.relative_to("/")), (folder.parent, file)]:
        study = make_study(Path(start), collect={"pairs": True, "file": str(path)})
        with pytest.raises(InputError, match="is outside"):
            check_submitted(study, folder.parent / state)
        assert values(read(study, folder)) == []


@pytest.mark.parametrize(
    ("start", "path"), [("other", "m"), ("other", "{{study.dir}}/m"), ("", "other/m")]
)
def test_study_from_another_folder_has_its_relative_path_read(folder, start, path):
    study = make_study(folder.parent / start, collect={"pairs": True, "file": path})
    check_submitted(study, folder / ".hpt")
    assert values(read(study, folder)) == [("score", None, 7)]


def test_operator_opens_a_shared_volume_but_not_the_state_folder(folder, monkeypatch):
    monkeypatch.setenv("HPT_COLLECT_DIRS", f"/unused:{folder.parent}")
    study = submit(folder, str(folder.parent / "other/m"), **PODS)
    assert values(read(study, folder)) == [("score", None, 7)]
    with pytest.raises(InputError, match="is outside"):
        submit(folder, str(folder / ".hpt/token"), **PODS)


@pytest.mark.parametrize("kind", ["file", "tensorboard"])
def test_link_made_later_is_followed_only_in_the_users_own_run(folder, kind):
    writer = Writer(str(folder.parent / "other"))
    writer.add_scalar("score", 7, 1)
    writer.close()
    study = submit(folder, "out/m", **({} if kind == "file" else {"collect": {kind: "out"}}))
    (folder / "out").symlink_to("../other")
    records = read(study, folder)
    assert [(type(record), record.kind) for record in records] == [(NoteRecord, "fenced_off")]
    assert "leads out of the folders" in not_collected(study, "score", {}, dict(records)).message
    assert [value for _, _, value in values(read(study, folder, served=False))] == [7]


def test_folder_that_becomes_a_link_between_the_check_and_the_read_gives_nothing(folder):
    (folder / "out").symlink_to("../other")
    assert files.piece(folder / "out/m", 0, fenced=True) == b""
    assert files.piece(folder.parent / "other/m", 0, fenced=True) == b"score=7\n"


def test_service_does_not_follow_a_link_that_a_trial_makes(project, tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    command = f"ln -s {other} out; echo score=7 > out/m"
    project.study(command=command, collect={"pairs": True, "file": "out/m"})
    project.serve()
    project.hpt("submit", "study.yaml")
    wait_for(lambda: project.states() == ["failed"])
    assert "leads out of the folders" in project.trials()[0].reason.message
