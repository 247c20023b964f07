"""Pieces of sentences that several layers put in their messages."""

import difflib
import itertools
import re
from collections.abc import Iterable, Sequence

WAYS_ON = "To go on, do one of these:"
"""What follows it in an error is advice for the command line."""
RESUMES = "so this resumes it"
"""Marks the notice that a submitted study's name was taken, which every client shows."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Iterable[object], last: str = "and", most: int = 20) -> str:
    words = [str(item) for item in items]
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"
    return f"{minutes // 60}h {minutes % 60:02}m"


def size(number: int) -> str:
    """Return a number of bytes, as in 340 KiB or 1.5 GiB."""
    if number == 1:
        return "1 byte"
    power = min((max(number, 1).bit_length() - 1) // 10, 4)
    amount = f"{number / 1024**power:.1f}".removesuffix(".0")
    return f"{amount} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name[:250].lower())


def _similarity(first: str, second: str) -> float:
    return difflib.SequenceMatcher(None, "_".join(_words(first)), "_".join(_words(second))).ratio()


def is_near_miss(first: str, second: str) -> bool:
    """Return whether two names look like one name, misspelt or shortened.

    val_acc and Validation/Accuracy do. train_loss and val_loss do not: a script reports both.
    """
    ours, theirs = _words(first), _words(second)
    shortened = len(ours) == len(theirs) and all(
        one.startswith(other) or other.startswith(one)
        for one, other in zip(ours, theirs, strict=True)
    )
    return shortened or sorted(ours) == sorted(theirs) or _similarity(first, second) >= 0.85


def nearest(name: str, candidates: Iterable[str], cutoff: float = 0.65) -> str | None:
    scored = [(is_near_miss(name, other), _similarity(name, other), other) for other in candidates]
    near, similarity, best = max(scored, default=(False, 0.0, None))
    return best if near or similarity >= cutoff else None


def _is_same_word(one: str, other: str) -> bool:
    brief, full = sorted((one, other), key=len)
    if brief == full or brief.isdigit() or len(brief) < 3:
        return brief == full
    slipped = len(full) > 3 and (sorted(brief) == sorted(full) or _similarity(brief, full) >= 0.8)
    return full.startswith(brief) or slipped


def _is_same_metric(first: str, second: str) -> bool:
    ours, theirs = (re.findall(r"\d+|[^\W\d_]+", name[:250].lower()) for name in (first, second))
    if "".join(ours) == "".join(theirs):
        return bool(ours)
    return len(ours) == len(theirs) and any(
        all(map(_is_same_word, *pair)) for pair in ((ours, theirs), (sorted(ours), sorted(theirs)))
    )


def nearest_metric(name: str, candidates: Iterable[str]) -> str | None:
    """Return the same metric, misspelt or shortened, if it is among these.

    Each word must match. train_loss, top5_acc and val_auc are alike in letters to val_loss,
    top1_acc and val_acc, but whoever took that advice would tune for something else.
    """
    return nearest(name, (other for other in candidates if _is_same_metric(name, other)), cutoff=0)


def did_you_mean(name: str, candidates: Iterable[str]) -> str:
    """Return a suggestion to append to a sentence, or else the choices."""
    choices = list(candidates)
    best = nearest(name, choices)
    if best is not None:
        return f" Did you mean {best}?"
    return f" Choose from {listing(choices, 'or', most=30)}." if choices else ""


def short(value: object, digits: int = 4) -> str:
    """Return a value for a table or a line of progress, where every digit would be noise."""
    return str(float(f"{value:.{digits}g}")) if isinstance(value, float) else str(value)


def spans(numbers: Iterable[int], joint: str) -> list[str]:
    """Return numbers that are in order, with three or more in a row as their two ends."""
    found: list[str] = []
    for _, pairs in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in pairs]
        found += [f"{run[0]}{joint}{run[-1]}"] if run[2:] else run
    return found


def trials_named(numbers: Sequence[int]) -> str:
    return f"trial{'s' if numbers[1:] else ''} {listing(spans(numbers, ' to '), most=12)}"
