import json
import math
import re

import pytest
from ruamel.yaml import YAML

from hpt_orchestrator.formats.study_writer import native_text
from hpt_orchestrator.model.errors import InputError
from tests.support import corpus

pytestmark = corpus.needs_corpus

REFUSED = {
    "cmle/churn-bad-indent.yaml": ":11: not valid YAML.*indentation",
    "cmle/template-commented-out.yaml": ":1: trainingInput.hyperparameters: is missing",
    "vertex/skeleton-no-value-spec.yaml": ":6: .*needs one of doubleValueSpec",
    "katib/darts-nas.yaml": ":25: .*darts searches architectures",
    "katib/distributions.yaml": ":24: .*no normal distribution",
    "katib/pbt.yaml": ":20: .*no pbt algorithm",
}
READABLE = [name for name in corpus.STUDIES if name not in REFUSED]
# Where the format means something other than the numbers in the file.
MEANT = {
    ("wandb/dalle-log-uniform.yaml", "learning_rate"): (math.exp(-9.2), math.exp(-6.9), True),
    ("katib/hyperband-resource.yaml", "num-epochs"): ["2"],
}


def stated(value, name=None):
    """Yield each parameter's name and keys, found with none of the readers' code."""
    if isinstance(value, list):
        for item in value:
            yield from stated(item)
    elif isinstance(value, dict):
        own = value.get("parameterName") or value.get("parameterId")
        if own or "feasibleSpace" in value:
            inner = [item for item in value.values() if isinstance(item, dict)]
            yield own or value["name"], {**value, **(inner[0] if inner else {})}
        elif isinstance(value.get("parameters"), dict):
            for key, item in value["parameters"].items():
                yield from stated(item, f"{name}.{key}" if name else key)
        elif name:
            yield name, value
        else:
            yield from stated([item for key, item in value.items() if key != "trialTemplate"])


def expected(keys):
    for key in ("categoricalValues", "discreteValues", "values", "list"):
        if keys.get(key):
            return list(map(str, keys[key]))
    if "value" in keys:
        return [str(keys["value"])]
    scale = f"{keys.get('scaleType')} {keys.get('distribution')}".lower()
    low, high = (float(keys.get(end, keys.get(f"{end}Value"))) for end in ("min", "max"))
    return low, high, "reverse" if "reverse" in scale else "log" in scale


@pytest.mark.parametrize("name", READABLE)
def test_study_converts_with_the_space_that_it_states(check, name):
    text = corpus.text(name)
    study = check(text)
    found = {
        key: (form["min"], form["max"], form["log"])
        if "min" in form
        else list(map(str, form.get("choices") or [form["value"]]))
        for key, form in json.loads(study.long_form)["parameters"].items()
    }
    listed = stated(YAML(typ="safe", pure=True).load(text))
    assert found == {key: MEANT.get((name, key)) or expected(keys) for key, keys in listed}
    converted = check(native_text(study))
    assert (converted.long_form, converted.needs.keys()) == (study.long_form, study.needs.keys())
    assert native_text(converted) == native_text(study)


@pytest.mark.parametrize(("name", "message"), REFUSED.items())
def test_refusal_names_line_and_cause(check, name, message):
    with pytest.raises(InputError, match=message):
        check(corpus.text(name))


def _first_key(text):
    return re.search(r"(?m)^ *\"?(goal|method|type|algorithmName)\"?: *\S.*\n", text)


def _repeated(text, change):
    line = _first_key(text)
    return text[: line.end()] + change(line[0]) + text[line.end() :]


def _split(text):
    line = _first_key(text)
    return f"{text[: line.end()]}---\n{text[line.end() :]}"


SAME = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: f"{text}\n# café\n".encode("cp1252", "replace"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs between": lambda text: re.sub(r"(?m)^( *\w+:) (\w+)$", "\\1\t\\2\t", text),
    "--- around": lambda text: f"---\n{text}\n---\n",
    "exponents": lambda text: re.sub(r"(?m)((?:min|max)(?:Value)?: )0\.(\d+)$", _exponent, text),
    "Maximize": lambda text: re.sub(r"(?i)\b(max|min)imize\b", lambda m: m[0].title(), text),
    "max": lambda text: re.sub(r"(?i)\b(max|min)imize\b", lambda m: m[1].lower(), text),
    "quoted": lambda text: re.sub(r"(?m)\b((?:min|max)\w*: )(-?[\d.]+)$", r'\1"\2"', text),
    "unquoted": lambda text: re.sub(r"(?m)\b((?:min|max|step): )\"([\d.]+)\"$", r"\1\2", text),
    "same key twice": lambda text: _repeated(text, str),
}
SAME_OR_NAMED = {
    "tab indents": (lambda t: re.sub(r"(?m)^(  )+", lambda m: "\t" * (len(m[0]) // 2), t), "tab"),
    "--- inside": (_split, "---|not valid YAML"),
}


def _exponent(found):
    return f"{found[1]}{int(found[2])}e-{len(found[2])}"


@pytest.mark.parametrize("name", READABLE)
def test_study_reads_the_same_however_it_was_saved(check, name):
    text = corpus.text(name)
    clean = check(text).long_form
    for how, alter in SAME.items():
        assert check(alter(text)).long_form == clean, how
    for how, (alter, cause) in SAME_OR_NAMED.items():
        try:
            assert check(alter(text)).long_form == clean, how
        except InputError as error:
            assert re.search(rf":\d+: .*({cause})", str(error)), how
    with pytest.raises(InputError, match=r":\d+: .*given twice"):
        check(_repeated(text, lambda line: re.sub(r': *("?)', r": \1x", line, count=1)))
