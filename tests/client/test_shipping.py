"""What the folder of the best holds when the copy goes wrong. The service here is a stand-in."""

import os
from types import SimpleNamespace

import pytest

from hpt_orchestrator.backends.folder_reader import from_disk
from hpt_orchestrator.client import shipping
from hpt_orchestrator.model.errors import HptError, UnavailableError, UnknownCallError
from hpt_orchestrator.model.study import ConfigFile, Objective
from hpt_orchestrator.model.trial_files import Entry

MODEL = [Entry("model", "file", 2), b"ab"]


def save(folder, parts, **trial):
    def trial_files(*_):
        for part in parts:
            if isinstance(part, BaseException):
                raise part
            yield part

    fields = {"number": 0, "checkpoint_dir": "/runs/trial-0", "hydra_dir": "", "score_step": None}
    fields |= {"last_step": 1, "best_step": 1}
    best = SimpleNamespace(attempts=[SimpleNamespace(number=1)], **fields | trial)
    view = SimpleNamespace(
        name="s",
        own_name="s",
        state="succeeded",
        long_form="{}",
        best=best,
        best_warnings=(),
        objectives=[Objective("score", "maximize")],
        point_params=lambda _: {"x": 1},
    )
    return shipping.save(SimpleNamespace(trial_files=trial_files, studies=list), view, folder)


def tree(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@pytest.mark.parametrize(
    "parts",
    [
        [Entry("model", "file", 5), b"ab", UnavailableError("It has gone.")],
        [Entry("model", "file", 5), b"ab", KeyboardInterrupt()],
        [Entry("model", "file", 5), b"ab"],
        [Entry("model", "file", 1), b"ab"],
        [Entry("../model", "file")],
        [Entry("/model", "file")],
        [Entry("..", "folder")],
        [Entry("up", "link", target="../../../.."), Entry("up/model", "file")],
        [*MODEL, *MODEL],
    ],
)
def test_broken_copy_leaves_no_new_folder_and_an_old_one_as_it_was(tmp_path, parts):
    save(tmp_path / "old", MODEL)
    before = tree(tmp_path)
    for name in ("old", "new"):
        with pytest.raises((HptError, KeyboardInterrupt)):
            save(tmp_path / name, parts)
    assert tree(tmp_path) == before


@pytest.mark.parametrize("path", ["params.json", "checkpoints/model", "checkpoints/mine"])
def test_what_the_user_wrote_there_is_never_replaced(tmp_path, path):
    save(tmp_path, MODEL)
    (tmp_path / path).write_text("Mine.")
    before = tree(tmp_path)
    with pytest.raises(HptError, match="nothing was written"):
        save(tmp_path, MODEL)
    assert tree(tmp_path) == before


def test_config_never_takes_the_place_of_the_parameters_and_goes_with_its_winner(tmp_path):
    assert save(tmp_path, [ConfigFile("../params.json", "{}"), *MODEL]).config == "config.json"
    assert (tmp_path / "config.json").read_text() == "{}"
    (tmp_path / ".hpt-partial/new").mkdir(parents=True)  # As kill -9 leaves it.
    save(tmp_path, MODEL)
    assert sorted(os.listdir(tmp_path)) == [".hpt-best.json", "checkpoints", "params.json"]


def test_older_service_and_hydras_own_folder_are_named(tmp_path):
    saved = save(tmp_path, [UnknownCallError()], hydra_dir="/multirun/3")
    assert "too old" in saved.error and "/runs/trial-0" in saved.error
    assert "/multirun/3" in saved.warnings[0]


def test_folder_is_copied_with_no_link_followed_and_no_pipe_opened(tmp_path):
    source, out = tmp_path / "source", tmp_path / "out/checkpoints"
    (source / "empty").mkdir(parents=True)
    (tmp_path / "secret").write_text("Not the trial's.")
    odd = os.fsdecode(b"caf\xe9 \n.pt")
    (source / odd).write_text("Weights.")
    (source / odd).chmod(0o755)
    os.mkfifo(source / "pipe")
    links = {"last": odd, "here": ".", "out": "../secret", "via": "here/..", "loop": "loop"}
    for name, target in links.items():
        (source / name).symlink_to(target)
    saved = save(out.parent, from_disk(str(source)))
    assert sorted(os.listdir(out)) == [odd, "empty", "here", "last"]
    assert (out / "last").read_text() == "Weights." and os.access(out / odd, os.X_OK)
    assert all(name in saved.warnings[0] for name in ("pipe", "out", "via", "loop"))
    with pytest.raises(HptError, match="follows no link"):
        list(from_disk(str(source / "here")))
