"""Logging in to the real API server through a kubeconfig's exec plugin."""

import os
from pathlib import Path

import pytest

from hpt_orchestrator.backends.kubernetes.api import Api, ApiError
from hpt_orchestrator.spec import yaml_loader
from tests.support.exec_plugin import Plugin
from tests.support.kube import ON_TESTBED
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(not ON_TESTBED, reason="It uses the testbed's own credentials.")


@pytest.fixture
def testbed():
    return yaml_loader.load_mapping(Path(os.environ["HPT_TEST_KUBECONFIG"]).read_text(), "").data


@pytest.fixture
def plugin(testbed, tmp_path_factory):
    return Plugin(tmp_path_factory.mktemp("login"), testbed["clusters"][0]["cluster"])


def test_study_waits_out_an_expired_login_and_loses_nothing(project, study, testbed, plugin):
    script = "print('began', flush=True); time.sleep(3); print('score', hpt.params()['x'])"
    study(
        script,
        {"kind": "Job"},
        parameters={"x": [1, 2]},
        parallel=1,
        collect={"regex": r"score (\d)"},
    )
    env = {"KUBECONFIG": str(plugin.kubeconfig)}
    plugin.fails()
    said = project.run(env=env, expect=1).output
    assert "SSO session has expired" in said and "RBAC" not in said

    plugin.gives(1, **testbed["users"][0]["user"])
    run = project.start(env=env)
    wait_for(lambda: project.trials() and "began" in project.log())
    plugin.fails()
    run.wait_for_output("SSO session has expired")
    plugin.gives(**testbed["users"][0]["user"])
    assert run.wait() == 0
    assert sorted((t.value, len(t.attempts)) for t in project.trials()) == [(1, 1), (2, 1)]
    assert "RBAC" not in run.output


def test_client_certificate_from_a_plugin_is_renewed(plugin, monkeypatch):
    def fault():
        try:
            api.request("GET", "/api/v1/namespaces/default")
        except ApiError as error:
            return str(error)
        return ""

    folder = Path(os.environ["HPT_TEST_KUBECONFIG"]).parent
    pair = {
        "clientCertificateData": (folder / "node.crt").read_text(),
        "clientKeyData": (folder / "node.key").read_text(),
    }
    plugin.gives(1, **pair)
    monkeypatch.setenv("KUBECONFIG", str(plugin.kubeconfig))
    api = Api(None)
    assert not fault()
    plugin.fails()
    assert "SSO session has expired" in wait_for(fault)
    plugin.gives(**pair)
    wait_for(lambda: not fault())
