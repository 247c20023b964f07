"""A folder that is sent with a study, as a gzipped tar archive, and frozen for its trials."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from hpt_orchestrator.model.records import Code, Upload

LIMIT = 10 << 20
"""The most bytes of an archive. A cluster keeps it in etcd, which is not made for much more."""
WORK, SDK = "work", "sdk"
"""The archive's two folders: the user's, and the one that holds the package `hpt`."""
AFTER_AN_EDIT = "After editing the code, use `hpt run` or `hpt submit` instead, to send it anew."


@dataclass(frozen=True)
class Archive:
    data: bytes = field(repr=False)
    commit: str = ""
    code_digest: str = ""
    """Of the files that may bear on a result. By default, that of the whole archive."""
    warnings: tuple[str, ...] = ()

    @cached_property
    def upload(self) -> Upload:
        digest = hashlib.sha256(self.data).hexdigest()[:16]
        return Upload(len(self.data), Code(self.commit, self.code_digest or digest, digest))
