"""Nested parameters are the same as dotted ones."""

import pytest
from jsonschema import Draft7Validator

from hpt_orchestrator.formats.json_schema import study_schema
from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.yaml_loader import load_mapping

START = "command: echo {{opt.lr}}\nsampler: random\ntrials: 3\n"
NESTED = f"""{START}\
parameters:
  opt:
    parameters:
      name: [sgd, adam]
      lr: {{min: 0.1, max: 0.5}}
      sgd:
        parameters:
          momentum: {{choices: [0.0, 0.9], when: {{opt: {{name: sgd}}}}}}
  opt.low: {{expr: opt.lr / 10}}
points: [{{opt: {{name: sgd, sgd: {{momentum: 0.9}}}}}}, {{opt: {{parameters: {{lr: 0.2}}}}}}]
repeats: {{data: {{parameters: {{seed: [0, 1]}}}}}}
"""
DOTTED = f"""{START}\
parameters:
  opt.name: [sgd, adam]
  opt.lr: {{min: 0.1, max: 0.5}}
  opt.sgd.momentum: {{choices: [0.0, 0.9], when: {{opt.name: sgd}}}}
  opt.low: {{expr: opt.lr / 10}}
points: [{{opt.name: sgd, opt.sgd.momentum: 0.9}}, {{opt.lr: 0.2}}]
repeats: {{data.seed: [0, 1]}}
"""


def test_nested_study_is_the_dotted_one(check):
    assert check(NESTED).long_form == check(DOTTED).long_form
    assert check(native_text(check(NESTED))).long_form == check(DOTTED).long_form


def test_schema_checks_the_members_of_a_group():
    validator = Draft7Validator(study_schema())
    assert validator.is_valid(load_mapping(NESTED, "s").data)
    for old, new in (
        ("max: 0.5", "maks: 0.5"),
        ("      sgd:\n", "      sgd:\n        log: true\n"),
    ):
        assert not validator.is_valid(load_mapping(NESTED.replace(old, new), "s").data)


def test_mapping_that_names_no_group_stays_one_value(check):
    study = check("command: echo\npoints: [{opt: {lr: 1}}]")
    assert study.space.points == ({"opt": {"lr": 1}},)


@pytest.mark.parametrize("text", [NESTED, DOTTED], ids=["nested", "dotted"])
@pytest.mark.parametrize(
    ("flags", "old", "new"),
    [
        ({"parameters": ["opt.lr=0.1..0.7"]}, "max: 0.5", "max: 0.7"),
        ({"parameters": ["opt.sgd.momentum=0.5,0.9"]}, "[0.0, 0.9]", "[0.5, 0.9]"),
        ({"settings": ["parameters.opt.lr.max=0.7"]}, "max: 0.5", "max: 0.7"),
        ({"settings": ["parameters.opt.parameters.lr.max=0.7"]}, "max: 0.5", "max: 0.7"),
        ({"settings": ["parameters.opt.parameters.name=[sgd]"]}, "[sgd, adam]", "[sgd]"),
        ({"settings": ["parameters.opt.eps=1"]}, "points:", "  opt.eps: 1\npoints:"),
        ({"settings": ["parameters.opt.eps.value=1"]}, "points:", "  opt.eps: 1\npoints:"),
        ({"settings": ["parameters.a.parameters.b=1"]}, "points:", "  a.b: 1\npoints:"),
        ({"settings": ["repeats.data={parameters: {fold: [0, 1]}}"]}, "data.seed", "data.fold"),
    ],
)
def test_flags_reach_into_a_group(check, text, flags, old, new):
    assert check(text, **flags).long_form == check(DOTTED.replace(old, new)).long_form


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("min: 0.1", "min: 1", "sweep.yaml:8: parameters.opt.lr: min 1 is above"),
        ("opt.low:", "opt.lr:", "sweep.yaml:12: parameters.opt.lr: opt.lr is given twice"),
        ("      sgd:\n", "      sgd:\n        log: true\n", "sgd.log: a group holds only"),
        ("{seed: [0, 1]}", "[seed]", "repeats.data.parameters: must list members"),
        ("{lr: 0.2}", "{lrr: 0.2}", "points[1].opt.lrr: there is no such parameter. Did you mean"),
        ("points:", "  net: {depth: [1, 2]}\npoints:", "net: {parameters: {depth: ...}}"),
    ],
)
def test_mistake_is_named_at_its_own_line(check, old, new, said):
    with pytest.raises(InputError) as error:
        check(NESTED.replace(old, new))
    assert said in str(error.value)
