"""`config` in a study file."""

import json

import pytest

from hpt_orchestrator.formats.config_file import merged
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_flags, read_submitted
from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError

BASE = "# Größe\nmodel: resnet\noptimizer:\n  lr: &lr 0.1\n  weight_decay: 0\nbetas: [0.9, 0.99]\n"
COMMAND = "python train.py {{trial.config}}"


@pytest.fixture
def read(tmp_path, check):
    def read(parameters="{}", content=BASE, name="base.yaml", command=COMMAND, more=""):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return check(f"command: {command}\nconfig: {name}\nparameters: {parameters}\n{more}")

    return read


@pytest.mark.parametrize("content", [BASE, BASE.replace("\n", "\r\n"), "  a: {{lr}}\n\n\n"])
def test_text_travels_in_the_long_form_and_through_convert(read, check, tmp_path, content):
    study = read("{optimizer.lr: [1, 2]}", content)
    (tmp_path / "base.yaml").unlink()
    for again in (read_submitted(study.long_form, "/absent"), check(native_text(study))):
        assert (again.config.name, again.config.text) == ("base.yaml", content)
        assert again.long_form == study.long_form


@pytest.mark.parametrize("inner", ["args: {lr: [1, 2]}", "steps: [1, 2]"])
def test_nesting_copied_from_the_file_is_told_how_to_write_a_group(read, inner):
    with pytest.raises(InputError, match=f"write optimizer.{inner.partition(':')[0]}, or"):
        read(f"{{optimizer: {{{inner}}}}}")


def test_service_reads_no_file(tmp_path):
    (tmp_path / "base.yaml").write_text(BASE)
    spec = json.dumps({"name": "s", "command": COMMAND, "config": "base.yaml"})
    with pytest.raises(InputError, match="config: cannot name a file here"):
        read_submitted(spec, str(tmp_path))


@pytest.mark.parametrize("name", ["../x.yaml", "..data", "", "a\nb"])
def test_copy_cannot_be_named_out_of_its_folder(name):
    spec = {"name": "s", "command": COMMAND, "config": {"name": name, "text": "a: 1"}}
    with pytest.raises(InputError, match=r"config\.name: must be a file's name"):
        read_submitted(json.dumps(spec), "/")


def test_study_with_no_file_takes_a_config(tmp_path):
    (tmp_path / "base.yaml").write_text(BASE)
    flags = Overrides(settings=["config=base.yaml"], command=[COMMAND], typed_in=str(tmp_path))
    assert read_flags(flags).config.text == BASE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_file_as_windows_saves_it_reads_as_the_clean_one(read, encoding):
    assert read(content=BASE.encode(encoding)).config.text == BASE


def test_edit_of_the_file_is_a_change_of_the_recipe(read):
    assert read().recipe == read().recipe != read(content=f"{BASE}epochs: 2\n").recipe


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        (
            {"parameters": "{optimizer.lrr: 1}"},
            "is added to each trial's copy. Did you mean optimizer.lr?",
        ),
        ({"parameters": "{optimiser.weight_decay: 1}"}, "Did you mean optimizer.weight_decay?"),
        ({"parameters": "{lr: 1}"}, "sweep.yaml:3: parameters.lr: base.yaml has no such key"),
        ({"parameters": "{lr: 1}"}, "Did you mean optimizer.lr?"),
        ({"more": "repeats: {seed: [0, 1]}"}, "repeats.seed: base.yaml has no such key"),
        ({"more": "points: [{modle: a}]"}, "points[0].modle: base.yaml has no such key"),
        ({"parameters": "{optimizer: [{lrr: 1}, {lr: 2}]}"}, "has no key optimizer.lrr"),
        ({"parameters": "{lr: 1}", "command": COMMAND + " {{lr}}"}, "copies do not get this value"),
        ({"parameters": "{optimizer.lr: 1}", "content": BASE + "top: *lr"}, "repeats it as *lr"),
        ({"command": "python train.py base.yaml"}, "Pass {{trial.config}} in the command"),
        ({"content": "out: '{{trial.checkpoint_dir}}'"}, "is not filled in inside base.yaml"),
        ({"parameters": "{model: 'a/{{trial.checkpoint_dir}}'}"}, 'workdir: "{{trial.checkp'),
        ({"parameters": "{model: [[a, '{{trial.number}}']]}"}, "model: {{trial.number}} is not"),
        ({"parameters": "{model: 'a{{betas.0}}', betas.0: 1}"}, "model: {{betas.0}} is not filled"),
        ({"command": "[python, -m, hpt._function, f]"}, 'env: {CONFIG: "{{trial.config}}"}'),
    ],
)
def test_warning(read, keys, said):
    (warning,) = read(**keys).warnings
    assert said in warning


def test_name_that_is_used_in_another_way_is_not_added(read):
    parameters = "{gap: [0.5], betas.1: {expr: 1 - gap}, model: [vit], epochs: 3}"
    study = read(parameters, command=COMMAND + " --epochs {{epochs}} --tag {{model}}")
    assert study.warnings == ()
    params = {"gap": 0.5, "betas.1": 0.5, "model": "vit", "epochs": 3}
    assert merged(study.config, params) == BASE.replace("0.99", "0.5").replace("resnet", "vit")


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"parameters": "{model.depth: 1}"}, "model, on line 2, is a single value"),
        ({"parameters": "{betas.2: 1}"}, "betas, on line 6, is a list of 2 items"),
        ({"parameters": "{optimizer: [sgd], optimizer.lr: 1}"}, "goes inside another parameter"),
        ({"content": "# nothing\n"}, "base.yaml: is empty"),
        ({"content": "- a\n"}, "must be a YAML or JSON mapping"),
        ({"content": "a: 1\n b: 2\n"}, "base.yaml:2: not valid YAML"),
        ({"content": "a: 1\n---\nb: 2\n"}, "base.yaml:3: a second document"),
        ({"content": "a: *x\n"}, "base.yaml:1: *x has no &x above it"),
        ({"content": "a: " + "[" * 99}, "nested more than 50 deep"),
        ({"content": '{"a":' * 9999, "name": "a.json"}, "nested more than 50 deep"),
        ({"content": '{\n"a": 1 // b\n}', "name": "a.json"}, "a.json:2: not valid JSON"),
        ({"content": "a = 1", "name": "a.toml"}, "a.toml is not YAML or JSON"),
        ({"content": "a: 1\n" * 30_000}, "larger than 128 KiB"),
    ],
)
def test_refusal(read, keys, said):
    with pytest.raises(InputError) as error:
        read(**keys)
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("line", "said"),
    [("", "config: is missing"), ("config: no.yaml", "no file"), ("config: {lr: 1}", "must name")],
)
def test_placeholder_needs_a_file(check, line, said):
    with pytest.raises(InputError, match=said):
        check(f"command: {COMMAND}\n{line}")
