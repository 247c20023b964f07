"""What arrives from a Pod counts only if it matches its checksum. tests/clusters has a real Pod."""

import hashlib
import os
import subprocess

import pytest

from hpt_orchestrator.backends.kubernetes.pod_archive import unpack
from hpt_orchestrator.model.errors import HptError
from hpt_orchestrator.model.trial_files import Entry

MARK = "0123456789abcdef"


@pytest.fixture
def sent(tmp_path):
    (tmp_path / "model").write_bytes(b"w" * 5000)
    os.link(tmp_path / "model", tmp_path / "same")
    archive = subprocess.check_output(["tar", "-cf", "-", "./model", "./same"], cwd=tmp_path)
    return archive + (MARK + hashlib.sha256(archive).hexdigest()).encode()


def read(data, size=999):
    return list(unpack([(1, data[at : at + size]) for at in range(0, len(data), size)], MARK, "/f"))


@pytest.mark.parametrize("size", [1, 999, 1 << 20])
def test_archive_is_read_however_it_is_cut_into_frames(sent, size):
    whole = [Entry("model", "file", 5000), b"w" * 5000, Entry("same", "copy", target="model")]
    assert read(sent, size) == whole


def test_changed_or_cut_archive_is_refused(sent):
    with pytest.raises(HptError, match="does not match its checksum"):
        read(sent.replace(b"www", b"wxw", 1))
    for end in (0, 3000, 5632, -1):
        with pytest.raises(HptError, match="did not send all"):
            read(sent[:end])
