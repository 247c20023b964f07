import os
from pathlib import Path

import pytest

from tests.support import needs, slurm


@pytest.fixture(autouse=True)
def _only_the_test_cluster():
    """These tests preempt jobs and take nodes down."""
    settings = Path(os.environ.get("SLURM_CONF", ""))
    if not (settings.is_file() and "ClusterName=testbed\n" in settings.read_text()):
        needs.missing("`make test-slurm`")


@pytest.fixture
def study(project):
    """Write a study that runs on Slurm, and cancel what it leaves."""

    def write(script=None, **keys):
        project.study(script, **{"backend": "slurm", **keys})

    yield write
    if left := slurm.jobs(project, "pending,running,suspended"):
        slurm.call("scancel", *left)
