"""Things that a machine may lack. CI has them all, so there a missing one is a failure."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(what):
    (pytest.fail if os.environ.get("HPT_TEST_REQUIRE_ALL") else pytest.skip)(f"Needs {what}.")


def folder(variable):
    """Return a folder of other people's files. A run may say that it goes without them."""
    if variable in os.environ.get("HPT_TEST_WITHOUT", "").split():
        pytest.skip(f"HPT_TEST_WITHOUT names {variable}.")
    path = Path(os.environ.get(variable) or "/nonexistent")
    return path if any(path.glob("*")) else missing(f"files in {variable}")


def program(name):
    path = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    return shutil.which(name, path=path) or missing(f"{name} on PATH")


def another_user(uid):
    """Return what runs a command as this user, who can read root's Python but write nothing."""
    if os.geteuid() != 0:
        missing("root, to run as two users")
    user = [f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
    reading = [f"--{kind}-caps=-all,+dac_read_search" for kind in ("inh", "ambient")]
    # Without this bit, access() would answer as if the user could not read.
    return [program("setpriv"), *user, *reading, "--securebits=+no_setuid_fixup"]


def fashion_mnist():
    folder = Path(os.environ.get("FASHION_MNIST_DIR", "/usr/share/datasets/fashion-mnist"))
    return folder if folder.exists() else missing("Fashion-MNIST in FASHION_MNIST_DIR")
