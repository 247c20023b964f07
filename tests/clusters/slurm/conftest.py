import os
from pathlib import Path

import pytest

from tests.support import needs


@pytest.fixture(autouse=True)
def _only_the_test_cluster():
    """These tests preempt jobs and take nodes down."""
    settings = Path(os.environ.get("SLURM_CONF", ""))
    if not (settings.is_file() and "ClusterName=testbed\n" in settings.read_text()):
        needs.missing("`make test-slurm`")
