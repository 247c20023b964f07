"""Runs Hydra apps in a project's folder, as their users do."""

import re
import shutil
import statistics
import subprocess
import sys
import textwrap

import pytest

from tests.support import needs

_APP = """\
import hydra
from hydra.core.hydra_config import HydraConfig
@hydra.main(version_base="1.3", config_path="conf", config_name="config")
def main(cfg):
{body}
main()
"""
_T_95_FOR_THREE = 4.302653


def write(project, body, **configs):
    project.script(_APP.format(body=textwrap.indent(textwrap.dedent(body), "    ")))
    for name, text in configs.items():
        file = project.folder / "conf" / f"{name.replace('__', '/')}.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text))


def start(project, *arguments):
    return subprocess.Popen(
        [sys.executable, "train.py", *arguments],
        cwd=project.folder,
        env=project.env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, expect=0):
    printed, _ = process.communicate()
    assert process.returncode == expect, printed
    assert "\nTraceback" not in f"\n{printed}", printed
    return printed


def run(project, *arguments, expect=0):
    return finish(start(project, *arguments), expect)


def only_study(project):
    (study,) = project.client.studies()
    return study, project.trials(study.name)


def check_example(project, *arguments):
    """Compare the printed means and intervals with the errors that the app itself logged."""
    shutil.copytree(needs.ROOT / "examples/hydra/conf", project.folder / "conf")
    shutil.copy(needs.ROOT / "examples/hydra/train.py", project.folder)
    printed = run(project, "-m", *arguments)
    logs = "".join(log.read_text() for log in project.folder.glob("multirun/*/*/[0-5]/train.log"))
    for activation in ("relu", "tanh"):
        errors = [*map(float, re.findall(rf"{activation} and seed [012]: (\S+)", logs))]
        assert len(set(errors)) == 3
        mean, half = statistics.mean(errors), _T_95_FOR_THREE * statistics.stdev(errors) / 3**0.5
        row = re.search(rf"3/3 +(\S+) +\S+ +(\S+) to (\S+) +{activation}", printed)
        assert row, printed
        expected = pytest.approx([mean, mean - half, mean + half], abs=5e-4)
        assert [*map(float, row.groups())] == expected
        assert mean < 0.1  # Predicting a constant gives 0.5.
    return only_study(project)
