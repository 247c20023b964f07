"""A trial cannot tell that it was forked."""

import gzip
import json
import re
import sys
import zipfile

import pytest

from tests.backends.preloading import HEAVY, REPORT, install, study
from tests.support import needs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Preload needs Linux.")

# It does without the SDK, so that any Python runs it.
LOOK_AROUND = """\
"A docstring."
import json, multiprocessing, os, signal, subprocess, sys, threading
hidden = "heavy" not in sys.modules
import heavy
def child(queue):
    queue.put(sys.argv[1:])
if __name__ == "__main__":
    own = ("HPT_TRIAL", "HPT_TRIAL_TOKEN", "HPT_JOB", "MASTER_PORT", "PET_MASTER_PORT")
    printed = subprocess.check_output(["env", "-0"]).decode().split("\\0")
    seen = dict(
        hidden=hidden,
        main={k: type(v).__name__ if k != "__file__" else v for k, v in globals().items()},
        argv=sys.argv, typed=getattr(sys, "orig_argv", None), path=sys.path, cwd=os.getcwd(),
        shown=open("/proc/self/cmdline").read().rstrip("\\0"),
        marked=f"HPT_JOB={os.environ['HPT_JOB']}\\0" in open("/proc/self/environ").read(),
        env={k: k in own or v for k, v in os.environ.items()},
        exported=sorted(line.partition("=")[0] for line in printed),
        flags=[repr(sys.flags), sys.warnoptions, sys._xoptions, sys.executable],
        streams=[
            [s.fileno(), s.isatty(), s.encoding, s.errors, s.line_buffering, s.write_through]
            for s in (sys.stdin, sys.stdout, sys.stderr)
        ],
        input=sys.stdin.read(), files=sorted(os.listdir("/proc/self/fd")),
        signals=[str(signal.getsignal(n)) for n in range(1, 32)], alarm=signal.alarm(0),
        leads=os.getpgid(0) == os.getpid(), threads=repr(threading.enumerate()[1:]),
        ours=[name for name in sys.modules if name.startswith("hpt")],
    )
    context = multiprocessing.get_context("spawn")
    queue = context.SimpleQueue()
    context.Process(target=child, args=(queue,)).start()
    print(json.dumps([heavy.start(), dict(seen, spawned=queue.get())]))
    unclosed = open("unclosed", "a")
    unclosed.write("flushed\\n")
"""


def both_ways(project):
    """Return the trials of the study without preload, and with it, each with its log."""
    found = []
    for name, flag in (("a", "--no-preload"), ("b", "--preload")):
        assert "without preload" not in project.run("--name", name, flag).output
        found.append([(trial, project.log(trial.number, name)) for trial in project.trials(name)])
    return found


@pytest.mark.parametrize(
    ("python", "command"),
    [
        (None, ["-O", "-W", "ignore::UserWarning", "code/look.py", "{{x}}", "-m"]),
        (None, ["-u", "-m", "code_.look", "{{x}}"]),
        ("python3.8", ["code/look.py", "{{x}}"]),
        ("python3.14", ["code/look.py", "{{x}}"]),
    ],
)
def test_script_sees_what_it_would_in_a_new_python(project, python, command):
    install(project, source=HEAVY + "print('loading'); os.environ['LEFT'] = 'by heavy'")
    for folder in ("code", "code_"):
        (project.folder / folder).mkdir()
        (project.folder / folder / "look.py").write_text(LOOK_AROUND)
    project.study(
        command=[needs.program(python) if python else "python", *command],
        parameters={"x": ["it's $one", "twö"]},
        env={"CHOICE": "{{x}}"},
        objective=None,
    )
    for (_, ordinary), (_, forked) in zip(*both_ways(project), strict=True):
        (*before, last), (*printed, same) = ordinary.splitlines(), forked.splitlines()
        assert before == printed and "loading" in printed
        assert json.loads(same) == ["forked", json.loads(last)[1]]
    assert (project.folder / "unclosed").read_text() == "flushed\n" * 4


