import os

import pytest

from hpt_orchestrator.backends.ray.api import Api
from tests.support import needs


@pytest.fixture(autouse=True)
def ray():
    """The test cluster, and never one that the developer's own variables name."""
    if "RAY_TESTBED_HOST_IP" not in os.environ:
        needs.missing("`make test-ray`")
    api = Api(os.environ["RAY_API_SERVER_ADDRESS"])
    yield api
    for job in api.jobs():
        if not job.ended:
            api.stop(job.id)
    api.close()


@pytest.fixture
def study(project, tmp_path_factory):
    """Write a study whose trials keep their notes in the project, not in Ray's copy of it."""

    def write(script=None, **keys):
        if script is not None:
            project.script(script)
            file = project.folder / "train.py"
            file.write_text(f"import os; os.chdir({str(project.folder)!r})\n{file.read_text()}")
        checkpoints = {"dir": str(tmp_path_factory.mktemp("checkpoints"))}
        project.study(**{"backend": "ray", "checkpoints": checkpoints, **keys})

    return write
