import pytest

from hpt_orchestrator.backends.registry import Backends
from tests.backends.woken import WokenBench
from tests.support.api_server import StandInApiServer


@pytest.fixture
def api_server(tmp_path, monkeypatch):
    server = StandInApiServer(tmp_path / "kubeconfig")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    yield server
    server.close()


@pytest.fixture
def woken_bench(tmp_path):
    backends, made = Backends(), []

    def woken_bench(**keys):
        made.append(WokenBench(tmp_path, keys, backends))
        return made[-1]

    yield woken_bench
    for bench in made:
        bench.close()
    backends.close()
