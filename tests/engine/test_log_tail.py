"""The end of a log is what a terminal would show, however much was redrawn."""

import io
import random
import re

import pytest
from rich.console import Console
from rich.progress import Progress
from tqdm import tqdm

from hpt_orchestrator.backends.capped_log import CappedLog
from hpt_orchestrator.engine.attempts import logs
from hpt_orchestrator.engine.messages import reasons
from hpt_orchestrator.model.terminal import Screen

REPORT = '#hpt1 ["r","w",1,1.0,"loss",1,0.5]\n'


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def tail(log, text):
    log.write_bytes(text.encode())
    return logs.tail(log)


def bar(out, name, total, **options):
    return tqdm(range(total), name, file=out, mininterval=0, miniters=1, **options)


def counts(lines):
    """Return the lines with each bar cut down to its name and count."""
    return [re.sub(r": +\d+%\|.*\| (\d+/\d+) \[.*\]$", r" \1", line) for line in lines]


def nested_bars(between=""):
    out = io.StringIO()
    out.write("before\n")
    for epoch in bar(out, "epoch", 2):
        for _ in bar(out, "fold", 2, leave=False):
            for _ in bar(out, "batch", 400, leave=False):
                out.write(between)
        tqdm.write(f"epoch {epoch} done", file=out)
    return out.getvalue() + "after\n"


NESTED = ["before", "epoch 0 done", "epoch 1 done", "epoch 2/2", "after"]


def test_lines_before_and_between_megabytes_of_redraws_stay(log):
    out = io.StringIO()
    list(bar(out, "batch", 1000))
    redraws = out.getvalue().removesuffix("\n") * 50
    assert len(redraws) > 2 << 20
    lines = tail(log, f"before\n{redraws}\nbetween\n{redraws}\nafter\n")
    assert counts(lines) == ["before", "batch 1000/1000", "between", "batch 1000/1000", "after"]


@pytest.mark.parametrize("between", ["", REPORT], ids=["alone", "with reports"])
def test_nested_bars_leave_only_their_last_state(log, between):
    text = nested_bars(between)
    assert counts(tail(log, text)) == NESTED
    running = text[: text.index("\x1b[A\x1b[A", text.rindex("200/400"))]
    shown = ["before", "epoch 0 done", "epoch 1/2", "fold 1/2", "batch 200/400"]
    assert counts(tail(log, running)) == shown


def test_rich_progress_leaves_its_bars_below_what_was_printed(log):
    out = io.StringIO()
    console = Console(file=out, force_terminal=True, width=80, _environ={"TERM": "xterm"})
    console.print("before")
    with Progress(console=console, auto_refresh=False) as progress:
        tasks = [progress.add_task(name, total=200) for name in ("train", "check")]
        for step in range(200):
            for task in tasks:
                progress.update(task, advance=1, refresh=True)
            if step == 100:
                console.print("halfway")
    lines = [re.sub(r" ━+ (\d+%).*", r" \1", line) for line in tail(log, out.getvalue())]
    assert lines == ["before", "halfway", "train 100%", "check 100%"]


@pytest.mark.parametrize("back", ["\b" * 40 + "\r", "\b" * 40], ids=["keras", "backspaces alone"])
def test_bar_that_backs_over_itself_leaves_a_line_an_epoch(log, back):
    steps = "".join(
        f"{back}\x1b[1m{step:4}/3000\x1b[0m \x1b[32m━━━━\x1b[0m loss: 0.5" for step in range(3001)
    )
    last = "3000/3000 ━━━━ loss: 0.5"
    lines = tail(log, f"Epoch 1/2\n{steps}\nEpoch 2/2\n{steps}\n")
    assert lines == ["Epoch 1/2", last, "Epoch 2/2", last]


