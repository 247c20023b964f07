import contextlib

import pytest

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine.home import Home
from tests.web.browser import chromium, new_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Every test with a page also proves that it logged no error and asked for nothing outside."""
    opened = new_page(browser)
    yield opened
    errors, asked = list(opened.errors), list(opened.asked)
    opened.close()
    assert not errors
    ours = ("http://127.0.0.1:", "file://", "data:", "blob:")
    assert asked and not [url for url in asked if not url.startswith(ours)]


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path / ".hpt")


@pytest.fixture
def store(home):
    with contextlib.closing(home.open_store()) as opened:
        yield opened


@pytest.fixture
def client(home, store):
    return Client(LocalTransport(home, store))
