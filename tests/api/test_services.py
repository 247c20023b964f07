import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from hpt._proto import report_pb2
from hpt_orchestrator.api.handlers import STUDY_SERVICE

STUDY_METHODS = [method.name for method in STUDY_SERVICE.methods]


def report(**fields):
    return {"writer": "test", "sequence": 1, "name": "sent", "value": 1, **fields}


def test_health_answers_with_no_token(service):
    with grpc.insecure_channel(service.address) as channel:
        for name in ("", "hpt.v1.StudyService", "hpt.v1.ReportService"):
            request = health_pb2.HealthCheckRequest(service=name)
            assert health_pb2_grpc.HealthStub(channel).Check(request).status == 1


@pytest.mark.parametrize("method", [*STUDY_METHODS, "SendReports"])
def test_no_other_call_answers_without_a_good_token(service, method):
    for token in (None, "", "wrong", service.token[:-1], "a.0.1." + service.token):
        assert service.status(method, token=token) == "UNAUTHENTICATED"


@pytest.mark.parametrize("method", STUDY_METHODS)
def test_trials_token_cannot_touch_a_study(service, method):
    assert service.status(method, token=service.trial_tokens[3]) == "PERMISSION_DENIED"


def test_trials_token_reports_for_its_own_attempt_only_while_that_lasts(service):
    live = service.trial_tokens[3]
    assert service.status("SendReports", token=service.trial_tokens[0]) == "UNAUTHENTICATED"
    assert service.status("SendReports", token=live.replace(".3.1.", ".2.1.")) == "UNAUTHENTICATED"
    assert service.status("SendReports") == "PERMISSION_DENIED"


def test_batch_sent_twice_is_stored_once(service):
    batch = [report(), report(sequence=2)]
    for _ in range(2):
        answer = service.call("SendReports", token=service.trial_tokens[3], reports=batch)
        assert answer.verdict == report_pb2.VERDICT_CONTINUE
    stored = service.call("ListMetrics", study="s", name="sent").metrics
    assert [(metric.trial, metric.step) for metric in stored] == [(3, 1), (3, 2)]


@pytest.mark.parametrize("bad", [{"writer": ""}, {"sequence": 0}, {"step": -1}, {"name": "a\nb"}])
def test_bad_report_is_refused(service, bad):
    token = service.trial_tokens[3]
    assert service.status("SendReports", token=token, reports=[report(**bad)]) == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    ("method", "fields", "status"),
    [
        ("GetStudy", {"name": "nope"}, "NOT_FOUND"),
        ("GetStudy", {"name": "a\0"}, "NOT_FOUND"),
        ("WatchStudy", {"name": "nope"}, "NOT_FOUND"),
        ("StopStudy", {"name": "nope"}, "NOT_FOUND"),
        ("GetTrial", {"study": "s", "number": 9}, "NOT_FOUND"),
        ("GetTrial", {"study": "s", "number": -1}, "NOT_FOUND"),
        ("ReadLog", {"study": "s", "attempt": 5}, "NOT_FOUND"),
        ("ListTrials", {"study": "s", "page_token": "nonsense"}, "INVALID_ARGUMENT"),
        ("ListStudies", {"page_size": -1}, "INVALID_ARGUMENT"),
        ("SubmitStudy", {"spec": "nmae: x"}, "INVALID_ARGUMENT"),
        ("SubmitStudy", {"spec": "{name: s, command: ls}"}, "ALREADY_EXISTS"),
    ],
)
def test_mistakes_get_their_status_codes(service, method, fields, status):
    assert service.status(method, **fields) == status


@pytest.mark.parametrize(
    ("method", "field", "fields", "sizes"),
    [
        ("ListTrials", "trials", {"study": "s"}, [3, 1]),
        ("ListMetrics", "metrics", {"study": "s", "trial": 0, "page_size": 1}, [1, 1]),
        ("ListStudies", "studies", {}, [1]),
    ],
)
def test_pages_hold_everything_once(service, method, field, fields, sizes):
    pages, token = [], ""
    while token or not pages:
        page = service.call(method, **{"page_size": 3, **fields}, page_token=token)
        pages.append([item.SerializeToString() for item in getattr(page, field)])
        token = page.next_page_token
    assert [len(page) for page in pages] == sizes
    assert len({item for page in pages for item in page}) == sum(sizes)
