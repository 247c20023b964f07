"""Values are passed through the real sh and bash."""

import json
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.model.placeholders import Values

values = st.text(alphabet="a $`'\"\\\n;&|*?~#(){}!=é", max_size=8)
SHOW = "printf '<%s>'"


def run(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    "script",
    [
        SHOW + " a{{x}}b",
        SHOW + ' "a{{x}}b"',
        SHOW + " 'a{{ x }}b'",
        "true \"it's\" # it's\n" + SHOW + " a{{x}}b",
        SHOW + ' "$(printf %s "a{{x}}b")"',
        ": ${HOME:-x} $((1 << 2)) `true`; (" + SHOW + " a{{x}}b)",
        ": <<EOF\nit's\nEOF\n" + SHOW + " a{{x}}b",
        'bash -c "' + SHOW + ' a{{x}}b"',
        'env A=1 sh -ec \'printf "<%s>" "a{{x}}b"\'',
    ],
)
@settings(max_examples=25)
@given(value=values)
@example(value="$(echo run); `echo run` {{x}} '\"\\")
@example(value="")
def test_value_arrives_as_one_argument_in_any_quotes(script, value):
    filled = Values({"x": value}).in_script(script)
    assert run("sh", "-c", filled) == run("bash", "-c", filled) == f"<a{value}b>"


@given(values)
def test_list_command_quotes_only_for_a_shell_that_it_names(value):
    fill = Values({"x": value}).in_arguments
    assert run(*fill(["printf", "<%s>", "{{x}}"])) == f"<{value}>"
    assert run(*fill(["bash", "-c", SHOW + " {{x}}"])) == f"<{value}>"
    wrapped = ["sh", "-c", 'exec "$@"', "name", "printf", "%s<%s>", "-c", "{{x}}"]
    assert run(*fill(wrapped)) == f"-c<{value}>"


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("echo `echo {{x}}`", "backticks"),
        ("cat <<EOF\n{{x}}\nEOF", "heredoc"),
        ("echo $(({{x}} + 1))", r"\$\(\("),
        ("echo ${A:-{{x}}}", r"\$\{"),
        ("echo ${{x}}", r"\$"),
        ('echo "$A{{x}}"', r"\$"),
        ("echo \\{{x}}", "backslash"),
        ("eval echo {{x}}", "eval"),
        ('echo "{{args}}"', "Remove the quotes"),
    ],
)
def test_place_where_a_value_could_run_is_refused(script, place):
    with pytest.raises(InputError, match=place):
        Values({"x": 1}).in_script(script)


def test_args_prints_values_as_python_does():
    values = Values({"n": 128, "lr": 1e-5, "amp": True, "none": None, "word": "a b"})
    expected = ["--n=128", "--lr=1e-05", "--amp=True", "--none=None", "--word=a b"]
    assert values.in_arguments(["{{args}}"]) == expected
    assert run("sh", "-c", values.in_script(SHOW + " {{args}}")) == "".join(
        f"<{a}>" for a in expected
    )


def test_variable_of_an_inactive_parameter_is_left_unset():
    env = {"A": "{{a}}", "B": "{{b}}", "C": "x{{b}}", "N": "{{trial.number}}"}
    assert Values({"a": 1}, number=4).in_env(env) == {"A": "1", "C": "x", "N": "4"}


def test_braces_that_are_no_placeholder_are_left_alone():
    text = json.dumps({"a": {"b": {}}}) + " {{.State}} {{}}"
    assert Values({}).in_text(text) == text
