"""The ConfigMaps that belong to a study and not to one job: its upload's, and named ones.

We may not list or get ConfigMaps. So one more, the index, names each before it is made, and an
object is read by a patch that changes nothing.
"""

import functools
from collections.abc import Collection

from hpt_orchestrator.backends.kubernetes import labels, upload
from hpt_orchestrator.backends.kubernetes.api import Api, ApiError, RightsError
from hpt_orchestrator.backends.kubernetes.job_objects import Objects
from hpt_orchestrator.backends.kubernetes.resources import CONFIG_MAPS
from hpt_orchestrator.model.nested_data import Manifest, dig

_CONTENTS = ("data", "binaryData")


class NameTakenError(Exception):
    """A ConfigMap that has to keep its name exists, is not this study's, and holds other data."""


class StudyObjects:
    def __init__(self, api: Api, namespace: str, slug: str) -> None:
        self._api, self._namespace, self._slug = api, namespace, slug
        self._index = f"{slug}-index"

    def provide(self, objects: Objects) -> None:
        """Create those that a job needs and the cluster lacks."""
        if not objects.shared:
            return
        digests = {
            one["metadata"]["name"]: one["metadata"]["labels"].get(labels.UPLOAD, "")
            for one in objects.shared
        }
        index = self._note(digests)
        for named in objects.shared:
            if not digests[named["metadata"]["name"]]:
                self._provide_named(named)
        if objects.upload is not None:
            # First, since a quota may have no room for both.
            self._remove_superseded(index, objects.upload.kept)
            read = functools.cache(objects.upload.read)
            parts = [one for one in objects.shared if digests[one["metadata"]["name"]]]
            for number, part in enumerate(parts):
                if not self._exists(part):
                    self._create(upload.with_data(part, number, read()))

    def remove(self) -> None:
        try:
            index = self._patch(self._index, {})
        except RightsError:
            return  # Without that right, none was made.
        if index is None:
            return
        for name, digest in (index.get("data") or {}).items():
            if digest or self._is_ours(self._patch(name, {})):
                self._delete(name)
        self._delete(self._index)

    def _note(self, digests: dict[str, str]) -> dict[str, str]:
        """Add these to the index, and return all that it holds."""
        index = self._patch(self._index, {"data": digests})
        if index is None:
            metadata = {"name": self._index, "labels": {labels.STUDY: self._slug}}
            self._create({"metadata": metadata, "data": digests})
        return dig(index, "data") or digests

    def _remove_superseded(self, index: dict[str, str], kept: Collection[str]) -> None:
        if old := [name for name, digest in index.items() if digest and digest not in kept]:
            for name in old:
                self._delete(name)
            self._patch(self._index, {"data": dict.fromkeys(old)})

    def _provide_named(self, wanted: Manifest) -> None:
        name = wanted["metadata"]["name"]
        found = self._patch(name, {})
        if found is None and self._create(wanted):
            return
        found = found or self._patch(name, {}) or {}
        if all((found.get(key) or {}) == (wanted.get(key) or {}) for key in _CONTENTS):
            if dig(found, "metadata", "labels", labels.STUDY) not in (None, self._slug):
                # Two studies now read it, so neither may change or delete it.
                self._patch(name, {"metadata": {"labels": {labels.STUDY: None}}})
        elif self._is_ours(found):
            self._delete(name)
            self._create(wanted)
        else:
            raise NameTakenError(
                f"The namespace has another ConfigMap called {name}, and hpt will not overwrite "
                "it. Mount the template's in the job, so that each trial gets its own copy; or "
                "rename the template's, or delete the other."
            )

    def _is_ours(self, found: Manifest | None) -> bool:
        return bool(dig(found, "metadata", "labels", labels.STUDY) == self._slug)

    def _exists(self, empty: Manifest) -> bool:
        """A dry run tells, without a megabyte going either way."""
        try:
            return not self._create(empty, dryRun="All")
        except ApiError as error:
            # A full quota refuses it before its name is looked at.
            if error.passing or self._patch(empty["metadata"]["name"], {}) is None:
                raise
            return True

    def _create(self, manifest: Manifest, **query: str) -> bool:
        """Return False if one of its name exists."""
        return self._api.create(CONFIG_MAPS.path(self._namespace), manifest, **query) is not None

    def _patch(self, name: str, patch: Manifest) -> Manifest | None:
        return self._api.if_found("PATCH", CONFIG_MAPS.path(self._namespace, name), patch)

    def _delete(self, name: str) -> None:
        self._api.delete(CONFIG_MAPS.path(self._namespace, name))
