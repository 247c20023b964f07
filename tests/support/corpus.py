"""Other people's study files. They are not ours to commit, so HPT_TEST_CORPUS points to them."""

import os
from pathlib import Path

import pytest

from tests.support import needs

FOLDER = Path(os.environ.get("HPT_TEST_CORPUS") or "/nonexistent")
STUDIES = sorted(
    f"{tool}/{file.name}"
    for tool in ("cmle", "vertex", "katib", "wandb")
    for file in (FOLDER / tool).glob("*")
)

needs_corpus = pytest.mark.corpus


def require():
    needs.folder("HPT_TEST_CORPUS")
    if not STUDIES:
        needs.missing("study files in HPT_TEST_CORPUS")


def text(name):
    return (FOLDER / name).read_text("utf-8")
