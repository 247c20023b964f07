"""A manifest with ZenithTune's annotation, given to `hpt run` in place of kubectl."""

from tests.support import needs
from tests.support.kube import IMAGE


def test_annotated_job_and_its_config_map_run_from_one_file(project, namespace):
    manifest = needs.ROOT / "examples/kubernetes/zenith-job.yaml"
    settings = (f"--set=kubernetes.namespace={namespace.name}", f"--set=kubernetes.image={IMAGE}")
    project.hpt("run", manifest, "--name", "s", "--trials", 2, "--parallel", 2, *settings)
    assert project.states() == ["succeeded"] * 2
    assert all(trial.value is not None for trial in project.trials())
