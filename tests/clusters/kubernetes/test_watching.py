"""The list-and-watch, against the real API server behind a proxy that injects faults."""

import http.server
import json
import threading

import pytest

from hpt_orchestrator.backends.kubernetes import informer
from hpt_orchestrator.backends.kubernetes.api import AlreadyExistsError, Api, ApiError
from hpt_orchestrator.backends.kubernetes.resources import CONFIG_MAPS
from tests.support.kube import kube, only_on_testbed
from tests.support.waiting import wait_for

GONE = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}}


class Proxy(http.server.ThreadingHTTPServer):
    """Passes requests on to the cluster. `faults` says what to do to the next watches instead."""

    daemon_threads = True

    def __init__(self, kubeconfig):
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = Api(None)
        self.upstream.connect()
        self.faults, self.requests, self.lose_create_reply = [], [], False
        self.before_fault = lambda: None
        self.closed = threading.Event()
        self.kubeconfig = kubeconfig
        self.renew_token("first")

    def renew_token(self, token):
        config = {
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "user": "user"}}],
            "clusters": [
                {"name": "proxy", "cluster": {"server": f"http://127.0.0.1:{self.server_port}"}}
            ],
            "users": [{"name": "user", "user": {"token": token}}],
        }
        self.kubeconfig.write_text(json.dumps(config))
        self.token = token

    def handle_error(self, request, client_address):
        """A client that hangs up is no error."""


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if body is not None:
            self.wfile.write(json.dumps(body).encode() + b"\n")

    def inject(self, fault):
        self.server.before_fault()
        if fault == "410":
            self.answer(200, GONE)
        elif fault == "429":
            self.answer(429, {"message": "slow down"}, Retry_After="1")
        elif fault == "expired token":
            self.server.renew_token("second")
            self.answer(401, {"message": "Unauthorized"})
        elif fault == "cut":
            self.answer(200)
            self.wfile.write(b'{"type": "ADD')
        else:
            self.answer(200)
            self.server.closed.wait()

    def relay(self):
        proxy = self.server
        proxy.requests.append((self.command, self.path))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        try:
            if self.headers["Authorization"] != f"Bearer {proxy.token}":
                self.answer(401, {"message": "Unauthorized"})
            elif "watch=" in self.path and proxy.faults:
                self.inject(proxy.faults.pop())
            elif "watch=" in self.path or "/log?" in self.path:
                stream = proxy.upstream.stream(self.path, 60)
                self.answer(200)
                for lines in stream.lines():
                    self.wfile.write(b"".join(lines))
            else:
                result = proxy.upstream.request(self.command, self.path, body)
                if self.command == "POST" and "/jobs" in self.path and proxy.lose_create_reply:
                    proxy.lose_create_reply = False
                else:
                    self.answer(200, result)
        except ApiError as error:
            reason = "AlreadyExists" if isinstance(error, AlreadyExistsError) else ""
            self.answer(error.status or 502, {"message": str(error), "reason": reason})

    do_GET = do_POST = do_PATCH = do_DELETE = relay


@pytest.fixture
def proxy(tmp_path):
    server = Proxy(tmp_path / "kubeconfig")
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.closed.set()
    server.shutdown()


@pytest.mark.parametrize("fault", ["410", "429", "cut", "dead connection", "expired token"])
def test_changes_during_a_fault_are_not_missed(namespace, proxy, monkeypatch, fault):
    monkeypatch.setattr(informer, "WATCH_SECONDS", 2)
    monkeypatch.setattr(informer, "_SILENCE_MARGIN", 2)
    namespace.kubectl("create", "configmap", "old")
    seen = set()

    def change_in_the_gap():
        path = CONFIG_MAPS.path(namespace.name)
        proxy.upstream.delete(f"{path}/old")
        proxy.upstream.request("POST", path, {"metadata": {"name": "new"}})

    with monkeypatch.context() as through_proxy:
        through_proxy.setenv("KUBECONFIG", str(proxy.kubeconfig))
        api = Api(None)
        watch = informer.Informer(api, CONFIG_MAPS.path(namespace.name), {})
        watch.listen(informer.Listener(lambda it, gone: seen.add((it["metadata"]["name"], gone))))
        wait_for(lambda: ("old", False) in seen)
        proxy.before_fault, proxy.faults = change_in_the_gap, [fault]
        wait_for(lambda: {("old", True), ("new", False)} <= seen and watch.current)
        watch.close()


def test_lost_reply_doubles_no_job_and_no_trial_is_polled(project, namespace, study, proxy):
    script = "time.sleep(4); print('ran'); hpt.report_metric('score', len(hpt.params()))"
    study(script, {"kind": "Job"}, parameters={"x": [1, 2, 3]}, parallel=3)
    proxy.lose_create_reply = True
    project.run(env={"KUBECONFIG": str(proxy.kubeconfig)})
    assert [(len(t.attempts), project.log(t.number)) for t in project.trials()] == [
        (1, "ran\n")
    ] * 3
    reads = [path for method, path in proxy.requests if method == "GET" and "/log?" not in path]
    lists = [path.partition("?")[0].split("/")[-1] for path in reads if "limit=500" in path]
    assert sorted(lists) == ["events", "jobs", "pods"]
    assert len([path for path in reads if "watch=" not in path]) <= len(lists) + 2
    namespace.assert_nothing_left()


@pytest.mark.alone
@only_on_testbed
def test_study_survives_a_restart_of_the_api_server(project, namespace, study):
    study(
        """
        for step in range(1, 21):
            print("line", step)
            hpt.report_metric("score", hpt.params()["x"], step)
            time.sleep(0.2)
        """,
        {"kind": "Job"},
        parameters={"x": [1, 2]},
    )
    run = project.start()
    wait_for(lambda: project.trials() and project.trials()[0].value)
    # This sees only the processes of the testbed's own node.
    kube("node", "kill", "-9", kube("node", "pidof", "kube-apiserver").strip())
    assert run.wait(170) == 0
    assert [(t.state, len(t.attempts)) for t in project.trials()] == [("succeeded", 1)] * 2
    assert len(project.metrics()) == 40
    assert project.log().splitlines() == [f"line {step}" for step in range(1, 21)]
