from hpt_orchestrator.model.reasons import Cause
from hpt_orchestrator.web.mirror import Mirror
from hpt_orchestrator.web.report import report
from tests.support.studies import make_study
from tests.web.stores import SECRET, MadeUp

SHARED = "All 4 failed trials have opt=e, and no trial with that has succeeded."


def test_page_is_sent_groups_and_shared_values_and_a_public_report_only_the_values(store, client):
    made = MadeUp(make_study(parameters={"x": [1, 2, 3, 4], "opt": list("abe")}))
    for params in made.study.space.grid():
        ending = ([], 1, "failed", Cause.EXIT_CODE) if params["opt"] == "e" else ([1.0],)
        made.add(params, *ending)
    made.write(store)
    group = {"reason": "exit_code", "trials": [2, 5, 8, 11]}
    assert Mirror("s").since(client, "")["failures"] == {
        "shared": [SHARED],
        "groups": [{**group, "private": {"message": f"It printed: {SECRET} <2 to 11>"}}],
    }
    public = report(client, "s")
    assert SHARED in public and SECRET not in public
