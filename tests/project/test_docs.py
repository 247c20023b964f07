"""What the manual shows is what hpt takes, and the README's commands really run."""

import ast
import json
import re
import shlex
import signal
import textwrap
from urllib.parse import unquote, urlsplit

import pytest
import typer.main

from hpt_orchestrator.cli.app import app
from hpt_orchestrator.formats.study_reader import read_file
from hpt_orchestrator.model.reasons import Cause
from tests.support import docs
from tests.support.needs import ROOT

STUDIES = docs.studies()
# What a part of a study is given, where it does not say otherwise.
THE_REST = {
    "command": "python train.py",
    "parameters": {"lr": {"min": 1e-4, "max": 0.1, "log": True}},
    "objective": {"metric": "loss", "goal": "minimize"},
    "trials": 10,
}
JOB = {
    "apiVersion": "batch/v1",
    "kind": "Job",
    "spec": {"template": {"spec": {"containers": [{"name": "train", "image": "train:1"}]}}},
}
# The reader's own script, around the line that the README has them add.
SCRIPT = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--model_type", type=int, default=0)
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--optimizer", choices=["sgd", "adam"])
args = parser.parse_args()
for epoch in range(1, 4):
    accuracy = args.model_type + args.lr * epoch
"""


def commands(script):
    """Yield the arguments of each `hpt` command in a piece of shell."""
    script = script.replace("\\\n", " ")
    for line in [*script.splitlines(), *re.findall(r"\$\((hpt [^()]*)\)", script)]:
        if not re.search(r"\bhpt\b", line):
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word.strip(lexer.punctuation_chars) or not word:
                words.append(word)
                continue
            while words and re.fullmatch(r"\w+=.*|\$|nohup|time", words[0]):
                del words[0]
            if words[:1] == ["hpt"]:
                yield words[1:]
            words = []


COMMANDS = [
    pytest.param(arguments, id=f"{block.place} {' '.join(arguments[:2])}")
    for block in docs.blocks("sh", "bash", "shell", "console")
    for arguments in commands(block.text)
]


@pytest.fixture(scope="module")
def parser():
    """The real command line, with nothing behind its commands."""
    root = typer.main.get_command(app)
    for command in (root, *root.commands.values()):
        command.callback = None
    return root


def test_the_manual_has_something_to_check():
    assert len(STUDIES) >= 10 and len(COMMANDS) >= 20
    script = "A=$(hpt token) hpt run 'a b' \\\n --trials 2 > log && hpt list  # hpt no\nls hpt"
    assert list(commands(script.replace("$(hpt token)", '"$(hpt token)"'))) == [
        ["run", "a b", "--trials", "2"],
        ["list"],
        ["token"],
    ]


@pytest.mark.parametrize("place", STUDIES)
def test_study_is_read(place, tmp_path):
    (tmp_path / "requirements.txt").write_text("torch\n")
    (tmp_path / "base.yaml").write_text("{}")
    (tmp_path / "job.yaml").write_text(json.dumps(JOB))
    (tmp_path / "study.yaml").write_text(json.dumps(THE_REST | STUDIES[place]))
    assert read_file(tmp_path / "study.yaml", to_run=False).planned_trials > 0


@pytest.mark.parametrize("arguments", COMMANDS)
def test_command_parses_and_its_examples_exist(parser, arguments):
    assert not parser.main(list(arguments), "hpt", standalone_mode=False)
    assert all((ROOT / word).exists() for word in arguments if word.startswith("examples/"))


def test_commands_in_prose_have_only_real_names_and_flags(parser):
    wrong = []
    for _, place, span in docs.inline("code_inline"):
        if found := re.match(r"hpt ([a-z][a-z-]*)(.*?)( -- .*)?$", span.content):
            command = parser.commands.get(found[1])
            params = command.params if command else ()
            flags = {name for param in params for name in (*param.opts, *param.secondary_opts)}
            used = set(re.findall(r"(?<=[ \[])--?[a-z][a-z-]*", found[2])) - {"--help"}
            if command is None or used - flags:
                wrong.append(f"{place}: {span.content}")
    assert not wrong, "\n".join(wrong)


def test_every_command_is_in_the_manual(parser):
    page = (ROOT / "docs/cli.md").read_text()
    shown = [name for name, command in parser.commands.items() if not command.hidden]
    absent = [name for name in shown if f"hpt {name}" not in page]
    assert not absent, f"docs/cli.md lacks {', '.join(absent)}."


def test_every_reason_is_in_the_manual():
    page = (ROOT / "docs/troubleshooting.md").read_text()
    assert [cause.value for cause in Cause if f"`{cause}`" not in page] == []


def test_every_page_is_in_the_readme():
    readme = (ROOT / "README.md").read_text()
    pages = [page.name for page in ROOT.glob("docs/*.md")]
    assert [name for name in pages if f"](docs/{name}) |" not in readme] == []


def test_words_for_hpts_insides_stay_on_the_pages_that_define_them():
    defining = {ROOT / "docs/architecture.md", ROOT / "docs/trial-protocol.md"}
    found = [
        f"{page.relative_to(ROOT)}:{number}: {word}"
        for page in docs.PAGES
        if page not in defining
        for number, line in enumerate(page.read_text().splitlines(), 1)
        for word in re.findall(r"\b(?:road|keeper)s?\b", line, re.IGNORECASE)
    ]
    assert not found, "\n".join(found)


def test_python_blocks_are_python():
    assert all(ast.parse(block.text, block.place).body for block in docs.blocks("python"))


def anchors(page):
    """Return the headings' anchors, as GitHub makes them."""
    found = docs.tokens(page)
    titles = (found[at + 1] for at, token in enumerate(found) if token.type == "heading_open")
    texts = ("".join(part.content for part in title.children) for title in titles)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def test_every_relative_link_and_anchor_resolves():
    broken = []
    for page, place, token in [*docs.inline("link_open"), *docs.inline("image")]:
        address = token.attrs.get("href") or token.attrs["src"]
        link = urlsplit(address)
        if link.scheme:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        has_anchor = link.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(link.fragment) not in anchors(target)):
            broken.append(f"{place}: {address}")
    assert not broken, "\n".join(broken)


