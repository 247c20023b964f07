import pytest

from tests.support import stand_in_driver
from tests.support.project import Project


@pytest.fixture(scope="session")
def _built_driver(tmp_path_factory):
    return stand_in_driver.build(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def driver(project, _built_driver):
    """Gives the project's commands a stand-in driver with these cards."""
    return lambda *cards: stand_in_driver.install(project, _built_driver, cards)


@pytest.fixture
def other(tmp_path_factory):
    """A second project on the same machine."""
    made = Project(tmp_path_factory.mktemp("other"))
    yield made
    made.close()
