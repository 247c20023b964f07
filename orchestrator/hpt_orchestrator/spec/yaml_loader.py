"""Reads YAML 1.2 or JSON, as people's editors save it, into a Document."""

import contextlib
import json
import re
import warnings
from pathlib import Path as File
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from hpt_orchestrator.model.errors import InputError
from hpt_orchestrator.spec.document import Document, Path
from hpt_orchestrator.spec.encodings import decode

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000
MAX_DEPTH = 50

_TAG = "tag:yaml.org,2002:"
_QUOTED_OR_GAP = re.compile(
    r"""'[^']{0,999}'|"(?:[^"\\]|\\.){0,999}"|((?<=[:,-])\t+|(?<!\t)\t+(?=#|\r?$))"""
)
_SPACED_KEY = re.compile(r"[^#:]*:\xa0")
_QUOTE_IT = 'YAML reads an unquoted {{ as a mapping. Quote the whole value, as in "{{lr}}".'


def read_text(file: File, notes: list[str] | None = None) -> str:
    """Return the file's text. If it is not Unicode, `notes` gets one that names its encoding."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{file}: no such file. `hpt init` writes one to start from.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{file}: is larger than 1 MiB, the limit for a study file.")
    return decode(data, file, notes)


def load_all(text: str, source: str) -> list[Document]:
    """Return the text's documents, leaving out empty ones."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{source}: is larger than 1 MiB, the limit for a study file.")
    exact = _as_json(text)
    if exact is not None:
        text = text.replace("\t", " ")  # JSON may indent with tabs; YAML may not.
    try:
        documents = _parse(text, source)
    except YAMLError as error:
        documents = _parse_with_tabs(text, source) if "\t" in text else []
        if not documents:
            raise syntax_error(text, source, error) from None
    if exact is not None:
        documents[0].data = exact  # YAML misreads JSON's surrogate pairs and Infinity.
    return [document for document in documents if document.data is not None]


def _parse(text: str, source: str) -> list[Document]:
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # ruamel warns of valid YAML, such as a reused anchor.
            return [_Builder(yaml, source).build(node) for node in yaml.compose_all(text)]
    except RecursionError:
        raise InputError(f"{source}: is nested more than {MAX_DEPTH} deep.") from None


def _parse_with_tabs(text: str, source: str) -> list[Document]:
    """Read tabs as spaces, if every usual tab width that makes sense of the file agrees."""
    split = []
    for line in text.split("\n"):
        rest = line.lstrip(" \t")
        spaced = _QUOTED_OR_GAP.sub(lambda found: " " if found[1] else found[0], rest)
        split.append((line[: len(line) - len(rest)], spaced))
    readings = []
    for width in (2, 4, 8):
        with contextlib.suppress(YAMLError, InputError):
            lines = (indent.expandtabs(width) + rest for indent, rest in split)
            readings.append(_parse("\n".join(lines), source))
    agreed = len({repr([one.data for one in reading]) for reading in readings}) == 1
    return readings[0] if agreed else []


def load_mapping(text: str, source: str) -> Document:
    return only_mapping(load_all(text, source), source)


def only_mapping(documents: list[Document], source: str) -> Document:
    if not documents:
        raise InputError(f"{source}: is empty. `hpt init` writes a study to start from.")
    if len(documents) > 1:
        raise documents[1].error((), "a second document starts here. Remove the --- above it.")
    if not isinstance(documents[0].data, dict):
        raise documents[0].error((), "a study is a mapping, with keys such as `parameters:`.")
    return documents[0]


def load_value(text: str, flag: str) -> Any:
    """Read a value from the command line. What is not YAML, such as {{lr}}, is text."""
    try:
        documents = load_all(text, flag)
    except InputError:
        if text.startswith(("[", "{")) and not text.startswith("{{"):
            raise
        return text
    return documents[0].data if documents else None


def _as_json(text: str) -> Any:
    if text.lstrip().startswith("{"):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(text)
    return None


