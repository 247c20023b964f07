from types import SimpleNamespace

from hpt_orchestrator.backends.kubernetes import pod_logs
from hpt_orchestrator.backends.kubernetes.api import ApiError
from tests.support.waiting import wait_for


def test_last_read_of_a_log_outlasts_an_expired_login(tmp_path, monkeypatch):
    monkeypatch.setattr(pod_logs, "_GIVE_UP_SECONDS", 0.4)
    faults = [ApiError(401, "Log in again")] * 4

    def stream(*arguments, **query):
        if faults:
            raise faults.pop()
        return SimpleNamespace(lines=lambda: [[b"2026-01-01T00:00:00.000000000Z score 1\n"]])

    fields = {"name": "a", "uid": "a", "container": "main", "restarts": 0}
    pod = SimpleNamespace(**fields, ending=object(), gone=False)
    stand_in_api = SimpleNamespace(stream=stream)
    log = pod_logs.PodLog(stand_in_api, "ml", pod, tmp_path, True, 1 << 20, lambda: None)
    wait_for(log.finish)
    log.close()
    assert (tmp_path / pod_logs.LOG).read_text() == "score 1\n"
