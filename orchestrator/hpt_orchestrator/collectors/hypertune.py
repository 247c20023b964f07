"""Finds the reports of Google's cloudml-hypertune package, when its file is the log."""

from collections import OrderedDict
from collections.abc import Iterator

from hpt_orchestrator.collectors.found import Found, Unread, as_number, as_step, is_name
from hpt_orchestrator.collectors.json_lines import object_in

_FIELDS = frozenset(("checkpoint_path", "global_step", "timestamp", "trial"))
# Each HyperTune object repeats its last 100 reports, and a script may have many objects.
_REMEMBERED = 20_000


class HypertuneCollector:
    def __init__(self) -> None:
        self.unread = Unread()
        self._seen: OrderedDict[bytes, None] = OrderedDict()
        self._tags: set[str] = set()

    def collect(self, line: bytes) -> Iterator[Found]:
        # An unfinished progress bar may stand before it. Its timestamp makes a report unique.
        line = line[max(line.rfind(b'{"'), 0) : line.rfind(b"}") + 1]
        if line in self._seen:
            self._seen.move_to_end(line)
            return
        fields = dict(object_in(line))
        if not fields.keys() >= _FIELDS:
            return
        self._seen[line] = None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        for tag in sorted(fields.keys() - _FIELDS):
            value, step = as_number(fields[tag]), as_step(fields["global_step"])
            if value is not None and is_name(tag):
                # The package writes 0 for no step, so only a tag's first 0 can be a real one.
                yield Found(tag, None if step == 0 and tag in self._tags else step, value)
                self._tags.add(tag)
