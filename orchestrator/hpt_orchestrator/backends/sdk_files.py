"""The SDK's source, for a job whose image may lack it."""

from pathlib import Path

import hpt


def sdk_files() -> dict[str, Path]:
    """Return each file by its name below a folder on PYTHONPATH, in order."""
    package = Path(hpt.__file__).parent
    files = sorted(package.rglob("*.py"))
    return {file.relative_to(package.parent).as_posix(): file for file in files}
