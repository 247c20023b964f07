import pytest

from tests.backends.contract import BackendContract
from tests.support.kube import IMAGE


class TestKubernetes(BackendContract):
    @pytest.fixture(params=["PyTorchJob", "Job"])
    def keys(self, request, namespace):
        settings = {"kind": request.param, "namespace": namespace.name, "image": IMAGE}
        return {"backend": "kubernetes", "kubernetes": settings}
