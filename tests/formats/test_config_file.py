"""What a script's own loader reads from a trial's copy of its config file."""

import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf
from ruamel.yaml import YAML

from hpt_orchestrator.formats.config_file import merged
from hpt_orchestrator.model.study import ConfigFile

LOADERS = {
    "PyYAML": yaml.safe_load,
    "OmegaConf": lambda text: OmegaConf.to_container(OmegaConf.create(text)),
    "ruamel": lambda text: YAML(typ="safe", pure=True).load(text),
}
VALUES = [
    *(1e-05, 1e16, -3e-07, 0.1, 2.0, float("inf"), 7, -1, True, None, [1e-05, "no", [None]]),
    *(
        "no",
        "on",
        "Y",
        "NULL",
        "~",
        "",
        "010",
        "0x1F",
        "1:30",
        "1e-05",
        "1_000",
        ".5",
        "2024-01-02",
    ),
    *("a: b", "a #b", "- a", "*a", "&a", "!a", "{{x}}", "<<", "=", " a ", 'it\'s "so" \\'),
    *("a\nb\tc", "é 😀", "\x7f\x85\xa0\u2028\ufeff", "data/train.csv"),
]


def edit(text, name="a.yaml", **params):
    named = {key.replace("__", "."): value for key, value in params.items()}
    return merged(ConfigFile(name, text), named)


@pytest.mark.parametrize("loader", LOADERS)
@pytest.mark.parametrize("shape", ["{0}: 0\n", "{0}:\n", "{0}: [0]\n", "{0}: '0' # c\n", ""])
def test_value_keeps_its_type_for_every_loader(loader, shape):
    params = {f"k{at}": value for at, value in enumerate(VALUES)}
    text = "".join(map(shape.format, params)) or "{}"
    assert repr(LOADERS[loader](edit(text, **params))) == repr(params)


def test_value_keeps_its_type_in_json():
    params = {f"k{at}": value for at, value in enumerate(VALUES)}
    for text in (json.dumps(dict.fromkeys(params)), "{}"):
        assert repr(json.loads(edit(text, "a.json", **params))) == repr(params)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_all_else_stays_byte_for_byte(newline):
    text = """\
%YAML 1.1
---
# Größe 😀
out:   'runs/${seed}'   # where
name: {{ run }}
lr: LR  # tuned
optimizer: !name:torch.optim.Adam
    lr: !ref <lr>
    betas: [0.9,   BETA]

on: 010
prompt: >-
  Say
  lr: 1
layers:
- width: WIDTH
...
""".replace("\n", newline)
    expected = text.replace("LR", "1.0e-05").replace("BETA", "0.98").replace("WIDTH", "64")
    assert edit(text, lr=1e-5, optimizer__betas__1=0.98, layers__0__width=64) == expected


