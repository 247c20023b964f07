"""A stored study opens as it was written, whatever today's checks would say of it."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from dataclasses import replace

import pytest

from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_reader import read_file, read_submitted
from hpt_orchestrator.model.errors import InputError
from tests.formats.test_corpus import READABLE
from tests.formats.test_schema import STUDY_FILES
from tests.support import corpus
from tests.support.studies import make_study


def changed(text, **keys):
    return json.dumps({**json.loads(text), **keys})


def assert_reads_back(study):
    """What was said of its file is not stored."""
    read = read_stored(study.long_form, study.dir)
    if "trials" in study.needs:
        read = replace(read, trials=study.trials)
    assert read == replace(study, warnings=(), needs={})
    if not study.needs:
        checked_again = read_submitted(study.long_form, study.dir)
        assert replace(checked_again, long_form=study.long_form, warnings=()) == read


@pytest.mark.parametrize("file", STUDY_FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_example_reads_back_from_its_long_form(file):
    assert_reads_back(read_file(file))


@corpus.needs_corpus
@pytest.mark.parametrize("name", READABLE)
def test_corpus_study_reads_back_from_its_long_form(check, name):
    assert_reads_back(check(corpus.text(name)))


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ({"name": "n" * 300}, lambda study: len(study.name) == 300),
        ({"command": "train {{gone}}"}, lambda study: study.placeholders == {"gone"}),
        ({"env": {"1 A": "b"}}, lambda study: study.env == {"1 A": "b"}),
        ({"retries": -1}, lambda study: study.retries == -1),
        ({"resources": {"gpus": 1.5}}, lambda study: study.resources.gpus == 1.5),
        ({"require": ["x > 5"]}, lambda study: study.space.size == 0),
        ({"require": ["x > 1" + " and x > 1" * 50]}, lambda study: study.space.size == 1),
        ({"repeats": {"seed": [1, 1]}}, lambda study: len(study.space.repeats) == 2),
        ({"points": [{"x": "a"}]}, lambda study: study.space.points == ({"x": "a"},)),
        ({"collect": {"regex": "("}}, lambda study: study.collectors[0].pattern == "("),
        ({"sampler": {"name": "tpe", "old": 1}}, lambda study: study.sampler.options == {"old": 1}),
        (
            {"pruner": {"name": "asha", "min_step": 9, "max_step": 3}},
            lambda study: (study.pruner.min_step, study.pruner.max_step) == (9, 3),
        ),
        (
            {"parameters": {"x": {"type": "float", "min": 0, "max": 1, "log": True}}},
            lambda study: study.space.parameters[0].domain.log,
        ),
        ({"backend": "kubernetes"}, lambda study: study.site == "kubernetes"),
        ({"backend": "ray", "ray": {"address": "auto"}}, lambda study: study.site == "ray/auto"),
        ({"slurm": {"options": {"array": "1-4"}}}, lambda study: study.site == "local"),
    ],
)
def test_study_that_would_now_be_refused_still_opens(keys, kept):
    long_form = changed(make_study(parameters={"x": [1, 2]}).long_form, **keys)
    with pytest.raises(InputError):
        read_submitted(long_form, "/")
    assert kept(read_stored(long_form, "/"))


def test_study_that_would_now_be_refused_is_retried_resumed_and_deleted(project):
    script = 'hpt.report_metric("score", 1) if os.path.exists("go") else sys.exit(1)'
    project.study(script, parameters={"x": [1]})
    project.run(expect=1)
    with contextlib.closing(sqlite3.connect(project.folder / ".hpt/hpt.db")) as store, store:
        (record,) = store.execute("SELECT record FROM studies").fetchone()
        spec = changed(json.loads(record)["spec"], env={"HPT_TRIAL_OLD": "1"})
        store.execute("UPDATE studies SET record = ?", [changed(record, spec=spec)])
    (project.folder / "study.yaml").unlink()
    project.release()
    project.hpt("retry", "s")
    assert project.states() == ["succeeded"]
    assert "HPT_TRIAL_OLD=1" in project.hpt("best", "s").stdout

    project.study(parameters={"x": [1]})
    assert "env changed" in project.run().output

    project.hpt("delete", "s", "--yes")
    assert project.json("list") == []


def test_study_runs_here_though_its_template_is_of_a_kind_that_cannot_be_launched(project):
    template = {"apiVersion": "kubeflow.org/v1", "kind": "TFJob"}
    project.study('hpt.report_metric("score", 1)', kubernetes={"template": template})
    project.run()
    assert project.states() == ["succeeded"]


def test_opening_a_stored_study_imports_no_reader_and_no_client_of_a_cluster():
    study = make_study(backend="kubernetes", kubernetes={"image": "train:1"})
    script = (
        "import sys; from hpt_orchestrator.formats.stored import read_stored\n"
        "read_stored(sys.argv[1], '/'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, study.long_form], text=True)
    heavy = {"optuna", "kubernetes", "numpy", "sqlalchemy", "hpt_orchestrator.formats.native"}
    assert not heavy & set(loaded.split())
