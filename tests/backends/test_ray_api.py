"""Ray tells its faults apart only in the text of a traceback."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from hpt_orchestrator.backends.ray.api import Api, RayError, RayJob


@pytest.fixture
def ray():
    """Return an Api whose server is a stand-in, which answers by the start of the path."""
    answers = {}

    class StandIn(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = next(a for path, a in answers.items() if self.path.startswith(path))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield Api(f"http://127.0.0.1:{server.server_port}"), answers
        server.shutdown()


def test_only_a_job_that_exists_counts_as_submitted(ray):
    api, answers = ray
    answers["/"] = 500, b"Traceback\nValueError: Job with submission_id j already exists."
    api.submit({"submission_id": "j"})
    answers["/"] = 500, b"Traceback\nRuntimeError: No agent."
    with pytest.raises(RayError, match="500: RuntimeError: No agent"):
        api.submit({"submission_id": "j"})


def test_only_a_log_that_ray_cannot_decode_is_fetched_as_a_file(ray):
    api, answers = ray
    answers["/api/v0/logs/file"] = 200, b"a\xff\r\n"
    answers["/api/jobs"] = 500, b"Traceback\nUnicodeDecodeError: invalid start byte"
    assert api.log(RayJob("j", "RUNNING")) == "a\ufffd\n"
    answers["/api/jobs"] = 500, b"Traceback\nRuntimeError: No agent."
    with pytest.raises(RayError, match="No agent"):
        api.log(RayJob("j", "RUNNING"))
