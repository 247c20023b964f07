"""Each call with each kind of token, on a real service. Its studies' results are made up."""

import contextlib
import json
import time
from types import SimpleNamespace

import grpc
import pytest

from hpt_orchestrator.api import study_pb2 as pb
from hpt_orchestrator.api.tokens import Tokens
from hpt_orchestrator.client import create_study, list_studies, load_study
from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.remote import RemoteTransport
from hpt_orchestrator.model.errors import HptError, NotFoundError, TokenError
from hpt_orchestrator.web.calls import Calls
from tests.support.api_server import StandInApiServer
from tests.support.project import OBJECTIVE, Project
from tests.support.studies import make_study
from tests.support.waiting import wait_for
from tests.web.requests import send
from tests.web.stores import MadeUp

NAME, STUDY = {"name": "a/baseline"}, {"study": "a/baseline"}
IN_A = {"backend": "kubernetes", "kubernetes": {"namespace": "a", "image": "a", "kind": "Job"}}
# Its objective is not the stored one's, so whoever gets that far is refused, and nothing runs.
SPEC = json.dumps({"name": "baseline", "command": "true", **IN_A})

# Each call's right, its request, and what it answers to a token that has the right.
RPCS = {
    "ListStudies": ("list", {}, "OK"),
    **dict.fromkeys(("GetStudy", "WatchStudy", "ReadChanges"), ("read", NAME, "OK")),
    **dict.fromkeys(("GetTrial", "ListTrials", "ListMetrics", "ReadLog"), ("read", STUDY, "OK")),
    **dict.fromkeys(("GetCurves", "ReadCurves", "GetImportances"), ("read", STUDY, "OK")),
    **dict.fromkeys(("GetLogTail", "ReadTrialFiles"), ("read", STUDY, "OK")),
    **dict.fromkeys(("StopStudy", "RetryStudy"), ("change", NAME, "OK")),
    "StopTrial": ("change", STUDY, "OK"),
    "ExcludeTrials": ("change", {**STUDY, "trials": [0], "undo": True}, "OK"),
    "RetryTrials": ("change", STUDY, "INVALID_ARGUMENT"),
    "DeleteStudy": ("change", {**NAME, "ended_before": {}}, "FAILED_PRECONDITION"),
    "SubmitStudy": ("submit", {"spec": SPEC}, "FAILED_PRECONDITION"),
    "UploadStudy": (
        "submit",
        {"study": {"spec": SPEC}, "piece": b"\x1f\x8b"},
        "FAILED_PRECONDITION",
    ),
    **dict.fromkeys(("ListTokens", "ReadBackup"), ("admin", {}, "OK")),
    "CreateToken": ("admin", {"user": "someone"}, "OK"),
    "RevokeToken": ("admin", {"id": "none"}, "NOT_FOUND"),
    "RestoreBackup": ("admin", {}, "FAILED_PRECONDITION"),
}
PAGE_CALLS = {
    **dict.fromkeys(("session", "sign-out", "studies"), ("list", "OK")),
    **dict.fromkeys(("changes", "insights", "curves", "details", "log"), ("read", "OK")),
    **dict.fromkeys(("confirmation", "compare", "retry-plan"), ("read", "OK")),
    **dict.fromkeys(("stop-study", "stop-trial", "exclude"), ("change", "OK")),
    "retry": ("change", "FAILED_PRECONDITION"),
}
DENIED, UNKNOWN, HIDDEN = "PERMISSION_DENIED", "UNAUTHENTICATED", "NOT_FOUND"
HTTP = {200: "OK", 401: UNKNOWN, 403: DENIED, 404: HIDDEN, 409: "FAILED_PRECONDITION"}
# What each token is refused, and how.
EVERYTHING = ("list", "read", "change", "submit", "admin")
REFUSALS = {
    "admin": {},
    "user": {"admin": DENIED},
    "team": {"admin": DENIED},
    "both teams": {"admin": DENIED},
    "reader": dict.fromkeys(("change", "submit", "admin"), DENIED),
    "team's reader": dict.fromkeys(("change", "submit", "admin"), DENIED),
    "other team": {"read": HIDDEN, "change": HIDDEN, "submit": DENIED, "admin": DENIED},
    "trial": dict.fromkeys(EVERYTHING, DENIED),
    **{kind: dict.fromkeys(EVERYTHING, UNKNOWN) for kind in ("expired", "revoked", "forged", "")},
}


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    """Namespaces a and b each have a `baseline`. `secret` is in a, and `mine` ran locally."""
    project = Project(tmp_path_factory.mktemp("teams"))
    with contextlib.closing(project.home.open_store()) as store:
        for name, namespace, score in [
            ("baseline", "a", 1),
            ("baseline", "b", 2),
            ("secret", "a", 3),
        ]:
            keys = {**IN_A, "kubernetes": {**IN_A["kubernetes"], "namespace": namespace}}
            record = {"pinned": {"namespace": namespace}, "served": True, "user": f"of-{namespace}"}
            made = MadeUp(make_study(name=name, **keys), **record)
            made.add({}, [score])
            made.write(store)
        MadeUp(make_study(name="mine")).write(store)
    project.home.studies_folder.mkdir()
    cluster = StandInApiServer(project.folder / "kubeconfig")
    env = {"KUBECONFIG": str(project.folder / "kubeconfig"), "HPT_COLLECT_DIRS": "/shared"}
    running = project.start(
        "serve", "--listen=127.0.0.1:0", "--ui-listen=127.0.0.1:0", "--log-format=json", env=env
    )
    address, keys = running.wait_for_output(r"Listening on (\S+)\.")[1], Tokens.of(project.home)
    admin = Client(RemoteTransport(address, keys.admin))

    def token(*namespaces, read_only=False, seconds=0):
        return admin.create_token("member", namespaces, read_only, seconds)[0]

    tokens = {
        "admin": keys.admin,
        "expired": token(seconds=1e-3),
        "user": token(),
        "team": token("a"),
        "both teams": token("b", "a"),
        "reader": token(read_only=True),
        "team's reader": token("a", read_only=True),
        "other team": token("b"),
        "trial": keys.for_attempt("uid", made.changes.attempts[0, 1]),
        "revoked": token(),
        "": "",
    }
    admin.revoke_token(tokens["revoked"])
    tokens["forged"] = ".".join([tokens["user"].split(".")[0], tokens["team"].split(".")[1]])
    yield SimpleNamespace(
        project=project,
        cluster=cluster,
        address=address,
        url=running.wait_for_output(r"http://[^\"]+")[0],
        tokens=tokens,
        admin=admin,
        client=lambda kind: Client(RemoteTransport(address, tokens.get(kind, kind))),
        log=lambda: [json.loads(line) for line in running.output.splitlines()],
    )
    project.close()
    cluster.close()


