import pytest

from tests.backends.contract import BackendContract


class TestSlurm(BackendContract):
    @pytest.fixture
    def keys(self):
        return {"backend": "slurm"}