def test_polls_of_a_growing_log_agree_with_one_reading_of_it(log):
    data, cuts = (nested_bars(REPORT) * 3).encode(), random.Random(0)
    for end in sorted(cuts.sample(range(len(data)), 25)):
        log.write_bytes(data[:end])
        whole = re.sub(r"#hpt1 \[.*\n?", "", data[:end].decode(errors="replace"))
        (screen := Screen()).feed(whole)
        assert logs.tail(log) == screen.lines()


@pytest.fixture
def fed(monkeypatch):
    """The lengths of all the texts that went through a screen."""
    lengths, feed = [], Screen.feed
    monkeypatch.setattr(
        Screen, "feed", lambda screen, text: lengths.append(len(text)) or feed(screen, text)
    )
    return lengths


def test_second_poll_reads_little_more_than_what_is_new(log, fed):
    text = "before\n" + f"\r{'bar':99}" * 50_000
    assert tail(log, text) == ["before", "bar"]
    fed.clear()
    assert tail(log, text + "\nafter") == ["before", "bar", "after"]
    assert sum(fed) < 100_000


def test_log_of_many_lines_is_read_only_at_its_end(log, fed):
    lines = tail(log, "".join(f"{number:07}\n" for number in range(500_000)))
    assert lines == [f"{number:07}" for number in range(500_000 - 8192, 500_000)]
    assert sum(fed) < 200_000


def test_work_on_a_log_of_nothing_but_moves_is_bounded_and_the_gap_is_shown(log, fed):
    lines = tail(log, "before\n" + "\n\x1b[A" * 5_000_000 + "after")
    assert lines == ["[hpt: `hpt logs` has the output before this]", "after"]
    assert sum(fed) < 2_000_000


def test_log_that_was_replaced_is_read_afresh(log):
    assert tail(log, "old\n" + "\rone" * 50_000) == ["old", "one"]
    assert tail(log, "new\n" + "\rtwo" * 60_000) == ["new", "two"]


def test_log_past_its_limit_keeps_the_lines_around_its_bars(log):
    capped = CappedLog(str(log), limit=1)
    nested = "\router" + "\n\n\rinner\x1b[A\x1b[A" * 5
    for piece in ["first\n", "\nbefore\n", *["\rbar" * 1000] * 100, "\nbetween\n", nested]:
        capped.write(piece.encode())
    capped.finish()
    assert logs.tail(log)[2:] == ["before", "bar", "between", "outer", "inner"]


def test_failure_amid_open_bars_is_explained_and_keeps_what_came_before(project):
    project.study(
        "from tqdm import tqdm\n"
        "print('loaded the data')\n"
        "outer, inner = tqdm(total=2), tqdm(total=3000, mininterval=0, miniters=1, leave=False)\n"
        "for _ in range(3000): inner.update()\n"
        "raise Exception('the data ran out')\n"
    )
    project.run(expect=1)
    reason = project.trials()[0].reason
    assert reason.message == "It exited with code 1: Exception: the data ran out"
    assert reason.log_tail.startswith("loaded the data\n")


@pytest.mark.parametrize(
    ("printed", "last_line"),
    [
        (b"\r 1%|a\n[worker-0] ValueError: bad\n\r 2%|b\x1b[A\r 3%|a\n", "ValueError: bad"),
        (b"bar\nValueError: bad\n\x1b[1A\x1b[2Kbar\n", "ValueError: bad"),
        (b"epoch 3, step 120, loss 0.1\rloss is nan\n", "loss is nan"),
    ],
    ids=["another replica", "a bar that erases", "a longer status line"],
)
def test_error_that_a_terminal_would_cover_still_explains_the_failure(log, printed, last_line):
    log.write_bytes(printed)
    assert reasons.crash(1, logs.evidence(log)).message.endswith(last_line)


def test_one_replicas_bar_covers_no_line_of_another(log):
    log.write_bytes(b"\r 1%|a\n[worker-0] ValueError: bad\n\r 2%|b\x1b[A\r 3%|a\n")
    assert "[worker-0] ValueError: bad" in logs.tail(log)
