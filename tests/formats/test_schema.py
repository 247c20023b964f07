import json
import re

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from hpt_orchestrator.cli.app import app
from hpt_orchestrator.formats.native.reader import StudyBlock, study_block
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.fields import Block
from hpt_orchestrator.spec.yaml_loader import load_mapping
from tests.support import docs
from tests.support.needs import ROOT
from tests.support.studies import make_study

FILES = sorted([*ROOT.glob("examples/*/*.yaml"), *ROOT.glob("orchestrator/**/starter/*.yaml")])
STUDY_FILES = [file for file in FILES if file.name.startswith("study")]
OURS = r"hpt_orchestrator\.(formats\.native|backends|search|spec)\."


@pytest.fixture(scope="module")
def schema():
    printed = json.loads(CliRunner().invoke(app, ["schema"], catch_exceptions=False).stdout)
    Draft7Validator.check_schema(printed)
    return printed


def mistakes(schema, study):
    return [error.message for error in Draft7Validator(schema).iter_errors(study)]


def closed_mappings(schema):
    if isinstance(schema, dict) and schema.get("additionalProperties") is False:
        yield schema["properties"]
    if isinstance(schema, dict | list):
        for part in schema.values() if isinstance(schema, dict) else schema:
            yield from closed_mappings(part)


def kinds_of(base):
    return [kind for child in base.__subclasses__() for kind in (child, *kinds_of(child))]


def test_every_key_of_every_block_is_there_and_described(schema):
    mappings = list(closed_mappings(schema))
    # Other tests make a top level that has a toy back end's key.
    stale = set(kinds_of(StudyBlock)) - {study_block()}
    for block in (kind for kind in {*kinds_of(Block)} - stale if re.match(OURS, kind.__module__)):
        keys = {field.alias or name for name, field in block.model_fields.items()}
        assert any(keys <= mapping.keys() for mapping in mappings), block
    bare = {key for mapping in mappings for key in mapping if "description" not in mapping[key]}
    assert not bare, "Give these fields a description."


@pytest.mark.parametrize("file", STUDY_FILES, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_example_passes_as_written_and_in_long_form(schema, file):
    assert mistakes(schema, load_mapping(file.read_text(), str(file)).data) == []
    assert mistakes(schema, json.loads(read_file(file, to_run=False).long_form)) == []


def test_every_study_in_the_manual_passes(schema):
    found = {place: mistakes(schema, study) for place, study in docs.studies().items()}
    assert found and not any(found.values()), found


@pytest.mark.parametrize(
    "text",
    [
        "trails: 4",
        "trials: 0",
        "parallel: many",
        "backend: k8s",
        "stop_grace: 10 minutes",
        "max_log_size: big",
        "env: {A: [1]}",
        "parameters: {lr: {low: 0.1, high: 1}}",
        "parameters: {lr: {min: 0.1}}",
        "parameters: {lr: {min: 0.1, max: 1, log: maybe}}",
        "parameters: {lr: []}",
        "repeats: {seed: 3}",
        "objective: loss",
        "objective: {metric: loss}",
        "objective: [{metric: loss, goal: lowest}]",
        "sampler: bayes",
        "sampler: {name: tpe, popsize: 8}",
        "pruner: {name: asha, reduction_factor: 1}",
        "pruner: {min_step: 1}",
        "resources: {memory: 8 GB}",
        "checkpoints: {keep: best}",
        "collect: stdout",
        "local: {gpus: 1}",
        "kubernetes: {kind: [TFJob]}",
        "slurm: {time: 30}",
        "ray: {pip: [torch]}",
    ],
)
def test_mistake_is_refused_by_the_schema_as_by_the_reader(schema, text):
    keys = load_mapping(text, "study").data
    assert mistakes(schema, keys)
    with pytest.raises(InputError):
        make_study(**keys)


def test_init_points_editors_at_a_schema_beside_the_study(schema, tmp_path):
    CliRunner().invoke(app, ["init", str(tmp_path)], catch_exceptions=False)
    pointer = (tmp_path / "study.yaml").read_text().splitlines()[0]
    named = pointer.removeprefix("# yaml-language-server: $schema=")
    assert json.loads((tmp_path / named).read_text()) == schema