def test_the_tables_have_every_call():
    assert {m.name for s in pb.DESCRIPTOR.services_by_name.values() for m in s.methods} == {*RPCS}
    assert {"session", "sign-out", *Calls(None)._calls} == {*PAGE_CALLS}


@pytest.mark.parametrize("kind", REFUSALS)
def test_every_call_gives_each_token_just_its_rights(teams, kind):
    token, refusals = teams.tokens[kind], REFUSALS[kind]
    with grpc.insecure_channel(teams.address) as channel:
        for service in pb.DESCRIPTOR.services_by_name.values():
            for method in service.methods:
                right, fields, allowed = RPCS[method.name]
                request = getattr(pb, method.input_type.name)(**fields).SerializeToString()
                stub = channel.unary_stream(f"/{service.full_name}/{method.name}")
                call = stub(request, 60, [("authorization", f"Bearer {token}")])
                with contextlib.suppress(grpc.RpcError):
                    list(call)
                assert call.code().name == refusals.get(right, allowed), (method.name, call)
    for name, (right, allowed) in PAGE_CALLS.items():
        body = {**STUDY, "studies": ["a/baseline"], "trial": 0, "groups": [[0]]}
        answer = send(teams.url, f"/api/{name}", body, token)
        expected = UNKNOWN if kind == "trial" else refusals.get(right, allowed)
        assert HTTP[answer.status] == expected, (name, answer.text)


