import pytest

from tests.backends.contract import BackendContract


class TestRay(BackendContract):
    @pytest.fixture
    def keys(self, tmp_path):
        return {"backend": "ray", "checkpoints": {"dir": str(tmp_path / "checkpoints")}}
