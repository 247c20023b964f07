from types import SimpleNamespace

import grpc
import pytest

from hpt._proto import report_pb2
from hpt_orchestrator.api import study_pb2
from tests.support.project import Project


def call(address, method, token, **fields):
    module, service = (report_pb2, "Report") if method == "SendReports" else (study_pb2, "Study")
    request = getattr(module, f"{method}Request")(**fields).SerializeToString()
    metadata = [] if token is None else [("authorization", f"Bearer {token}")]
    with grpc.insecure_channel(address) as channel:
        # A stream call reads a unary answer too.
        stub = channel.unary_stream(f"/hpt.v1.{service}Service/{method}")
        answer = next(stub(request, timeout=60, metadata=metadata))
    return getattr(module, f"{method}Response").FromString(answer)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """A service with a study `s` whose trials 0 to 2 have ended and whose trial 3 runs."""
    project = Project(tmp_path_factory.mktemp("service"))
    project.study(
        """
        note(os.environ["HPT_TRIAL_TOKEN"])
        print("hello")
        for step in (1, 2):
            hpt.report_metric("score", hpt.params()["x"], step)
        if hpt.trial().number == 3:
            hold()
        """,
        parameters={"x": [0, 1, 2, 3]},
    )
    running = project.serve()
    project.hpt("submit", "study.yaml")
    project.wait_for_notes(4)
    token = project.hpt("token").stdout.strip()

    def call_service(method, token=token, **fields):
        return call(running.address, method, token, **fields)

    def status(method, **fields):
        with pytest.raises(grpc.RpcError) as raised:
            call_service(method, **fields)
        return raised.value.code().name

    yield SimpleNamespace(
        project=project,
        running=running,
        address=running.address,
        token=token,
        trial_tokens=project.notes(),
        call=call_service,
        status=status,
    )
    project.close()
