import os
import uuid

import pytest
from hypothesis import HealthCheck, settings

from tests.support import corpus
from tests.support.api_server import StandInApiServer
from tests.support.postgres import Postgres
from tests.support.project import Project

pytest.register_assert_rewrite("tests.backends.contract", "tests.backends.anywhere")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

# By default the idle threads of OpenBLAS and OpenMP spin, on cores that other tests wait for.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # A fixture would be too late: pytest skips a test whose list of parameters is empty.
    if item.get_closest_marker("corpus"):
        corpus.require()


def _clear_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("HPT_") and not name.startswith("HPT_TEST"):
            monkeypatch.delenv(name)
    cards = (f"{maker}_VISIBLE_DEVICES" for maker in ("CUDA", "HIP", "ROCR"))
    for name in (*cards, "OMP_NUM_THREADS", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    # Tests run side by side, and each has a GPU 0 of its own.
    monkeypatch.setenv("HPT_GPU_POOL", uuid.uuid4().hex)


@pytest.fixture(autouse=True)
def _no_settings_of_the_developer(monkeypatch):
    _clear_settings(monkeypatch)


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    """One for all of a module's tests. It is made before any fixture of a single test has run."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        _clear_settings(monkeypatch)
        made = Project(tmp_path_factory.mktemp("project"))
    yield made
    made.close()


@pytest.fixture
def here(project, monkeypatch):
    """A project that this process works in, as a user's Python program would."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("TEST_PROJECT", project.env["TEST_PROJECT"])
    return project


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    server = Postgres(tmp_path_factory.mktemp("postgres"))
    yield server
    server.crash()


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/hpt.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def api_server(tmp_path, monkeypatch):
    server = StandInApiServer(tmp_path / "kubeconfig")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    yield server
    server.close()


@pytest.fixture
def service(project, monkeypatch):
    from tests.support.service import Service  # Most tests do without Optuna.

    made = Service(project, monkeypatch)
    yield made
    made.close()


@pytest.fixture
def engine(tmp_path):
    """Makes a stand-in engine from a study's keys. It is seeded, so that every run is alike."""
    from tests.support.stand_in_engine import StandInEngine

    made = []

    def make(**keys):
        folder = tmp_path / f"project-{len(made)}"
        folder.mkdir()
        made.append(StandInEngine(folder, **{"command": "true {{args}}", "seed": 1, **keys}))
        return made[-1]

    yield make
    for one in made:
        one.store.close()