def test_script_ends_with_the_code_traceback_and_reason_that_it_would(project):
    script = """
        import atexit, heavy, signal, threading
        atexit.register(print, "at exit")
        threading.Timer(0.05, print, ["a thread is waited for"]).start()
        exec(sys.argv[1])
    """
    endings = ["1 / 0", "sys.exit(7)", "sys.exit('why')", "raise KeyboardInterrupt", "os.abort()"]
    study(
        project,
        script,
        command=["python", "train.py", "{{x}}"],
        parameters={"x": endings},
        max_failed_trials=9,
        parallel=5,
    )
    ordinary, forked = (
        [(t.attempts[0].exit_code, t.reason.message, sorted(log.splitlines())) for t, log in trials]
        for trials in both_ways(project)
    )
    assert [ending[0] for ending in forked] == [1, 7, 1, -2, -6]
    assert forked[:4] == ordinary[:4]
    assert forked[4][:2] == ordinary[4][:2]


def test_each_trial_has_its_own_folder_card_and_variables_from_one_parent(project):
    study(
        project,
        "import heavy\n"
        "print(heavy.PID, os.getcwd(), *map(os.getenv, ['CUDA_VISIBLE_DEVICES', 'X']))"
        "\nopen(f'../{sys.argv[1]}.ready', 'w'); hold('../0.ready'); hold('../1.ready')",
        command="X=is{{x}} python {{study.dir}}/train.py {{x}}",
        workdir="runs/{{x}}",
        local={"preload": True, "devices": [4, 5]},
    )
    project.run()
    parents, *seen = zip(*(project.log(number).split() for number in (0, 1)), strict=True)
    assert len(set(parents)) == 1
    folders = tuple(str(project.folder / "runs" / name) for name in "01")
    assert seen == [folders, ("4", "5"), ("is0", "is1")]


def test_torch_trials_have_fresh_randomness_their_own_threads_and_working_workers(project):
    script = """
        assert not {"numpy", "torch"} & set(sys.modules)
        import ctypes, random, numpy, torch
        draws = random.random(), numpy.random.rand(), torch.rand(1).item()
        hidden = "torch._dynamo" not in sys.modules
        torch.manual_seed(0)
        weight = torch.nn.Parameter(torch.rand(300, 300))
        optimizer = torch.optim.SGD([weight], 0.1)
        for batch in torch.utils.data.DataLoader(range(4), num_workers=1):
            (weight @ weight).mean().backward()
            optimizer.step()
        forked = bool(sys._getframe().f_back)
        note(forked, hidden, torch.get_num_threads(), weight.sum().item(), *draws)
        libc = ctypes.CDLL(None)
        libc.fopen.restype = ctypes.c_void_p
        libc.fputs(b"from C ", ctypes.c_void_p(libc.fopen(b"unclosed", b"a")))
    """
    study(project, script, trials=3, env={"OMP_NUM_THREADS": 2})
    assert "Warning" not in project.run().output
    forked, hidden, threads, seeded, *draws = map(
        set, zip(*map(str.split, project.notes()), strict=True)
    )
    assert (forked, hidden, threads, len(seeded)) == ({"True"}, {"True"}, {"2"}, 1)
    assert [len(values) for values in draws] == [3, 3, 3]
    assert (project.folder / "unclosed").read_text() == "from C " * 3


def test_open_files_are_finished_though_a_package_holds_on_to_the_script(project):
    script = """
        import gzip, heavy, zipfile
        class Model:
            def forward(self): ...
        heavy.Registry.items += [Model, open("held", "w")]
        heavy.Registry.items[-1].write(heavy.start())
        archive = zipfile.ZipFile("unclosed.zip", "w")
        archive.writestr("name", "text")
        packed = gzip.open("unclosed.gz", "wt")
        packed.write("text")
    """
    study(project, script, trials=1)
    install(project, source=HEAVY + "class Registry: items = []")
    project.run()
    assert (project.folder / "held").read_text() == "forked"
    assert gzip.decompress((project.folder / "unclosed.gz").read_bytes()) == b"text"
    with zipfile.ZipFile(project.folder / "unclosed.zip") as archive:
        assert archive.read("name") == b"text"
    assert project.log() == ""


