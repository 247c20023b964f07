import tracemalloc

import pytest

from hpt_orchestrator.model.terminal import Screen


def on_screen(log):
    screen = Screen()
    screen.feed(log)
    return screen.lines()


@pytest.mark.parametrize(
    ("log", "lines"),
    [
        ("one\r\ntwo\r\r\n\n", ["one", "two"]),
        ("12345\rabc\rx", ["xbc45"]),
        ("12345\r\x1b[Kabc", ["abc"]),
        ("12345\b\b\x1b[1K", ["    5"]),
        ("12345\x1b[2Kx", ["     x"]),
        ("12345\b\bx\b\b\b\b\b\by", ["y23x5"]),
        ("a\nb\nc\x1b[2Ax\x1b[By", ["ax", "b y", "c"]),
        ("a\nb\nc\x1b[2Fx\x1b[Ey", ["x", "y", "c"]),
        ("abc\x1b[2Gx\x1b[3Cy\x1b[2Dz", ["axc zy"]),
        ("a\nbb\nc\x1b[A\x1b[J", ["a", "b"]),
        ("\x1b[?25l\x1b[1;31mred\x1b[0m\x1b]8;;x\x1b\\\n\x1b[2J\x1b[Hkept", ["red", "kept"]),
        ("\x1b7plain\x1b(B\x1b[m\x1b8", ["plain"]),
        ("\x07\x00\x9b\u202e\x1b", ["\\x07\\x00\\x9b\\u202e\\x1b"]),
    ],
)
def test_log_is_left_as_on_a_terminal(log, lines):
    assert on_screen(log) == lines


def test_long_line_keeps_its_ends_and_pushes_no_other_out():
    before, long, after = on_screen("before\nstart" + "x" * 1_000_000 + "end\nafter")
    assert (before, after, len(long)) == ("before", "after", 4000)
    assert long.startswith("startx") and " ... " in long and long.endswith("xend")


@pytest.mark.parametrize("number", ["999999999", "9" * 5000], ids=["large", "endless"])
@pytest.mark.parametrize("command", "ABCDEFGJK")
def test_far_move_takes_little_memory_and_spares_early_lines(command, number):
    log = "first\n" + "line\n" * 100 + f"\x1b[{number}{command}x" * 20
    tracemalloc.start()
    try:
        lines = on_screen(log)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lines[0] == "first"
    assert peak < 1 << 20
