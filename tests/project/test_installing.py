"""Each way of installing gives an `hpt` that runs a study from outside the checkout."""

import shutil
import subprocess
import sys

import pytest

from tests.support import needs


def check(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


def copy_of_checkout(folder):
    """Return a repository with the checkout's files as they are now, committed or not."""
    listed = check("git", "ls-files", "-co", "--exclude-standard", cwd=needs.ROOT).stdout
    for name in listed.splitlines():
        if (needs.ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(needs.ROOT / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        check("git", *arguments, cwd=folder)
    return folder


@pytest.mark.installs
@pytest.mark.timeout(600)
def test_folder_wheel_and_git_url_each_run_a_study(tmp_path):
    source = copy_of_checkout(tmp_path / "source")
    check(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", source)
    check(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, hpt = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/hpt"
    # The environment is never activated, and has the only `python` on PATH.
    bare = {"PATH": str(tmp_path / "nothing")}

    for index, way in enumerate(
        [source, next(tmp_path.glob("dist/*.whl")), f"git+file://{source}"]
    ):
        check(pip, "uninstall", "-y", "hpt")
        check(pip, "install", "--no-compile", way)
        folder = tmp_path / f"user-{index}"
        check(hpt, "init", folder)
        done = check(hpt, "run", "study.yaml", "--trials", "1", cwd=folder, env=bare)
        assert "Best: trial 0" in done.stdout

    check(pip, "install", source / "sdk")
    check(pip, "uninstall", "-y", "hpt-sdk")
    broken = subprocess.run([hpt, "list"], capture_output=True, text=True)
    assert broken.returncode == 1
    assert "pip install --force-reinstall --no-deps" in broken.stderr