def syntax_error(text: str, source: str, error: YAMLError) -> InputError:
    """ruamel has one type for many faults, so they are told apart here, once, by their text."""
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        line = text.count("\n", 0, getattr(error, "position", 0)) + 1
        return InputError(f"{source}:{line}: {str(error).splitlines()[0]}. Remove it.")
    lines = text.split("\n")
    number = min(error.problem_mark.line, len(lines) - 1)
    line_text, problem = lines[number], str(error.problem)
    if "'\\t'" in problem or re.match(r" *\t", line_text):
        advice = "YAML does not allow a tab here. Use spaces."
    elif any("\xa0" in line for line in lines[max(number - 1, 0) : number + 1]):
        advice = "There is a non-breaking space here, as from a web page. Type a plain one."
    elif spaced := [at for at, line in enumerate(lines[:number], 1) if _SPACED_KEY.match(line)]:
        advice = f"Line {spaced[-1]} has a non-breaking space after its colon. Type a plain one."
    elif line_text.startswith("```"):
        advice = "Remove the Markdown fence."
    elif "{{" in re.sub(r"\"[^\"]*\"|'[^']*'", "", line_text) and "mapping values" not in problem:
        advice = _QUOTE_IT
    elif "mapping values" in problem:
        advice = "Check the indentation, or quote a value that holds a colon and a space."
    elif "escape" in problem:
        advice = "In double quotes a backslash starts an escape. Use single quotes."
    elif error.context_mark is not None and re.search("flow|quoted", str(error.context)):
        advice = f"Close the bracket or quote that opens on line {error.context_mark.line + 1}."
    else:
        advice = "Check the indentation, and that each key is followed by a colon and a space."
    return InputError(f"{source}:{number + 1}: not valid YAML: {problem}. {advice}")


class _Builder:
    """Builds plain values from ruamel's nodes, which carry the line numbers."""

    def __init__(self, yaml: YAML, source: str) -> None:
        self._yaml = yaml
        self._document = Document(source, None)
        self._size = 0
        self._characters = 0

    def build(self, root: Node) -> Document:
        self._mark((), root)
        self._document.data = self._value((), root)
        return self._document

    def _mark(self, path: Path, node: Node) -> None:
        self._document.places[path] = f"{self._document.source}:{node.start_mark.line + 1}"

    def _spend(self, path: Path, characters: int = 0) -> None:
        # Counted as aliases expand, so a small file cannot unfold into a huge one.
        self._size += 1
        self._characters += characters
        if self._size > MAX_VALUES or self._characters > 4 * MAX_BYTES:
            raise self._document.error(
                path[:1], f"expands to more than {MAX_VALUES:,} values or 4 MiB. Use fewer aliases."
            )
        if len(path) > MAX_DEPTH:
            raise self._document.error(path[:1], f"is nested more than {MAX_DEPTH} deep.")

    def _value(self, path: Path, node: Node) -> Any:
        self._spend(path, len(node.value) if isinstance(node, ScalarNode) else 0)
        if isinstance(node, ScalarNode):
            return self._scalar(path, node)
        if str(node.tag) not in (_TAG + "map", _TAG + "seq"):
            raise self._document.error(path, f"the tag {node.tag} is not supported. Remove it.")
        if isinstance(node, MappingNode):
            mapping = {}
            for name, (key, value) in self._entries(path, node).items():
                self._mark((*path, name), key)
                mapping[name] = self._value((*path, name), value)
            return mapping
        for index, item in enumerate(node.value):
            self._mark((*path, index), item)
        return [self._value((*path, index), item) for index, item in enumerate(node.value)]

    def _entries(self, path: Path, node: Node) -> dict[str, tuple[Node, Node]]:
        merged: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, value in node.value:
            self._spend(path)
            if not isinstance(key, ScalarNode):
                raise self._document.error(path, _QUOTE_IT)
            if str(key.tag) == _TAG + "merge":
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(other, MappingNode):
                        raise self._document.error(path, "<< must name a mapping.")
                    merged = {**self._entries(path, other), **merged}
            elif key.value in own:
                if self._is_same((*path, key.value), own[key.value][1], value):
                    continue
                self._mark((*path, key.value), key)
                first = own[key.value][0].start_mark.line + 1
                raise self._document.error(
                    (*path, key.value), f"is given twice, first on line {first}. Remove one."
                )
            else:
                own[key.value] = (key, value)
        return {**merged, **own}

    def _is_same(self, path: Path, first: Node, second: Node) -> bool:
        return repr(self._value(path, first)) == repr(self._value(path, second))

    def _scalar(self, path: Path, node: ScalarNode) -> Any:
        kind = str(node.tag).removeprefix(_TAG)
        if kind in ("str", "timestamp", "value", "merge"):
            try:
                return node.value.encode("utf-16", "surrogatepass").decode("utf-16")
            except UnicodeError:
                raise self._document.error(path, "holds half of a surrogate pair.") from None
        if kind not in ("int", "float", "bool", "null"):
            raise self._document.error(path, f"the tag {node.tag} is not supported. Remove it.")
        self._document.spellings[path] = node.value
        try:
            return self._yaml.constructor.construct_object(node)
        except (ValueError, KeyError, IndexError):
            raise self._document.error(
                path, f"{node.value[:60]!r} is not a valid {kind}."
            ) from None
