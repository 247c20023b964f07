"""These tests fill GPU 0, so run them while nothing else uses it.

Under `make test-gpu`, one that lacks something fails. Elsewhere it is skipped, also under
HPT_TEST_REQUIRE_ALL: CI has no GPU.
"""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

import pytest


def _need(what, *arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        said = f"Needs {what}. {done.stderr.strip().rpartition(os.linesep)[2]}"
        (pytest.fail if os.environ.get("HPT_TEST_GPU") else pytest.skip)(said)


@pytest.fixture(scope="session")
def _cuda():
    _need("a card", Path(__file__).with_name("find_card.py"))
    _need("a build of torch that can use the card", "-c", "import torch; torch.cuda.init()")


@pytest.fixture
def need_code():
    """Takes what is needed, and a line of Python that fails without it."""
    return lambda what, line: _need(what, "-c", line)


@pytest.fixture(autouse=True)
def _one_test_at_a_time(_cuda, tmp_path_factory):
    # The workers of pytest-xdist share this folder.
    with open(tmp_path_factory.getbasetemp().parent / "gpu.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
