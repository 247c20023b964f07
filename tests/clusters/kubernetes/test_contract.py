import pytest

from tests.backends.contract import BackendContract
from tests.support.kube import IMAGE, job_set, pod


class TestKubernetes(BackendContract):
    @pytest.fixture(params=["PyTorchJob", "TrainJob", "Job", "JobSet"])
    def keys(self, request, namespace):
        settings = {"kind": request.param, "namespace": namespace.name, "image": IMAGE}
        if request.param == "JobSet":
            settings["template"] = job_set(workers=pod(None, "train"))
        return {"backend": "kubernetes", "kubernetes": settings}
