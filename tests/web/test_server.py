import contextlib
import http.client
import json
import ssl
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from hpt_orchestrator.api.endpoint import Tls
from hpt_orchestrator.engine.lease import this_process
from hpt_orchestrator.model.errors import InputError, TokenError
from hpt_orchestrator.model.records import TrialState
from hpt_orchestrator.store.store import Changes
from hpt_orchestrator.web.access import SESSION_SECONDS, Access
from hpt_orchestrator.web.calls import Calls
from hpt_orchestrator.web.mirror import Mirror
from hpt_orchestrator.web.server import serve_dashboard
from hpt_orchestrator.web.source import FolderSource
from tests.support.certificates import make_certificates
from tests.support.studies import make_study
from tests.web.requests import TOKEN, send
from tests.web.stores import MadeUp

CALLS = ["session", "sign-out", *Calls(None)._calls]


def serving(home, tls=None, listen="127.0.0.1:0"):
    access = Access(lambda: [TOKEN], ["hpt.test"])
    return serve_dashboard(FolderSource(home), access, listen, "--listen", tls)


def three_trials():
    made = MadeUp(make_study(parameters={"x": [1, 2, 3]}))
    for x in (1, 2, 3):
        made.add({"x": x}, [x])
    return made


@pytest.fixture
def dashboard(home, store):
    three_trials().write(store)
    with serving(home) as url:
        yield url


def test_every_call_needs_the_token_or_a_session_and_no_cookie_is_set(dashboard):
    for token in (None, "", "wrong", "99999999999.forged", "é"):
        statuses = {send(dashboard, f"/api/{name}", {}, token).status for name in CALLS}
        assert statuses == {401}
    traded = send(dashboard, "/api/session", {})
    session = json.loads(traded.text)
    assert TOKEN not in session and traded.getheader("Set-Cookie") is None
    assert json.loads(send(dashboard, "/api/studies", {}, session).text)[0]["name"] == "s"
    assert send(dashboard, "/api/session", {}, session).status == 401


def test_signing_out_ends_that_session_and_no_other(dashboard):
    one, other = (json.loads(send(dashboard, "/api/session", {}).text) for _ in range(2))
    assert send(dashboard, "/api/sign-out", {}, one).status == 200
    statuses = [send(dashboard, "/api/studies", {}, who).status for who in (one, other, TOKEN)]
    assert statuses == [401, 200, 200]


def test_session_ends_with_time_and_with_its_process():
    now = [0]
    access = Access(lambda: [TOKEN], clock=lambda: now[0])
    session = access.new_session(TOKEN)
    access.require_user(session)
    with pytest.raises(TokenError):
        Access(lambda: [TOKEN], clock=lambda: 0).require_user(session)
    now[0] = SESSION_SECONDS + 1
    with pytest.raises(TokenError):
        access.require_user(session)


def test_other_origins_and_other_names_are_refused_even_with_the_token(dashboard):
    def status(**headers):
        return send(dashboard, "/api/studies", {}, **headers).status

    for origin in ("http://127.0.0.1:1", "http://other.test", "null"):
        assert status(Origin=origin) == 403
    assert status(Host="other.test", Origin="http://other.test") == 403
    assert "--ui-host" in send(dashboard, "/", Host="other.test").text
    for host in ("localhost:9000", "[::1]:9000", "hpt.test"):
        assert status(Host=host, Origin=f"http://{host}") == 200
    page = send(dashboard, "/", token=None)
    policy = page.getheader("Content-Security-Policy")
    assert "script-src 'self';" in policy and "frame-ancestors 'none'" in policy
    assert page.getheader("Access-Control-Allow-Origin") is None


def test_bad_request_gets_a_sentence(dashboard):
    for path, body, status, said in (
        ("/../access.py", None, 404, "no such page"),
        ("/api/stop-study", None, 404, "no such page"),
        ("/api/nothing", {}, 404, "no such call"),
        ("/api/changes", "{", 400, "Invalid JSON"),
        ("/api/changes", {"study": "t"}, 404, "no study named t"),
        ("/api/stop-trial", {"study": "s"}, 400, "trial: Field required"),
        ("/api/details", {"study": "s", "trial": 2**40}, 400, "trial: Input should be less"),
        ("/api/log", {"study": "s", "trial": 0, "attempt": 4}, 404, "no attempt 4"),
        ("/api/compare", {"studies": ["s"] * 9}, 400, "at most 8"),
        ("/api/retry", {"study": "s", "trials": [0]}, 409, "a retry would start it again"),
        ("/api/curves", {"study": "s", "metric": "\0", "groups": [[0]]}, 400, "NUL"),
    ):
        response = send(dashboard, path, body)
        assert (response.status, said in response.text) == (status, True), response.text