def readme_blocks(language):
    return [block.text for block in docs.blocks(language) if block.place.startswith("README.md:")]


def test_readme_quick_start_runs(project):
    """test_installing.py has the `pip install` that comes first."""
    init, run, ui = commands(readme_blocks("sh")[0])
    project.hpt(*init)
    assert "Best: trial" in project.hpt(*run, "--trials", 2).stdout
    dashboard = project.start(*ui)
    dashboard.wait_for_output(r"http://127\.0\.0\.1:\d+/#token=")
    assert dashboard.signal(signal.SIGTERM) == 0


def test_readme_tunes_a_script_without_a_file_and_with_one(project):
    (lines,), (study,) = readme_blocks("python"), readme_blocks("yaml")
    (project.folder / "train.py").write_text(SCRIPT + textwrap.indent(lines, "    "))
    (project.folder / "study.yaml").write_text(study)
    (sweep,), (run, *looks, best) = map(commands, readme_blocks("sh")[1:])

    printed = project.hpt(*sweep, env={"CUDA_VISIBLE_DEVICES": "0"}).stdout
    assert all(f"on GPU 0: model_type={value}" in printed for value in range(3))
    assert "3 succeeded" in printed

    assert "4 of 4 trials done" in project.hpt(*run, "--trials", 4).stdout
    for arguments in looks:
        project.hpt(*arguments)
    winner = project.client.study("first").best
    assert winner.value == pytest.approx(3 * winner.params["lr"])
    assert f"python train.py --lr={winner.params['lr']}" in project.hpt(*best).stdout