def test_a_name_means_the_callers_own_study_and_never_one_of_several(teams):
    def listed(kind):
        return [(view.name, view.owner) for view in teams.client(kind).studies()]

    assert listed("other team") == [("baseline", "of-b")]
    assert listed("team") == [("baseline", "of-a"), ("secret", "of-a")]
    assert [name for name, _ in listed("admin")] == ["a/baseline", "b/baseline", "mine", "secret"]
    with pytest.raises(
        HptError, match=r"2 studies are named baseline. Say a/baseline or b/baseline"
    ):
        teams.client("both teams").study("baseline")
    for kind, best in [("team", 1), ("other team", 2), ("team", 1)]:
        assert teams.client(kind).study("baseline").best_value == best
        page = send(teams.url, "/api/changes", {"study": "baseline"}, teams.tokens[kind])
        assert json.loads(page.text)["study"]["bestValues"] == [best]
    header, first, *_ = map(str.split, teams.project.hpt("list").stdout.splitlines())
    assert (header[:3], first[:3]) == (["study", "namespace", "owner"], ["a/baseline", "a", "of-a"])


def test_pages_of_the_list_hold_each_study_that_the_caller_sees_once(teams):
    for kind, count in [("admin", 4), ("both teams", 3), ("other team", 1)]:
        transport, request = teams.client(kind)._transport, pb.ListStudiesRequest(page_size=1)
        seen = []
        while request.page_token or not seen:
            page = transport.call("ListStudies", request)
            seen += [study.reference for study in page.studies]
            request.page_token = page.next_page_token
        assert len(seen) == len(set(seen)) == count


@pytest.mark.parametrize(
    "name", ["secret", "secrets", "a/secret", "mine", "/mine", "b/../a/secret"]
)
def test_another_namespaces_study_is_not_even_hinted_at(teams, name):
    with pytest.raises(NotFoundError) as raised:
        teams.client("other team").study(name)
    assert str(raised.value) == f"There is no study named {name}. `hpt list` shows the studies."


def job(api_version="batch/v1", kind="Job", **metadata):
    pod = {"spec": {"containers": [{"name": "a", "image": "a"}]}}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": metadata,
        "spec": {"template": pod},
    }


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"backend": "local"}, "a local trial is in no namespace"),
        ({"name": "a/baseline"}, "could be taken for NAMESPACE/NAME"),
        ({"kubernetes": {"image": "a", "context": "other"}}, "has one cluster"),
        ({"kubernetes": {"template": job(namespace="a")}}, "is a, but your token is only for b"),
        ({"kubernetes": {"template": job("x.y/../batch/v1/namespaces/a", "A")}}, "not a name like"),
        ({"kubernetes": {"template": job("x.y/v1", "../a/job")}}, "not a name like"),
        ({"warm_start": "a/baseline"}, "does not read its own disk"),
        ({"collect": {"pairs": True, "file": "/shared/a/log"}}, "outside the folders"),
        ({"collect": {"pairs": True, "file": "/shared/b/../a/log"}}, "outside the folders"),
    ],
    ids=str,
)
def test_submitted_study_cannot_lead_out_of_its_namespace(teams, keys, said):
    spec = {"name": "new", "command": "true", "backend": "kubernetes", "kubernetes": {"image": "a"}}
    spec["objective"] = {"metric": "score", "goal": "maximize"}
    request = pb.SubmitStudyRequest(spec=json.dumps({**spec, **keys}))
    with pytest.raises(HptError, match=said):
        teams.client("other team")._transport.call("SubmitStudy", request)


