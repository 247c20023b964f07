import itertools
import json

import pytest

from hpt_orchestrator.cli import json_text


@pytest.mark.parametrize("length", [0, 1, 1000, 2001])
def test_iterator_is_written_exactly_as_its_list_would_be(length):
    items = [{"name": 'é "a"\n]', "step": n, "more": [[], {}]} for n in range(length)]
    for wrap in (lambda it: it, lambda it: {"a": {"b": [1]}, "metrics": it, "z": None}):
        expected = json.dumps(wrap(items), indent=2) + "\n"
        assert "".join(json_text.pieces(wrap(iter(items)))) == expected


def test_numbers_that_are_not_finite_become_strings():
    text = "".join(json_text.pieces({"value": float(name)} for name in ("nan", "-inf")))
    assert json.loads(text) == [{"value": "NaN"}, {"value": "-Infinity"}]


def test_items_are_read_only_as_they_are_written():
    numbers = itertools.count()
    assert "\n    0," in "".join(itertools.islice(json_text.pieces({"endless": numbers}), 2))
    assert next(numbers) <= 1000
