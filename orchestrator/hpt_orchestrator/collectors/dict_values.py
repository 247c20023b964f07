"""Decides which values in Python dicts are reports.

Scripts also print their settings and test results as dicts. So a dict counts only for a name
that no other line gives, and waits to see if one does unless it is plainly part of a curve.
"""

from collections.abc import Iterable, Iterator, Sequence

from hpt_orchestrator.collectors.found import MOST_NAMES, Found

_MOST_HELD = 64


class DictValues:
    def __init__(self) -> None:
        self._elsewhere: set[str] = set()
        self._counted: set[str] = set()
        self._held: dict[str, list[Found]] = {}

    def given_elsewhere(self, name: str) -> bool:
        """Take no more dicts for this name. Return whether some have counted already."""
        if len(self._elsewhere) < MOST_NAMES:
            self._elsewhere.add(name)
        self._held.pop(name, None)
        has_counted = name in self._counted
        self._counted.discard(name)
        return has_counted

    def is_elsewhere(self, name: str) -> bool:
        return name in self._elsewhere

    def take(self, fields: Sequence[Found], has_epoch: bool) -> Iterator[Found]:
        """Yield the reports that are due, given a line's values that are not elsewhere."""
        for field in fields:
            held = [*self._held.pop(field.name, ()), field]
            # Settings have the same value each time, as when every rank prints them.
            has_changed = repr(held[0].value) != repr(field.value)  # NaN equals nothing.
            is_curve = field.step is not None or has_epoch or has_changed
            is_full = len(held) > _MOST_HELD or len(self._held) >= MOST_NAMES
            if is_curve or is_full or field.name in self._counted:
                if len(self._counted) < MOST_NAMES:
                    self._counted.add(field.name)
                yield from held
            else:
                self._held[field.name] = held

    def rest(self) -> Iterable[Found]:
        """Return those that still wait, once no more lines will come."""
        held, self._held = self._held, {}
        return [field for fields in held.values() for field in fields]