def test_packages_own_generators_are_fresh_unless_it_seeded_them(project):
    source = """
        import random, numpy.random
        fresh = [random.Random(), numpy.random.default_rng(), numpy.random.RandomState()]
        fixed = [random.Random(1), numpy.random.default_rng(1), numpy.random.RandomState(1)]
        numpy.random.rand()
    """
    study(project, "import heavy; note(*(one.random() for one in heavy.fresh + heavy.fixed))")
    install(project, source=source)
    assert "Warning" not in project.run().output
    columns = zip(*map(str.split, project.notes()), strict=True)
    assert [len(set(values)) for values in columns] == [2, 2, 2, 1, 1, 1]


@pytest.mark.parametrize(
    ("before", "source", "start"),
    [
        ("random.seed(0)", "from random import randint; randint(0, 5)", "forked"),
        ("", "random.seed(7); random.shuffle([1, 2, 3])", "forked"),
        ("random.seed(0)", "sys.path.insert(0, 'vendor'); logging.basicConfig(level=10)", "forked"),
        ("random.seed(0); logging.basicConfig(level=20)", "logging.basicConfig()", "ordinary"),
        ("random.seed(0); sys.stderr = sys.stdout", "STREAM = sys.stderr", "ordinary"),
        (
            "import numpy.random; numpy.random.seed(0)",
            "import numpy; random.seed(numpy.random.rand())",
            "ordinary",
        ),
        (
            "random.seed(0); os.environ['APP_' + 'LR'] = '1'",
            "STREAM = [value for name, value in os.environ.items() if name.startswith('APP_')]",
            "ordinary",
        ),
    ],
)
def test_import_meets_what_the_script_has_prepared_and_leaves_what_it_would(
    project, before, source, start
):
    script = f"""
        import logging, random
        {before}
        import heavy
        root = logging.root
        note(heavy.start(), random.random(), root.level, root.handlers, sys.path, heavy.STREAM)
    """
    study(project, script, trials=1)
    install(project, source=f"{HEAVY}import logging, random, sys\nSTREAM = None\n{source}")
    project.run("--name", "a", "--no-preload")
    project.run()
    ordinary, preloaded = (note.split(" ", 1) for note in project.notes())
    assert preloaded == [start, ordinary[1]]


def test_script_that_starts_again_late_does_not_resume_from_its_own_first_run(project):
    script = """
        import heavy
        saved = hpt.trial().checkpoint_dir / "saved"
        was_saved = saved.exists()
        saved.touch()
        if sys.argv[1] == "1":
            os.environ["MO" + "DE"] = "set"
        note(was_saved, __import__("heavy.late").late.MODE)
    """
    study(project, script)
    install(project, "heavy.late")
    project.run()
    assert project.notes() == ["False None", "False set"]
    assert "starting again" in project.log(1)


def test_package_installed_from_a_folder_is_the_users_own(project):
    study(project, "import lab; note(lab.start(), lab.heavy.start())", trials=1)
    record = install(project, "lab", "import heavy" + HEAVY).parents[1] / "lab-1.dist-info"
    record.mkdir()
    (record / "RECORD").write_text("lab/__init__.py,,\n")
    origin = {"url": project.folder.as_uri(), "dir_info": {}}
    (record / "direct_url.json").write_text(json.dumps(origin))
    project.run()
    assert project.notes() == ["ordinary forked"]


def test_trial_changes_nothing_for_the_next(project):
    study(project, "import heavy; note(heavy.start(), heavy.MODE); heavy.MODE = 'changed'")
    project.run()
    assert project.notes() == ["forked None"] * 2


