import collections

from hpt import _spool
from tests.support.waiting import wait_for


def test_script_sees_its_trial_and_typed_parameters(project):
    project.study(
        """
        params, trial = hpt.params(lr=1.0, untouched="x"), hpt.trial()
        note(type(params).__name__, params)
        note(trial.study, trial.number, trial.attempt, trial.checkpoint_dir.is_dir())
        try:
            hpt.report_metric("score", "1")
        except TypeError:
            hpt.report_metric("score", 1)
        """,
        parameters={"lr": 1e-5, "n": 3, "amp": True, "sizes": {"value": [1, 2]}, "word": "3"},
    )
    project.run()
    assert project.notes() == [
        "dict {'lr': 1e-05, 'untouched': 'x', 'n': 3, 'amp': True, 'sizes': [1, 2], 'word': '3'}",
        "s 0 1 True",
    ]


def test_reports_go_over_grpc_though_the_script_has_no_grpc_thread_or_child(project):
    project.study("""
        import psutil, threading
        while not os.path.exists("go"):
            hpt.report_metric("score", 1)
            time.sleep(0.02)
        note("grpc" in sys.modules, threading.active_count(), psutil.Process().children())
    """)
    run = project.start()
    control = wait_for(lambda: next(project.folder.glob(".hpt/**/control"), None))
    wait_for(lambda: _spool.Control(str(control.parent))[_spool.RELAY_ACKNOWLEDGED])
    project.release()
    assert run.wait() == 0
    assert project.notes() == ["False 1 []"]
    project.assert_nothing_left()


def test_reports_with_no_step_count_from_one_for_each_metric(project):
    project.study("""
        for value in (5, 6, 7):
            hpt.report_metric("score", value)
        hpt.report_metrics({"other": 1, "score": 8})
    """)
    project.run()
    assert [(m.name, m.step, m.value) for m in project.metrics()] == [
        ("other", 1, 1),
        *(("score", step, step + 4) for step in (1, 2, 3, 4)),
    ]


def test_every_report_from_threads_and_forks_is_stored_once(project):
    project.study("""
        import multiprocessing, threading
        def work():
            for value in range(300):
                hpt.report_metric("work", value)
        def threads():
            started = [threading.Thread(target=work) for _ in range(2)]
            [thread.start() for thread in started]
            return started
        def child():
            [thread.join() for thread in threads()]
            os._exit(0)
        if __name__ == "__main__":
            hpt.report_metric("score", 1)
            busy = threads()
            ways = ["fork", "fork", "spawn"]
            children = [multiprocessing.get_context(way).Process(target=child) for way in ways]
            [process.start() for process in children]
            [one.join() for one in busy + children]
    """)
    project.run()
    values = collections.Counter(m.value for m in project.metrics() if m.name == "work")
    assert values == dict.fromkeys(range(300), 8)
    assert project.trials()[0].lost_reports == 0


def test_dataloader_workers_and_tensors_report(project):
    project.study("""
        import torch
        from torch.utils.data import DataLoader, Dataset
        class Data(Dataset):
            def __len__(self):
                return 8
            def __getitem__(self, index):
                hpt.report_metric("loaded", index)
                return index
        for persistent in (False, True):
            loader = DataLoader(Data(), num_workers=2, persistent_workers=persistent)
            for epoch in range(3):
                total = sum(batch.sum() for batch in loader)
                hpt.report_metric("score", total * torch.ones((), requires_grad=True))
        try:
            hpt.report_metric("score", torch.ones(4))
        except TypeError as error:
            note(error)
    """)
    project.run()
    names = collections.Counter(m.name for m in project.metrics())
    assert names == {"loaded": 48, "score": 6}
    assert project.trials()[0].value == 28
    assert "shape (4,)" in project.notes()[0]
    assert "fork" not in project.log()


def test_last_report_survives_a_kill(project):
    project.study("""
        hpt.report_metric("score", 7)
        os.kill(os.getpid(), 9)
    """)
    project.run(expect=1)
    assert [m.value for m in project.metrics()] == [7]


def test_script_with_no_grpc_is_still_pruned_live(project):
    (project.folder / "broken").mkdir()
    (project.folder / "broken/grpc.py").write_text("raise ImportError('as if not installed')")
    project.study(
        """
        for step in (1, 2):
            note("step", step)
            time.sleep(0.3)
            hpt.report_metric("score", 0, step)
        """,
        env={"PYTHONPATH": "broken"},
        pruner={"name": "threshold", "lower": 1},
    )
    project.run()
    assert (project.states(), project.notes()) == (["pruned"], ["step 1"])


def test_relay_does_not_hold_the_scripts_pipes(project):
    project.study(
        "hpt.report_metric('score', 1); print('out')", command="python train.py 2>&1 | cat"
    )
    project.run()
    assert project.log() == "out\n"
