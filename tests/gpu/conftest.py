"""These tests fill GPU 0, so run them while nothing else uses it.

They are skipped without one, also under HPT_TEST_REQUIRE_ALL: CI has no GPU.
"""

import fcntl
import shutil
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def _cuda():
    if not shutil.which("nvidia-smi"):
        pytest.skip("Needs an NVIDIA GPU, and there is no nvidia-smi on PATH.")
    probe = "import torch; torch.cuda.init()"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode:
        pytest.skip("Needs an NVIDIA GPU, and a build of torch that can use it.")


@pytest.fixture(autouse=True)
def _one_test_at_a_time(_cuda, tmp_path_factory):
    # The workers of pytest-xdist share this folder.
    with open(tmp_path_factory.getbasetemp().parent / "gpu.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
