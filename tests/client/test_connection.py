import socket

from hpt_orchestrator.client.connection import announce_service, service_address
from hpt_orchestrator.engine.home import Home


def test_service_of_another_login_node_is_not_sought_on_our_own_loopback(tmp_path, monkeypatch):
    home = Home(tmp_path)
    with announce_service(home, "127.0.0.1:7420"):
        assert service_address(home) == "127.0.0.1:7420"
        monkeypatch.setattr(socket, "gethostname", lambda: "another-login-node")
        assert service_address(home) is None
