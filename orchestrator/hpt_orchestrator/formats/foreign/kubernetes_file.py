"""A file of Kubernetes objects, one of which is a Study or a job that is annotated for tuning."""

from collections.abc import Sequence

from hpt_orchestrator.backends.kubernetes.resources import STUDIES
from hpt_orchestrator.formats import annotated
from hpt_orchestrator.formats.foreign.entry import Entry
from hpt_orchestrator.formats.foreign.translation import Translation
from hpt_orchestrator.formats.study_resource import KIND
from hpt_orchestrator.model.nested_data import Manifest, dig
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import Document


def is_object(root: Entry) -> bool:
    return isinstance(root.value, dict) and {"apiVersion", "kind"} <= root.value.keys()


def is_annotated(root: Entry) -> bool:
    marks = dig(root.value, "metadata", "annotations")
    return isinstance(marks, dict) and annotated.asks_for_tuning(root.value)


def is_resource(root: Entry) -> bool:
    return str(root["apiVersion"].value).lower().startswith(STUDIES.group)


def translate_resource(root: Entry, beside: Sequence[Entry], study: Translation) -> None:
    for key, wanted in (("apiVersion", STUDIES.api_version), ("kind", KIND)):
        if root[key].value != wanted:
            raise root[key].error(f"must be {wanted}, or kubectl will refuse it.")
    spec, metadata, source = root["spec"].needed(), root["metadata"], root.document
    if not isinstance(spec.value, dict) or not isinstance(spec["kubernetes"].value or {}, dict):
        raise spec.error("must be a study, with a mapping under `kubernetes`.")
    places, spellings = (
        {path[1:]: text for path, text in table.items() if path[:1] == spec.path}
        for table in (source.places, source.spellings)
    )
    data = {"backend": "kubernetes", **spec.value, "kubernetes": spec["kubernetes"].value or {}}
    study.native = Document(source.source, data, places, spellings)
    study.put("name", metadata["name"].needed().text(), metadata["name"])
    study.put_namespace(metadata)
    for other in beside:
        _note_left_out(other, study)


def _note_left_out(other: Entry, study: Translation) -> None:
    study.note(other, f"hpt does not create this {other['kind'].value}. Use kubectl.")


def embedded(entry: Entry) -> Document:
    """Read YAML that is held in a string, with the line numbers of the file around it."""
    if not isinstance(entry.needed().value, str):
        raise entry.error("must be a string of YAML. Put | after the colon.")
    line = int(entry.place.rpartition(":")[2])
    return yaml_loader.load_mapping("\n" * line + entry.value, entry.document.source)


def put_template(study: Translation, origin: Entry, job: Manifest, beside: Sequence[Entry]) -> None:
    parts = [(origin, job)]
    for other in beside:
        if other["kind"].value == "ConfigMap":
            parts.append((other, other.value))
        else:
            _note_left_out(other, study)
    study.put_manifests(parts)


def translate(root: Entry, beside: Sequence[Entry], study: Translation) -> None:
    metadata = root["metadata"]
    for key in ("apiVersion", "kind", "spec"):
        if key not in root.value:
            raise root.error(f"the job has no {key}. Add it.")
    key = annotated.annotation_key(root.value)
    study.native, job = annotated.translate(root.value, embedded(metadata["annotations"][key]))
    if not isinstance(study.native.data.setdefault("kubernetes", {}), dict):
        raise study.native.error(("kubernetes",), "must be a mapping, such as {key: value}.")
    put_template(study, root, job, beside)
    if (name := metadata["name"] or metadata["generateName"]) and "name" not in study.native.data:
        study.put("name", name.text().rstrip("-"), name)
    study.put_namespace(metadata)
