"""The native study that a reader is building. Its locations point into the user's own file."""

import re
from collections.abc import Sequence
from typing import Any

from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.model import placeholders
from hpt_orchestrator.model.space import distinct
from hpt_orchestrator.model.wording import listing, nearest
from hpt_orchestrator.spec.document import OPEN, Document, Path


class Translation:
    def __init__(self, source: str, overrides: Overrides) -> None:
        self.overrides = overrides
        self.parameters: dict[str, dict[str, Any]] = {}
        self.native = Document(source, {"parameters": self.parameters})
        self.notes: list[str] = []
        self._unused: list[Entry] = []

    def put(self, key: str, value: Any, origin: Entry | None = None) -> None:
        *parents, last = path = tuple(key.split("."))
        mapping = self.native.data
        for parent in parents:
            mapping = mapping.setdefault(parent, {})
        mapping[last] = value
        if origin is not None:
            self.native.places[path] = origin.place
            self.native.places.setdefault(path[:1], origin.place)

    def put_count(self, key: str, origin: Entry, default: Any = None) -> None:
        """In these formats 0 means unset."""
        if count := (origin and origin.whole()) or default:
            self.put(key, count, origin)

    def put_namespace(self, metadata: Entry) -> None:
        if (namespace := metadata["namespace"]).value:
            self.put("kubernetes.namespace", namespace.text(), namespace)

    def put_manifests(self, parts: Sequence[tuple[Entry, Any]]) -> None:
        """Make these the template. Each part is the file's entry and its translated manifest."""
        self.put("backend", "kubernetes")
        self.put("kubernetes.template", [manifest for _, manifest in parts], parts[0][0])
        for index, (origin, _) in enumerate(parts):
            source, depth = origin.document, len(origin.path)
            start: Path = ("kubernetes", "template", index)
            for ours, theirs in (
                (self.native.places, source.places),
                (self.native.spellings, source.spellings),
            ):
                inside = (path for path in theirs if path[:depth] == origin.path)
                ours.update({(*start, *path[depth:]): theirs[path] for path in inside})

    def add_parameter(self, wanted: str, form: dict[str, Any], origin: Entry) -> str:
        """Return its name here, which differs if `wanted` is taken or is not a name of ours."""
        base = re.sub(r"[^\w./-]", "_", wanted.lstrip("-+~"))
        if not re.fullmatch(placeholders.NAME, base) or re.match(r"args$|trial\.|study\.", base):
            base = f"_{base}"
        name, number = base, 1
        while name in self.parameters:
            number += 1
            name = f"{base}_{number}"
        if "choices" in form:
            choices = distinct(form["choices"])
            if len(choices) < len(form["choices"]):
                self.note(origin, "lists a value twice. hpt counts it once.")
            form["choices"] = choices
        self.parameters[name] = form
        self.native.places["parameters", name] = origin.place
        return name

    def put_command(self, start: list[str] | None, rest: list[str], origin: Entry) -> None:
        """`start` is the program, which a command after -- replaces. `rest` follows either."""
        program = [OPEN] if start is None or self.overrides.command else start
        self.put("command", [*program, *rest], origin)

    def use_bayesian(self, origin: Entry) -> None:
        self.put("sampler", {"name": "tpe"}, origin)
        if not self.overrides.sets("sampler"):
            self.note(
                origin, "Bayesian search is TPE here. --set sampler=gp is a Gaussian process."
            )

    def note(self, origin: Entry, message: str) -> None:
        self.notes.append(origin.document.describe(origin.path, message))

    def refuse(self, origin: Entry, message: str, unless_set: str) -> None:
        """Refuse a setting, unless the command line puts another in its place."""
        if not self.overrides.sets(unless_set):
            raise origin.error(message)

    def pass_over(self, *entries: Entry) -> None:
        """Collect settings that do not affect the search, to be listed in one note."""
        self._unused += filter(None, entries)

    def tolerate(self, entry: Entry, known: str, misplaced: str = "") -> Entry:
        """Ignore unknown keys, as some tools do, unless one looks like a typo of a known one."""
        for other in entry.others(known):
            if other.key in misplaced.split():
                raise other.error("does not belong here. Check its indentation.")
            if near := nearest(other.key, known.split(), cutoff=0.8):
                raise other.error(f"unknown key. Did you mean {near}?")
            self.pass_over(other)
        return entry

    def all_notes(self) -> tuple[str, ...]:
        if not self._unused:
            return tuple(self.notes)
        keys = listing(dict.fromkeys(entry.key for entry in self._unused), most=40)
        return (*self.notes, f"{self._unused[0].place}: not used here: {keys}.")
