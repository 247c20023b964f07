"""Packages for the tests of preload, which stand in for torch and its kind."""

import textwrap

# It knows which process imported it, and it reads a variable as it loads.
HEAVY = """
import os
PID, MODE = os.getpid(), os.environ.get("MODE")
def start():
    return "ordinary" if PID == os.getpid() else "forked"
"""
REPORT = "\nhpt.report_metric('score', 1)"


def install(project, name="heavy", source=HEAVY, folder="site-packages"):
    """A name with dots is a module in a package."""
    site = project.folder / folder
    path = site.joinpath(*name.split("."))
    path = path.with_suffix(".py") if "." in name else path / "__init__.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    project.env["PYTHONPATH"] = str(site)
    return path


def study(project, script, trials=2, preload=True, **keys):
    install(project)
    keys = {"parameters": {"x": list(range(trials))}, "local": {"preload": preload}, **keys}
    project.study(textwrap.dedent(script) + REPORT, **{"command": "python train.py {{x}}", **keys})


def parent_of(project):
    return project.process("preload/inside")