def test_page_is_sent_only_what_changed_and_everything_for_a_new_study(store, client):
    made, mirror = three_trials(), Mirror("s")
    made.write(store)
    first = mirror.since(client, "")
    assert first["whole"] and len(first["trials"]) == 3
    assert mirror.since(client, first["cursor"]).keys() == {"cursor", "now"}

    with store.snapshot() as snapshot:
        lease = store.take_over(snapshot.study("s"), this_process(), "")
    stopped = replace(made.changes.trials[1], state=TrialState.STOPPED)
    store.commit(lease, Changes(trials={1: stopped}))
    second = mirror.since(client, first["cursor"])
    assert [(row["number"], row["state"]) for row in second["trials"]] == [(1, "stopped")]
    assert not second["whole"]

    store.delete(lease)
    MadeUp(make_study()).write(store)
    third = mirror.since(client, second["cursor"])
    assert (third["whole"], third["trials"]) == (True, [])


def test_commands_are_worked_out_only_for_whoever_asks(store, client):
    three_trials().write(store)
    assert "python train.py" in client.changes("s").update.trials[0].command
    assert Mirror("s").contents(client)[1][0].command == ""


def test_page_is_sent_the_ranking_when_it_changes_and_the_points_that_changed(store, client):
    keys = {"parameters": {"x": [0, 1, 2]}, "repeats": {"seed": [0, 1]}}
    made, mirror = MadeUp(make_study(**keys)), Mirror("s")
    for x, scores in enumerate([(1, 2), (3, 4), (9, 9)]):
        for seed, score in enumerate(scores):
            state = "running" if (x, seed) == (2, 0) else "succeeded"
            made.add({"x": x, "seed": seed}, [score], state=state, repeat=seed)
    made.write(store)
    seen = mirror.since(client, "")
    assert seen["ranked"] == [1, 0, 2]
    assert seen["points"][1:] == [[1, 2, "succeeded", True, [3.5]], [2, 5, "running", False, [9]]]
    with store.snapshot() as snapshot:
        lease = store.take_over(snapshot.study("s"), this_process(), "")

    def after(**changes):
        store.commit(lease, Changes(**changes))
        seen.update(answer := mirror.since(client, seen["cursor"]))
        return [point[0] for point in answer["points"]], answer.get("ranked")

    last = made.changes.trials[4]
    assert after(trials={4: last}) == ([2], None)
    assert after(trials={4: replace(last, state=TrialState.SUCCEEDED)}) == ([2], [2, 1, 0])
    more = make_study(**{**keys, "repeats": {"seed": [0, 1, 2]}})
    assert after(study=replace(made.record, spec=more.long_form)) == ([0, 1, 2], None)
    assert [complete for *_, complete, _ in seen["points"]] == [False] * 3


@pytest.mark.parametrize(("goal", "ranked"), [("maximize", [1, 2, 3]), ("minimize", [3, 1, 2])])
def test_best_trial_leads_the_ranking_and_the_first_wins_a_tie(store, client, goal, ranked):
    made = MadeUp(make_study(objective={"metric": "score", "goal": goal}))
    for score, state in [(9, "pruned"), (2, "succeeded"), (2, "succeeded"), (1, "succeeded")]:
        made.add({}, [score], state=state)
    made.write(store)
    sent = Mirror("s").since(client, "")
    assert (sent["study"]["best"], sent["ranked"]) == (ranked[0], ranked)


def test_dashboard_has_tls_if_the_service_has(home, tmp_path):
    folder = make_certificates(tmp_path / "tls", "localhost")
    with serving(home, Tls.from_files(folder / "tls.crt", folder / "tls.key", None)) as url:
        trusted = ssl.create_default_context(cafile=folder / "ca.crt")
        secure = http.client.HTTPSConnection("localhost", urlsplit(url).port, context=trusted)
        with contextlib.closing(secure):
            secure.request("POST", "/api/studies", "{}", {"Authorization": f"Bearer {TOKEN}"})
            assert secure.getresponse().read() == b"[]"
    assert url.startswith("https://") and not home.path.exists()


def test_port_in_use_is_explained(home, dashboard):
    taken = serving(home, listen=urlsplit(dashboard).netloc)
    with pytest.raises(InputError, match="Pass another --listen"), taken:
        pass