@pytest.mark.parametrize(
    ("before", "params", "after"),
    [
        ("a.b: 1\na: {b: 1}\n", {"a.b": 2}, "a.b: 2\na: {b: 1}\n"),
        ("a.b: {c: 1}\na: {b: {d: 1}}\n", {"a.b.d": 2}, "a.b: {c: 1}\na: {b: {d: 2}}\n"),
        ("a.b: 1\n", {"a.c": 2}, "a.b: 1\na.c: 2\n"),
        ("a: {0: x}\n", {"a.0": 2}, "a: {0: 2}\n"),
        ("a:\n  b: 1 # c\n\n# d\nd: 1", {"a.c": 2}, "a:\n  b: 1 # c\n  c: 2\n\n# d\nd: 1"),
        ("a: 1\r\n", {"b.c": 2, "b.d": 3}, "a: 1\r\nb: {c: 2, d: 3}\r\n"),
        ("a:\n- b: 1\n", {"a.0.c": 2}, "a:\n- b: 1\n  c: 2\n"),
        ("a: # c\nb: null\n", {"a": 1, "b.c": 2}, "a: 1 # c\nb: {c: 2}\n"),
        ("a:\n- 1\n- 2\nb: 1\n", {"a": [3]}, "a: [3]\nb: 1\n"),
        ("a: # c\n- 1\n", {"a": [3]}, "a: # c\n  [3]\n"),
        ("a: |\n  x\n\n# c\nb: 1\n", {"a": 2}, "a: 2\n\n# c\nb: 1\n"),
        ("a: |\n  x", {"b": 2}, "b: 2\na: |\n  x"),
        ("a: !ref <b> / 2\n", {"a": 2}, "a: 2\n"),
        ("a: !!python/tuple [1, 2]\n", {"a": [3]}, "a: !!python/tuple [3]\n"),
        ("a: !new:nn.ReLU\nb: 1\n", {"a.c": True}, "a: !new:nn.ReLU {c: true}\nb: 1\n"),
        ("a: {b: 1, c: 1}\n", {"a": {"b": 2}, "a.d": 3}, "a: {b: 2, c: 1, d: 3}\n"),
        ("a: [b: 1]\n", {"a.0.c": 2}, "a: [{b: 1, c: 2}]\n"),
        ("a: {b, c: }\n", {"a.b": 2}, "a: {b: 2, c: null}\n"),
        ("a: &x 1\nb: *x\nc: *x\n", {"a": 2}, "a: 2\nb: &x 1\nc: *x\n"),
        ("a: &x 1\nb: *x\nc: *x\n", {"b": 2}, "a: &x 1\nb: 2\nc: *x\n"),
        ("a: &x {b: 1}\nc:\n  <<: *x\n", {"c.b": 2}, "a: &x {b: 1}\nc:\n  <<: *x\n  b: 2\n"),
        ("a: &x [*x, 1]\n", {"a.1": 2}, "a: [&x [*x, 1], 2]\n"),
    ],
)
def test_edit(before, params, after):
    assert merged(ConfigFile("a.yaml", before), params) == after


def test_json_keeps_its_layout_and_its_numbers():
    text = '{\n\t"\\u00e9": 1E3,\n\t"opt": {"lr": "auto"},\n\t"big": 1.10\n}\n'
    assert edit(text, "ds.JSON", é=1, opt__lr=1e-5, opt__eps=0.5, new="no") == (
        '{\n\t"\\u00e9": 1,\n\t"opt": {"lr": 1.0e-05, "eps": 0.5},\n'
        '\t"big": 1.10,\n\t"new": "no"\n}\n'
    )


def paths(value, path=()):
    if path:
        yield path
    if isinstance(value, dict):
        yield (*path, "new")
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths(item, (*path, key))


def assert_only_these_change(text, chosen):
    expected = json.loads(json.dumps(yaml.safe_load(text)))  # With nothing shared.
    chosen = [one for one in chosen if not any(one[: len(o)] == o != one for o in chosen)]
    for *outer, last in chosen:
        holder = expected
        for key in outer:
            holder = holder[key]
        holder[last] = 99
    after = merged(ConfigFile("a.yaml", text), {".".join(map(str, one)): 99 for one in chosen})
    assert yaml.safe_load(after) == expected, after


def test_no_value_changes_with_another_through_an_anchor_or_a_merge_key():
    text = """\
base: &base
  lr: &lr 0.1
  out: runs/${name}, [x]
  none:
  inner: &inner
    note: |
      two
      lines
    list:
    - *lr
    -
more: &more {<<: *base, lr: 0.2}
both:
  <<: [*more, *inner]
  own: *inner
same: *base
*lr : as a key
"""
    for path in paths(yaml.safe_load(text.rpartition("*lr :")[0])):
        assert_only_these_change(text.rpartition("*lr :")[0], [path])
    assert yaml.safe_load(edit(text, base__lr=1))[0.1] == "as a key"


KEYS = st.sampled_from(["a", "b", "c d", "no"])
TREES = st.recursive(
    st.none() | st.integers(0, 9) | st.text("a \n:#,'-", max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(TREES, TREES, st.sampled_from([None, True, False]), st.sampled_from([None, "|"]), st.data())
def test_any_file_reads_as_before_but_for_the_values_set(shared, other, flow, style, data):
    tree = {"p": shared, "q": [other, {"r": shared}], "s": copy.deepcopy(other), "t": other}
    text = yaml.safe_dump(tree, default_flow_style=flow, default_style=style, width=20)
    chosen = data.draw(st.lists(st.sampled_from(list(paths(tree))), max_size=4))
    assert_only_these_change(text, chosen)
