import os
import textwrap

import pytest

from tests.support import needs
from tests.support.kube import IMAGE, Namespace
from tests.support.project import PRELUDE


@pytest.fixture(autouse=True)
def _only_the_test_cluster(monkeypatch):
    kubeconfig = os.environ.get("HPT_TEST_KUBECONFIG") or needs.missing("`make test-clusters`")
    monkeypatch.setenv("KUBECONFIG", kubeconfig)


@pytest.fixture
def namespace():
    made = Namespace()
    yield made
    made.close()


@pytest.fixture
def study(namespace, project):
    """Write a study whose trials run this Python in the test's namespace."""

    def write(script=None, kubernetes=None, **keys):
        command = script and ["python", "-c", PRELUDE + textwrap.dedent(script)]
        settings = {"namespace": namespace.name, **(kubernetes or {})}
        if "template" not in settings:
            settings.setdefault("image", IMAGE)
        project.study(
            **{"command": command, "backend": "kubernetes", "kubernetes": settings, **keys}
        )

    return write
