"""Credentials from a kubeconfig's exec plugin, sent to a stand-in for the API server."""

import http.server
import json
import os
import pty
import subprocess
import sys
import threading

import psutil
import pytest

from hpt_orchestrator.backends.kubernetes import exec_plugin
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, RightsError
from hpt_orchestrator.backends.kubernetes.exec_plugin import LoginError
from tests.support.exec_plugin import Plugin
from tests.support.waiting import wait_for


class StandInHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        given = self.headers["Authorization"]
        self.server.seen.append(given)
        status, message = (200, "") if given == "Bearer good" else (401, "Unauthorized")
        if given is None:
            status, message = 403, 'User "system:anonymous" cannot list resource "pods"'
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps({"message": message}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), StandInHandler) as made:
        made.seen, made.cluster = [], {"server": f"http://127.0.0.1:{made.server_port}"}
        threading.Thread(target=made.serve_forever, args=(0.01,), daemon=True).start()
        yield made
        made.shutdown()


@pytest.fixture
def plugin(tmp_path, server, monkeypatch):
    made = Plugin(tmp_path, server.cluster)
    monkeypatch.setenv("KUBECONFIG", str(made.kubeconfig))
    monkeypatch.setattr(exec_plugin, "_SHORTEST_PAUSE", 0.01)
    return made


def fault(api):
    try:
        api.request("GET", "/pods")
    except ApiError as error:
        assert error.passing and not isinstance(error, RightsError)
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("printf 'Log\\033[2J\\nin' >&2; exit 3", 'failed with exit code 3. It said: "Log [2J in"'),
        ("echo s3cret", "gave no token or client certificate"),
        ("""echo '{"status": {"clientKeyData": "s3cret"}}'""", "gave no token"),
        ("read password || { echo 'no terminal' >&2; exit 1; }", 'It said: "no terminal"'),
        (None, "cannot be run: No such file or directory. Install it"),
    ],
)
def test_failing_plugin_is_quoted_and_nothing_is_sent_until_it_works(plugin, server, script, words):
    if script:
        plugin.does(script)
    api = Api(None)
    with pytest.raises(LoginError, match=r"exec plugin, \./sso-login"):
        api.connect()
    assert words in fault(api) and "s3cret" not in fault(api)
    plugin.gives(token="good")
    wait_for(lambda: not fault(api))
    assert server.seen == ["Bearer good"]


def test_expired_token_is_not_sent_and_the_plugin_is_asked_again(plugin, server):
    plugin.gives(0.5, token="good")
    api = Api(None)
    assert not fault(api)
    plugin.fails()
    assert "SSO session has expired" in wait_for(lambda: fault(api))
    plugin.gives(token="good")
    wait_for(lambda: not fault(api))
    assert set(server.seen) == {"Bearer good"}


@pytest.mark.parametrize("given", [None, {"token": "revoked"}, {"token": "good", "seconds": 60}])
def test_plugin_is_not_run_for_each_request(plugin, monkeypatch, given):
    monkeypatch.setattr(exec_plugin, "_SHORTEST_PAUSE", 600)
    plugin.gives(**given) if given else plugin.fails()
    api = Api(None)
    assert len({fault(api) for _ in range(10)}) == plugin.runs == 1


def test_token_that_the_cluster_revokes_is_replaced(plugin):
    plugin.gives(token="revoked")
    api = Api(None)
    assert "does not know who you are" in fault(api)
    plugin.gives(token="good")
    wait_for(lambda: not fault(api))


def test_plugin_that_waits_for_a_browser_is_quoted_and_may_finish(plugin, tmp_path, monkeypatch):
    monkeypatch.setattr(exec_plugin, "_WAIT_SECONDS", 0)
    waits = "echo 'Enter the code AB-12' >&2; until [ -e done ]; do sleep 0.02; done"
    plugin.gives(first=waits, token="good")
    api = Api(None)
    wait_for(lambda: 'may be waiting for you. It said: "Enter the code AB-12"' in fault(api))
    (tmp_path / "done").touch()
    wait_for(lambda: not fault(api))
    assert plugin.runs == 1


def test_plugin_that_hangs_is_ended_with_its_children(plugin, tmp_path, monkeypatch):
    monkeypatch.setattr(exec_plugin, "_WAIT_SECONDS", 0)
    plugin.does("sleep 600 & echo $! >child; echo started >&2; wait")
    api = Api(None)
    wait_for(lambda: "started" in fault(api))
    child = psutil.Process(int((tmp_path / "child").read_text()))
    monkeypatch.setattr(exec_plugin, "_RUN_SECONDS", 0)
    assert "did not finish" in fault(api)
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_plugin_may_prompt_on_the_terminal_at_the_start(plugin, server):
    plugin.does("""read token; printf '{"status": {"token": "%s"}}' "$token" """)
    ours, theirs = pty.openpty()
    os.write(ours, b"good\n")
    script = (
        "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
        f"from {Api.__module__} import Api; Api(None).request('GET', '/pods')"
    )
    command = [sys.executable, "-c", script]
    subprocess.run(command, stdin=theirs, stderr=theirs, start_new_session=True, check=True)
    os.close(ours)
    os.close(theirs)
    assert server.seen == ["Bearer good"]


def test_empty_token_file_is_named_and_read_again(plugin, server, tmp_path):
    Plugin(tmp_path, server.cluster, tokenFile="token")
    (tmp_path / "token").touch()
    api = Api(None)
    assert "tokenFile gives no token" in fault(api)
    (tmp_path / "token").write_text("good")
    assert not fault(api)
    assert server.seen == ["Bearer good"]


def test_user_with_no_credentials_is_told_so_and_not_about_rbac(plugin, server, tmp_path):
    Plugin(tmp_path, server.cluster, extensions=[])
    assert "does not know who you are" in fault(Api(None))
