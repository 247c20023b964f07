"""The real grpcurl, running the very commands that docs/api.md shows."""

import json
import os
import re
import subprocess

from tests.support import needs
from tests.support.waiting import wait_for


def test_documented_calls_list_services_and_read_and_follow_a_running_study(project):
    project.study(
        "hpt.report_metric('score', hpt.params()['x']); hold()", name="digits", parameters={"x": 4}
    )
    run = project.start()
    wait_for(lambda: [trial.value for trial in project.trials("digits")] == [4])
    environment = {
        **project.env,
        "PATH": os.pathsep.join([os.path.dirname(needs.program("grpcurl")), project.env["PATH"]]),
        "ADDRESS": project.json("show", "digits")["address"],
        "HPT_TOKEN": project.hpt("token").stdout.strip(),
    }
    page = (needs.ROOT / "docs/api.md").read_text().replace("\\\n", "")
    commands = {line.split()[-1]: line for line in re.findall(r"^grpcurl .*", page, re.MULTILINE)}

    def start(last_word):
        command = commands[last_word]
        return subprocess.Popen(
            command, shell=True, env=environment, stdout=subprocess.PIPE, text=True
        )

    def output(last_word):
        return start(last_word).communicate()[0]

    assert {"hpt.v1.ReportService", "hpt.v1.StudyService"} < set(output("list").split())
    assert "rpc WatchStudy" in output("hpt.v1.StudyService")
    assert json.loads(output("grpc.health.v1.Health/Check")) == {"status": "SERVING"}
    (study,) = json.loads(output("hpt.v1.StudyService/ListStudies"))["studies"]
    assert (study["name"], study["state"]) == ("digits", "STUDY_STATE_RUNNING")
    trial = json.loads(output("hpt.v1.StudyService/GetTrial"))["trial"]
    assert (trial["values"], trial["params"]) == ([4], [{"name": "x", "intValue": "4"}])

    watch = start("hpt.v1.StudyService/WatchStudy")
    assert any("STUDY_STATE_RUNNING" in line for line in watch.stdout)
    project.release()
    assert "STUDY_STATE_SUCCEEDED" in watch.stdout.read()
    assert (watch.wait(), run.wait()) == (0, 0)