def test_study_goes_to_the_tokens_namespace_and_revoking_ends_its_streams_and_sessions(teams):
    project, server = teams.project, {"HPT_SERVER": teams.address}
    made = project.hpt("token", "--user", "newcomer", "--namespace", "c", "--expires", "30d")
    env = {**server, "HPT_TOKEN": (token := made.stdout.strip())}
    (listed,) = (one for one in teams.admin.tokens() if one.user == "newcomer")
    assert listed.expire_time == pytest.approx(time.time() + 30 * 86400, abs=600)

    collect = {"pairs": True, "file": "/shared/c/log"}
    project.study(name="baseline", backend="kubernetes", kubernetes={"image": "a"}, collect=collect)
    assert "resumes" not in project.hpt("submit", "study.yaml", env=env).stdout
    (launched,) = wait_for(lambda: [*teams.cluster.objects["pytorchjobs"].values()])
    assert launched["metadata"]["namespace"] == "c"
    teams.client(token).stop_study("baseline")
    again = project.hpt("submit", "study.yaml", env=env).stdout
    assert "Study baseline exists in c, owned by newcomer, so this resumes it." in again

    session = json.loads(send(teams.url, "/api/session", {}, token).text)
    watch = teams.client(token).watch("baseline")
    next(watch)
    project.hpt("token", "--revoke", listed.id)
    with pytest.raises(TokenError, match="revoked"):
        list(watch)
    assert send(teams.url, "/api/studies", {}, session).status == 401
    teams.admin.delete("c/baseline")

    lines = [line for line in teams.log() if line.get("namespace") == "c" and "action" in line]
    assert [(line["user"], line["action"], line["study"]) for line in lines] == [
        *(
            ("newcomer", action, "baseline")
            for action in ("SubmitStudy", "StopStudy", "SubmitStudy")
        ),
        ("admin", "DeleteStudy", "baseline"),
    ]
    assert ["resumes" in line["message"] for line in lines[:3]] == [False, False, True]
    assert lines[0]["token"] == listed.id
    assert token.partition(".")[2] not in str(teams.log())
    assert any(f"revoke a token (id {listed.id}, of newcomer)" in str(one) for one in teams.log())


def test_handles_and_warm_starts_never_take_a_namesake_for_their_own(teams, monkeypatch):
    reach = {"server": teams.address, "token": teams.tokens["admin"]}
    assert [study.name for study in list_studies(**reach)][:2] == ["a/baseline", "b/baseline"]
    spec = {"name": "baseline", "command": "true", "objective": OBJECTIVE}
    with pytest.raises(HptError, match="may be this study itself"):
        space = {"parameters": {"x": [1, 2]}, **IN_A}
        create_study({**spec, **space}, warm_start="a/baseline", revise=True, **reach)

    monkeypatch.chdir(teams.project.folder)
    local = create_study({**spec, "name": "secret"}, **reach)
    local.delete()
    for call in (lambda: local.best_value, local.delete):
        with pytest.raises(NotFoundError):
            call()
    assert load_study("secret", **reach).best_value == 3


def test_client_knows_which_study_a_file_with_no_namespace_resumes_from_any_folder(teams):
    sent = make_study("/elsewhere", name="secret", backend="kubernetes", kubernetes={"image": "a"})
    assert teams.client("team").stored_as(sent).namespace == "a"
    assert teams.client("both teams").stored_as(sent) is None  # Its default is b.


def test_refused_change_and_one_from_the_dashboard_are_logged_with_their_user(teams):
    for kind, result in [("reader", "failed"), ("team", "done")]:
        send(teams.url, "/api/stop-trial", {"study": "secret", "trial": 0}, teams.tokens[kind])
        line = teams.log()[-1]
        assert [line[key] for key in ("user", "action", "study", "namespace", "result")] == [
            *("member", "StopTrial", "secret", "a", result)
        ]
    with pytest.raises(HptError):
        teams.client("other team")._transport.call("SubmitStudy", pb.SubmitStudyRequest(spec=SPEC))
    line = teams.log()[-1]
    assert [line[key] for key in ("study", "namespace", "result")] == ["baseline", "a", "failed"]
