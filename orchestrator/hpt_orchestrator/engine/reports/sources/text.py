"""Runs the collectors that read lines, on a job's log or on one of its files."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from hpt._records import MARK, NoteRecord, Record
from hpt_orchestrator.backends.capped_log import HYPERTUNE
from hpt_orchestrator.backends.interface import REPLICA_PREFIX
from hpt_orchestrator.collectors.dict_values import DictValues
from hpt_orchestrator.collectors.found import Found, LineParser
from hpt_orchestrator.collectors.hypertune import HypertuneCollector
from hpt_orchestrator.collectors.json_lines import JsonCollector
from hpt_orchestrator.collectors.lines import Lines
from hpt_orchestrator.collectors.nearest import nearest_line
from hpt_orchestrator.collectors.pairs import PairsCollector
from hpt_orchestrator.collectors.regex import RegexCollector
from hpt_orchestrator.collectors.splits import Splits
from hpt_orchestrator.collectors.trainer_log import TrainerLog
from hpt_orchestrator.engine.reports.sources import notes
from hpt_orchestrator.engine.reports.sources.fence import Fence, why_unread
from hpt_orchestrator.engine.reports.sources.follower import Follower
from hpt_orchestrator.engine.reports.sources.interface import OneWay
from hpt_orchestrator.engine.reports.sources.writers import PassedOver, Writer, digest
from hpt_orchestrator.model.collector import Collector
from hpt_orchestrator.model.patterns import COLON, STEP
from hpt_orchestrator.model.terminal import visible

_RECENT_LINES = 500
_RECENT_LENGTH = 1000
_READY_MADE = {
    "json": Collector("json"),
    "pairs": Collector("pairs"),
    f"{{pairs: '{COLON}'}}": Collector("pairs", COLON),
}


def _parser(collector: Collector, objective: str | None) -> LineParser:
    if collector.kind == "regex" and collector.pattern:
        return RegexCollector(collector.pattern, objective or "value")
    if collector.kind == "pairs":
        return PairsCollector(collector.pattern)
    return JsonCollector() if collector.kind == "json" else HypertuneCollector()


class TextSource(OneWay):
    """Reads the first replica's lines; if those lack the objective, at the end, another's."""

    def __init__(
        self,
        path: Path,
        collectors: Sequence[Collector],
        objective: str | None,
        left: Sequence[str] = (),
        other_objectives: Sequence[str] = (),
        fence: Fence | None = None,
    ) -> None:
        self._objectives = [name for name in (objective, *other_objectives) if name]
        self._file = Follower(path, left, fence)
        self._fence = fence
        self._collectors = collectors
        self._objective = objective
        self._is_hypertune = collectors[0].kind == "hypertune"
        self._source = (self._is_hypertune, collectors[0].path)
        self._replica = b""
        self._other: bytes | None = None
        self._has_objective = self._finished = False
        self._found: set[str] = set()
        self._recent: deque[bytes] = deque(maxlen=_RECENT_LINES)
        self._passed_over = PassedOver()
        self._openings: Counter[str] = Counter()
        self._opening = ""
        # The package writes its file anew at each report, so these outlast a new start.
        self._hypertune = HypertuneCollector()
        self._hypertune_writer: Writer | None = None
        # Dicts are kept apart, since they may turn out not to count.
        self._splits = {False: Splits(), True: Splits()}
        self._start()

    def _start(self) -> None:
        self._lines = Lines(REPLICA_PREFIX)
        self._parsers = [_parser(one, self._objective) for one in self._collectors]
        self._trainers = [TrainerLog() for _ in self._collectors]
        # Parsers are stateful, so other replicas' lines get a separate set.
        self._scouts = [_parser(one, self._objective) for one in self._collectors]
        self._writer: Writer | None = None
        self._dicts = DictValues()
        self._dict_line = b""

    def read(self, ended: bool) -> list[Record] | None:
        if self._finished:
            return None
        data, anew = self._file.read(ended)
        records: list[Record] = []
        if anew:
            records += self._waiting()
            self._start()
        if not data and not ended:
            return records or None
        for replica, text in self._lines.feed(data or b"\n"):
            records += self._take(replica, text.partition(MARK)[0])
        if data:
            return records
        records += self._waiting()
        if self._other and not self._has_objective and not self._replica:
            self._replica = self._other
            self._file.rewind()
            self._start()
            return records
        self._finished = True
        return [*records, *self._explanation()]

    def _take(self, replica: bytes, text: bytes) -> Iterator[Record]:
        if not self._is_hypertune:
            if self._collectors[0].path and HYPERTUNE.search(text):
                yield from self._take_hypertune(text)
            text = HYPERTUNE.sub(b"", text)
            if text:
                self._recent.append(text[-_RECENT_LENGTH:])
        if replica != self._replica:
            if self._other is None and any(
                self._objective in (None, found.name)
                for scout in self._scouts
                for found in scout.collect(text)
            ):
                self._other = replica
            return
        yield from self._take_own(text)

    def _take_own(self, text: bytes) -> Iterator[Record]:
        readers = zip(self._collectors, self._parsers, self._trainers, strict=True)
        fields = [
            (collector, found)
            for collector, parser, trainer in readers
            for found in trainer.apply(text, parser.collect(text))
        ]
        taken: dict[str, Collector] = {}
        in_dict: list[Found] = []
        for collector, found in sorted(fields, key=lambda field: field[1].from_dict):
            if not self._is_listed(collector, found):
                if found.name not in taken:
                    yield from self._passed_over.records(found.name)
            elif taken.setdefault(found.name, collector) is not collector:
                continue  # Two patterns may match one number.
            elif found.from_dict:
                if not self._dicts.is_elsewhere(found.name):
                    self._dict_line = self._dict_line or text
                    in_dict.append(self._muted(collector, found))
                    yield from self._mixed_splits(text, found)
            else:
                if self._dicts.given_elsewhere(found.name) and found.name in self._objectives:
                    yield NoteRecord(notes.ALSO_IN_DICTS, (found.name,))
                yield from self._mixed_splits(text, found)
                yield from self._records(self._muted(collector, found), self._writer_from(text))
        has_epoch = any(found.name == "epoch" for _, found in fields)
        for found in self._dicts.take(in_dict, has_epoch):
            yield from self._records(found, self._writer_from(text))
        for parser in self._parsers:
            for name in taken:
                parser.unread.texts.pop(name, None)

    def _mixed_splits(self, text: bytes, found: Found) -> Iterator[Record]:
        is_judged = found.name in self._objectives and not self._is_hypertune
        splits = self._splits[found.from_dict]
        if is_judged and (words := splits.mixed(text, found)):
            yield NoteRecord(notes.SPLITS, (found.name, *words))

    def _waiting(self) -> Iterator[Record]:
        for found in self._dicts.rest():
            yield from self._records(found, self._writer_from(self._dict_line))

    def _take_hypertune(self, text: bytes) -> Iterator[Record]:
        """In a file of JSON lines, these are reports like any other."""
        collector = next((one for one in self._collectors if one.kind == "json"), None)
        if collector is None:
            return
        if self._hypertune_writer is None:
            self._hypertune_writer = Writer.collecting(self._source, "hypertune", digest(text))
        for found in self._hypertune.collect(text):
            if self._is_listed(collector, found):
                yield from self._records(found, self._hypertune_writer)
            else:
                yield from self._passed_over.records(found.name)

    def _is_listed(self, collector: Collector, found: Found) -> bool:
        return not collector.metrics or found.name in (self._objective, *collector.metrics)

    def _muted(self, collector: Collector, found: Found) -> Found:
        """A name that nobody asked for gets no warning."""
        is_asked_for = found.name in self._objectives or collector.metrics or not self._objectives
        return found if is_asked_for or found.rival is None else found._replace(rival=None)

    def _records(self, found: Found, writer: Writer) -> list[Record]:
        self._has_objective |= self._objective in (None, found.name)
        if found.name in self._objectives:
            self._found.add(found.name)
        return writer.records(found)

    def _writer_from(self, line: bytes) -> Writer:
        """A file that is written anew has a new writer, unless it starts as it did before."""
        if self._writer is None:
            opening = digest(self._replica, line)
            self._openings[opening] += opening != self._opening
            self._opening = opening
            self._writer = Writer.collecting(self._source, opening, self._openings[opening])
        return self._writer

    def _explanation(self) -> Iterator[Record]:
        for name in sorted(self._found):
            for parser in self._parsers:
                if name in parser.unread.texts:
                    yield NoteRecord(notes.ENDS_UNREAD, (name, visible(parser.unread.texts[name])))
        missing = next((name for name in self._objectives if name not in self._found), None)
        if missing is None:
            return
        if self._collectors[0].path and not self._file.has_read:
            yield why_unread(self._file.path, self._fence)
        for parser in self._parsers:
            if (text := parser.unread.texts.get(missing)) is not None:
                yield NoteRecord(notes.NO_NUMBER, (visible(text),))
            elif isinstance(parser, RegexCollector) and STEP in parser.unread.texts:
                yield NoteRecord(notes.NO_STEP, (visible(parser.unread.texts[STEP]),))
        lines = [line.decode(errors="replace") for line in self._recent]
        patterns = [collector.pattern or "" for collector in self._collectors]
        if line := nearest_line(lines, missing, patterns):
            yield NoteRecord(notes.NEAREST_LINE, (visible(line),))
        naming = [line for line in self._recent if missing.encode(errors="replace") in line]
        for written, other in _READY_MADE.items():
            parser = _parser(other, missing)
            if any(found.name == missing for line in naming for found in parser.collect(line)):
                yield NoteRecord(notes.OTHER_COLLECTOR, (written,))
                break
