import pytest

from hpt_orchestrator.model.failures.groups import grouped


def sentences(*messages):
    groups = grouped((number, "exit_code", text) for number, text in enumerate(messages))
    return [(group.message, group.trials) for group in groups]


@pytest.mark.parametrize(
    "messages",
    [
        (
            "It exited with code 1 and printed nothing.",
            "It exited with code 137 and printed nothing.",
        ),
        ("It exited with code 3: KeyError: 'a'", "It exited with code 3: KeyError: 'b'"),
        ("It was killed by SIGSEGV.", "It was killed by SIGKILL."),
        ("loss was nan at step 1.", "loss was inf at step 1."),
    ],
)
def test_different_faults_stay_apart(messages):
    assert sentences(*messages) == [(messages[0], (0,)), (messages[1], (1,))]


@pytest.mark.parametrize(
    ("shape", "numbers", "shown"),
    [
        ("loss was nan at step {}.", [3, 170, 21], "<3 to 170>"),
        ("shapes ({}x10) and (7x2)", [64, 128, 64], "<64 or 128>"),
        ("lr was {} in conv2", [0.5, 1e-05, -2.0], "<-2.0 to 0.5>"),
        ("no file trial-{}/model", [9, 10], "<9 or 10>"),
        ("<Net at {}>", ["0x7fab", "0x7f01", "0x7fe3"], "<0x7f01 to 0x7fe3>"),
        ("step {}", [4, 4], "4"),
    ],
)
def test_sentence_of_a_group_covers_the_numbers_of_each_trial(shape, numbers, shown):
    messages = [shape.format(number) for number in numbers]
    assert sentences(*messages) == [(shape.format(shown), tuple(range(len(numbers))))]