@pytest.mark.parametrize(
    ("setting", "notes", "warned"),
    [
        ("os.environ['MODE'] = 'fast'", ["forked fast"] * 2, False),
        ("os.environ.setdefault('MODE', 'fast')", ["forked fast"] * 2, False),
        ("import settings", ["forked fast"] * 2, False),
        ("os.environ['OTHER'] = sys.argv[1]", ["forked None"] * 2, False),
        ("os.environ['MODE'] = sys.argv[1]", ["ordinary 0", "ordinary 1"], True),
        (
            "if sys.argv[1] == '1': os.environ.update(MODE='b')",
            ["ordinary None", "ordinary b"],
            True,
        ),
    ],
)
def test_variable_set_before_an_import_has_its_effect(project, setting, notes, warned):
    (project.folder / "settings.py").write_text("from os import environ\nenviron['MODE'] = 'fast'")
    study(project, f"note('began')\n{setting}\nimport heavy\nnote(heavy.start(), heavy.MODE)")
    output = project.run().output
    assert project.notes() == ["began", notes[0], "began", notes[1]]
    assert output.count("the script sets MODE before it imports heavy") == warned


@pytest.mark.parametrize(
    ("change", "seen", "why"),
    [
        ("os.environ['MO' + 'DE'] = 'set'", "set", "the script sets MODE before"),
        ("sys.path.insert(0, 'other')", "vendored", "would find .*other/heavy.py"),
    ],
)
def test_change_that_shows_only_as_the_script_runs_starts_it_again(project, change, seen, why):
    (project.folder / "other").mkdir()
    (project.folder / "other/heavy.py").write_text(HEAVY + "MODE = 'vendored'")
    study(project, f"{change}\nimport heavy\nnote(heavy.start(), heavy.MODE)")
    assert len(re.findall(why, project.run().output)) == 1
    assert project.notes() == [f"ordinary {seen}"] * 2
    assert [len(trial.attempts) for trial in project.trials()] == [1, 1]
    assert "starting again without preload" in project.log(0)
    assert project.log(1) == ""


@pytest.mark.parametrize("preload", [True, ["heavy"]])
def test_variable_set_between_two_imports_reaches_only_the_second(project, preload):
    script = (
        "import base\nos.environ['MO' + 'DE'] = 'set'\nimport heavy\nnote(base.MODE, heavy.MODE)"
    )
    study(project, script, trials=1, preload=preload)
    install(project, "base")
    install(project, source="import base" + HEAVY)
    project.run()
    assert project.notes() == ["None set"]


def test_variable_that_a_package_reads_gets_a_parent_for_each_value(project):
    script = "import heavy; note(heavy.start(), heavy.MODE, heavy.PID)"
    study(project, script, parameters={"x": [1, 2], "mode": ["a", "b"]}, env={"MODE": "{{mode}}"})
    project.run()
    assert len(set(project.notes())) == 2
    for trial, note in zip(project.trials(), project.notes(), strict=True):
        assert note.startswith(f"forked {trial.params['mode']} ")


def test_edit_to_an_own_module_or_a_package_takes_effect_in_the_next_trial(project):
    script = "import mine; note(mine.heavy.start(), mine.WORD, mine.heavy.MODE); hold(sys.argv[1])"
    study(project, script, trials=3)
    mine = project.folder / "mine.py"
    mine.write_text("import heavy\nWORD = 'old'")
    run = project.start()
    project.wait_for_notes(1)
    mine.write_text("import heavy\nWORD = 'newer'")
    project.release("0")
    project.wait_for_notes(2)
    install(project, source=HEAVY + "MODE = 'upgraded'")
    project.release("1")
    project.release("2")
    assert run.wait() == 0
    assert project.notes() == ["forked old None", "forked newer None", "forked newer upgraded"]


def test_editable_package_is_the_users_own(project):
    study(project, "import mine; note(mine.start(), mine.heavy.start())", trials=1)
    install(project, "mine", "import heavy" + HEAVY, folder="src")
    project.env["PYTHONPATH"] += f":{project.folder}/site-packages"
    project.run()
    assert project.notes() == ["ordinary forked"]


def test_package_that_only_some_trials_import_reaches_no_other(project):
    project.study(
        "import heavy\nif sys.argv[1] == '0':\n import patch\nnote(heavy.start(), heavy.MODE)"
        + REPORT,
        command="python train.py {{x}}",
        parameters={"x": [0, 1]},
    )
    install(project)
    install(project, "patch", "import heavy; heavy.MODE = 'patched'")
    project.run("--preload")
    assert project.notes() == ["forked patched", "forked None"]
