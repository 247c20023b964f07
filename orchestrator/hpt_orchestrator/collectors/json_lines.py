"""Finds reports in a line that holds a JSON object, or a dict as Python prints it."""

import json
from collections.abc import Iterator

from hpt_orchestrator.collectors.found import MOST_NAMES, Found, Unread, as_number, one_each
from hpt_orchestrator.collectors.numbers import number_in
from hpt_orchestrator.collectors.python_dicts import DEEPEST, Fields, dict_in
from hpt_orchestrator.collectors.steps import Steps

_DECODER = json.JSONDecoder(object_pairs_hook=tuple)
_MOST_STARTS = 4


def object_in(line: bytes) -> Fields:
    return _json_in(line) or dict_in(line.decode(errors="replace"))


def _json_in(line: bytes) -> Fields:
    """Return the items of the line's object, if any. A logger's prefix may stand before it."""
    text, start = line.decode(errors="replace"), 0
    for _ in range(_MOST_STARTS):
        if (start := text.find("{", start)) < 0:
            break
        try:
            found: Fields = _DECODER.raw_decode(text, start)[0]
        except json.JSONDecodeError as error:
            # Skip what was parsed, so that a truncated object's inner objects are not matched.
            start = max(error.pos, start + 1)
        except (ValueError, RecursionError):
            break
        else:
            return found
    return ()


def numbers_in(
    fields: Fields, unread: Unread | None = None, parents: tuple[str, ...] = ()
) -> Iterator[Found]:
    """Yield the numbers, quoted ones too. {"val": {"loss": 1}} gives val/loss."""
    for key, value in fields:
        name = "/".join((*parents, key))
        if isinstance(value, tuple):
            if len(parents) < DEEPEST:
                yield from numbers_in(value, unread, (*parents, key))
            continue
        text = value.encode(errors="replace") if isinstance(value, str) else None
        if (number := as_number(value) if text is None else number_in(text)) is not None:
            yield Found(name, None, number)
        elif unread is not None:
            unread.add(name, text or (b"[...]" if isinstance(value, list) else _spelt(value)))


def _spelt(value: object) -> bytes:
    return json.dumps(value).encode()


class JsonCollector:
    def __init__(self) -> None:
        self.unread = Unread()
        self._steps, self._dict_steps = Steps(), Steps()
        self._named: set[str] = set()

    def collect(self, line: bytes) -> Iterator[Found]:
        if not (items := _json_in(line)):
            return self._collect_dict(dict_in(line.decode(errors="replace")))
        fields = _metrics(items, self.unread)
        if len(self._named) < MOST_NAMES:
            self._named.update(field.name for field in fields)
        return self._steps.apply(fields)

    def _collect_dict(self, items: Fields) -> Iterator[Found]:
        unread = Unread()
        for field in self._dict_steps.apply(_metrics(items, unread)):
            yield field._replace(from_dict=True)
        for name in unread.texts.keys() - self._named:
            self.unread.add(name, unread.texts[name].encode(errors="replace"))


def _metrics(items: Fields, unread: Unread) -> list[Found]:
    return one_each(field for field in numbers_in(items, unread) if field.name != "timestamp")
