"""`config`, in every kind of job. On the testbed, stand-ins run all kinds but Job."""

import pytest

from tests.backends import anywhere
from tests.support.kube import BARE_IMAGE, LOCKED_DOWN, job_set, only_on_testbed, pod

pytestmark = only_on_testbed


@pytest.mark.parametrize(
    "settings",
    [
        {"kind": "Job", "image": "busybox:testbed", "pod": LOCKED_DOWN},
        {"kind": "PyTorchJob", "image": BARE_IMAGE, "pod": LOCKED_DOWN, "upload": "."},
        {"kind": "TrainJob", "image": BARE_IMAGE, "pod": LOCKED_DOWN},
        {"kind": "TrainJob", "image": BARE_IMAGE, "pod": LOCKED_DOWN, "upload": "."},
        {"template": job_set(train=pod(None, image=BARE_IMAGE)), "pod": LOCKED_DOWN},
    ],
    ids=["Job", "PyTorchJob-upload", "TrainJob", "TrainJob-upload", "JobSet"],
)
def test_restricted_pod_reads_its_own_copy(project, namespace, settings):
    namespace.restrict()
    anywhere.check_config(
        project, "kubernetes", kubernetes={**settings, "namespace": namespace.name}
    )
    project.hpt("delete", "--yes", "s")
    namespace.assert_nothing_left()
