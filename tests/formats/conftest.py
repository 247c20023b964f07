import pytest

from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.formats.study_reader import read_file


@pytest.fixture
def check(tmp_path):
    """Read a file's content as `hpt check` does."""

    def check(content, to_run=False, **flags):
        file = tmp_path / "sweep.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(file, Overrides(**flags), to_run)

    return check
