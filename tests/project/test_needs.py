"""A run that requires everything cannot pass by skipping."""

import os
import subprocess
import sys

import pytest

from tests.support import needs


@pytest.mark.parametrize(
    ("variables", "outcome"),
    [
        ({}, "skipped"),
        ({"HPT_TEST_REQUIRE_ALL": "1"}, "error"),
        ({"HPT_TEST_REQUIRE_ALL": "1", "HPT_TEST_WITHOUT": "HPT_TEST_CORPUS"}, "skipped"),
    ],
)
def test_missing_corpus_fails_a_full_run_unless_that_says_it_goes_without(variables, outcome):
    # With no corpus, this test has an empty list of parameters.
    test = "tests/formats/test_corpus.py::test_study_converts_with_the_space_that_it_states"
    others = {name: value for name, value in os.environ.items() if not name.startswith("HPT_")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", test],
        cwd=needs.ROOT,
        env={**others, **variables},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1].startswith(f"1 {outcome} in"), done.stdout
