"""A back end is one module and one row. toy.py is the module, and ROW the row."""

import ast
import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from hpt_orchestrator.backends.registry import BACKENDS, Backends
from hpt_orchestrator.engine.dry_run import preview
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.formats.json_schema import study_schema
from hpt_orchestrator.formats.stored import read_stored
from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from tests.backends.toy import ROW
from tests.support.needs import ROOT
from tests.support.studies import make_study

HPT_WITH_THE_ROW = f"""
from hpt_orchestrator.__main__ import main
from hpt_orchestrator.backends.registry import BACKENDS, Row
BACKENDS["toy"] = {ROW!r}
main()
"""
SOURCE = ROOT / "orchestrator/hpt_orchestrator"


@pytest.fixture
def listed(monkeypatch):
    monkeypatch.setitem(BACKENDS, "toy", ROW)


def test_study_runs_on_it_with_its_settings_and_overrides(project, listed):
    script = """
        note(os.environ["TOY_COLOUR"], os.environ["SIZE"])
        hpt.report_metric("score", hpt.params()["x"])
    """
    block = {"colour": "red", "env": {"SIZE": "small"}}
    project.study(script, parameters={"x": [1, 3, 2]}, env={"SIZE": "big"}, toy=block)
    path = os.pathsep.join(filter(None, [str(ROOT), project.env.get("PYTHONPATH")]))
    subprocess.run(
        [sys.executable, "-c", HPT_WITH_THE_ROW, "run", "study.yaml", "--backend", "toy"],
        cwd=project.folder,
        env={**project.env, "PYTHONPATH": path},
        check=True,
    )
    assert [(t.state, t.value) for t in project.trials()] == [("succeeded", x) for x in (1, 3, 2)]
    assert project.notes() == ["red small"] * 3


def test_dry_run_and_convert_know_it(listed, tmp_path):
    study = make_study(backend="toy", toy={"colour": "red"}, command=["train"])
    assert preview(study, Home(tmp_path), None) == "TOY_COLOUR=red train"
    assert "toy: {colour: red}\n" in native_text(study)


def test_schema_has_its_name_and_its_block(listed):
    keys = study_schema()["properties"]
    assert "toy" in keys["backend"]["enum"]
    assert keys["toy"]["description"] == "Settings for toy trials."
    own = keys["toy"]["anyOf"][0]["properties"]
    assert list(own) == ["resources", "env", "parallel", "colour"]
    assert own["colour"]["description"] == "Each job gets it as TOY_COLOUR."


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"toy": {"color": "red"}}, r"spec:1: toy.color: unknown key. Did you mean colour\?"),
        ({"toy": {"colour": 1}}, "spec:1: toy.colour: must be text, but it is 1."),
        ({"backend": "toy", "resources": {"gpus": 1}}, "spec:1: resources.gpus: a toy has none"),
    ],
)
def test_mistake_gets_the_usual_error(listed, keys, said):
    with pytest.raises(InputError, match=said):
        make_study(**keys)


def test_unlisted_name_is_an_error_everywhere(tmp_path):
    local = make_study()
    unlisted = replace(local, backend="toy")
    for use in (
        lambda: make_study(backend="toy"),
        lambda: read_stored(json.dumps({**json.loads(local.long_form), "backend": "toy"}), "/"),
        lambda: preview(unlisted, Home(tmp_path), None),
        lambda: Backends().refuse_if_not_allowed(unlisted),
    ):
        with pytest.raises(InputError, match="backend: 'toy' is not known"):
            use()


def test_engine_model_and_reader_name_no_back_end():
    """Other tools' formats, and Kubernetes' annotations, imply a back end and so may name it."""
    folders = ("engine", "model", "spec", "formats/native")
    files = [file for folder in folders for file in (SOURCE / folder).rglob("*.py")]
    files += [
        SOURCE / f"formats/{name}.py"
        for name in ("stored", "study_reader", "study_writer", "overrides", "json_schema")
    ]
    own_folders = tuple(f"hpt_orchestrator.backends.{name}" for name in BACKENDS)
    found = [
        f"{file.relative_to(SOURCE)}:{node.lineno}"
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if (isinstance(node, ast.Constant) and node.value in BACKENDS)
        or (isinstance(node, ast.ImportFrom) and node.module.startswith(own_folders))
    ]
    assert not found, "Ask the back end's row or its settings instead."
