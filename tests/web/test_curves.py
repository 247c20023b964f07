import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpt_orchestrator.client.client import Client
from hpt_orchestrator.client.local import LocalTransport
from hpt_orchestrator.engine.home import Home
from hpt_orchestrator.model.curve_buckets import band, thin
from hpt_orchestrator.model.errors import InputError
from tests.support.studies import make_study
from tests.web.stores import MadeUp


@given(st.lists(st.floats(), min_size=1, max_size=200), st.integers(10, 40))
def test_thinning_keeps_the_ends_the_extremes_and_a_sign_of_divergence(values, most):
    kept = thin(band([dict(enumerate(values))]), most)
    assert len(kept.steps) <= most
    assert list(kept.steps) == sorted({0, *kept.steps, len(values) - 1})
    assert [repr(values[step]) for step in kept.steps] == list(map(repr, kept.means))
    finite = list(filter(math.isfinite, values))
    assert not finite or {min(finite), max(finite)} <= set(kept.means)
    assert all(map(math.isfinite, kept.means)) == all(map(math.isfinite, values))


def test_every_lone_spike_survives_even_if_only_one_repeat_has_it():
    calm = {step: 1 / (step + 1) for step in range(20_000)}
    spikes = {1234: 9.0, 7001: -3.0, 7777: 2.0, 19_998: 5.0}
    alone, pair = thin(band([calm | spikes]), 100), thin(band([calm | spikes, calm]), 100)
    assert spikes.items() <= dict(zip(alone.steps, alone.means, strict=True)).items()
    assert set(spikes.values()) <= {*pair.lows, *pair.highs}


def test_curves_are_what_the_search_saw_in_either_database(url, tmp_path):
    made = MadeUp(make_study())
    resumed, other = made.add({}), made.add({})
    made.report(resumed, "score", [(1, 1), (2, 0), (2, 2), (3, 30), (4, 40), (5, 50)])
    made.report(resumed, "score", [(3, 3), (4, math.nan)], attempt=2)
    made.report(resumed, "score", [(5, 99)], attempt=2, hidden=True)
    made.report(resumed, "loss", [(step, step) for step in range(100)], attempt=2)
    made.report(other, "score", [(1, 3), (2, 6)])
    home = Home(tmp_path, url)
    with contextlib.closing(home.open_store()) as store:
        made.write(store)
        client = Client(LocalTransport(home, store))
        alone, both, nothing = client.thinned_curves("s", "score", [[0], [0, 1], [7]])
        (end,) = client.thinned_curves("s", "score", [[0]], first_steps=[3])
        (loss,) = client.thinned_curves("s", "loss", [[0]], 10)
        with pytest.raises(InputError, match="max_steps must be from 10"):
            client.thinned_curves("s", "score", [[0]], 3)
    assert (alone.steps, str(alone.values)) == ([1, 2, 3, 4], "[1.0, 2.0, 3.0, nan]")
    assert (both.values[:3], both.lows[:3], both.highs[:3]) == ([2, 4, 3], [1, 2, 3], [3, 6, 3])
    assert (end.steps, nothing.steps) == ([3, 4], [])
    assert loss.thinned and not alone.thinned and len(loss.steps) <= 10
