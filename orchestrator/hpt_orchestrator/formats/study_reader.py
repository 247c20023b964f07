"""From a file, flags or a request to a Study that has passed every check."""

import os
from dataclasses import fields, replace
from pathlib import Path

from hpt_orchestrator.formats import default_name
from hpt_orchestrator.formats.foreign import registry
from hpt_orchestrator.formats.native.reader import read_native
from hpt_orchestrator.formats.overrides import Overrides
from hpt_orchestrator.model.errors import InputError, NoObjectiveError
from hpt_orchestrator.model.study import Source, Study
from hpt_orchestrator.model.wording import listing
from hpt_orchestrator.spec import yaml_loader
from hpt_orchestrator.spec.document import Document


def read_file(file: Path, overrides: Overrides | None = None, to_run: bool = True) -> Study:
    """Read a study of any known format. Unless it is `to_run`, it may have `needs`."""
    notes: list[str] = []
    documents = yaml_loader.load_all(yaml_loader.read_text(file, notes), str(file))
    overrides = overrides or Overrides()
    translation = registry.translate(documents, overrides)
    document = translation.native if translation else yaml_loader.only_mapping(documents, str(file))
    (translation.overrides if translation else overrides).apply(document, bool(translation))
    file = Path(os.path.abspath(file))
    name = file.parent.name if file.stem == "study" else file.stem
    study = read_native(document, str(file.parent), name, may_read_files=True, to_run=to_run)
    return replace(
        study,
        source=Source(str(file), overrides.recorded(), "name" in document.data),
        notes=(*notes, *study.notes, *(translation.all_notes() if translation else ())),
    )


def read_flags(overrides: Overrides) -> Study:
    """Read a study that has no file."""
    document = Document("The command line", {})
    overrides.apply(document)
    try:
        name = default_name.default_name(document.data)
        study = read_native(document, overrides.typed_in, name, may_read_files=True)
    except NoObjectiveError as error:
        if "objective" in document.data:
            raise
        raise InputError(f"{error} --maximize NAME or --minimize NAME gives one.") from None
    return replace(study, source=Source("", overrides.recorded(), True))


def read_again(stored: Study, source: Source | None) -> Study:
    """Return a study as its file has it now, so that what was mended there takes effect."""
    if source is None or not os.path.isfile(source.file):
        return stored
    if unknown := source.overrides.keys() - {one.name for one in fields(Overrides)}:
        raise InputError(
            f"{source.file} was read with flags that this hpt lacks: {listing(sorted(unknown))}. "
            "Upgrade it."
        )
    study = read_file(Path(source.file), Overrides(**source.overrides))
    return study if study.name == stored.name else stored


def read_submitted(text: str, folder: str) -> Study:
    return read_native(yaml_loader.load_mapping(text, "spec"), os.path.abspath(folder))
