import os
import threading
import time
import warnings

import joblib
import pytest

import omicsig
from omicsig._core.parallel import count_workers, in_parallel
from omicsig._core.warnings import muted, warn
from omicsig.datasets import simulate_study
from omicsig.fusion import KernelFusionClassifierCV
from omicsig.validation import _workers
from omicsig.validation._workers import Workers


def test_tasks_run_side_by_side_in_the_callers_context_and_start_no_threads():
    both = threading.Barrier(2, timeout=60)

    def task(item):
        both.wait()
        warn(item)
        return item, count_workers(None)

    with muted() as messages:
        assert list(in_parallel(task, "ab", 2)) == [("a", 1), ("b", 1)]
    assert sorted(messages) == ["a", "b"]


def test_a_tasks_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda number: 1 / number, [1, 0, 2], 2))


def test_folds_of_a_huge_table_run_one_at_a_time_by_default():
    threads = Workers([], None, table_cells=2**30).map(lambda _: threading.get_ident(), range(6), 6, "fold")
    assert set(threads) == {threading.get_ident()}


@pytest.fixture
def eager_for_processes(monkeypatch):
    monkeypatch.setattr(_workers, "_TRIAL", 0)
    monkeypatch.setattr(_workers, "_WORTH_PROCESSES", -1e9)


@pytest.mark.usefixtures("eager_for_processes")
@pytest.mark.parametrize("parts", [[], [KernelFusionClassifierCV()]], ids=["another's model", "ours"])
def test_work_that_moves_to_processes_is_done_once_and_in_order(parts):
    def task(item):
        time.sleep(0.01)
        return item, os.getpid()

    items, processes = zip(*Workers(parts, 2).map(task, range(60), 60, "run"), strict=True)
    assert items == tuple(range(60))
    assert processes[0] == os.getpid() != processes[-1]


@pytest.mark.usefixtures("eager_for_processes")
def test_moving_to_processes_changes_no_result():
    data, options = simulate_study(30, 60), {"cv": 3, "permutations": 40, "early_stop": False}
    alone, moved = (omicsig.evaluate(KernelFusionClassifierCV(), data, n_jobs=n, **options) for n in (1, 2))
    assert moved.null.tolist() == alone.null.tolist()
    assert moved.scores.equals(alone.scores)


@pytest.mark.usefixtures("eager_for_processes")
def test_the_callers_warning_filters_hold_in_processes():
    def task(_, caller=os.getpid()):  # noqa: B008
        time.sleep(0.01)
        if os.getpid() != caller:
            warnings.warn("from a worker", UserWarning, stacklevel=1)

    with warnings.catch_warnings(action="error", category=UserWarning), pytest.raises(UserWarning, match="a worker"):
        list(Workers([], 2).map(task, range(60), 60, "run"))


def test_a_worker_process_keeps_its_task_for_one_call():
    for _ in range(2):
        calls = []

        def task(_, calls=calls):
            calls.append(None)
            return os.getpid(), len(calls)

        with joblib.parallel_config("loky"):
            done = list(Workers([KernelFusionClassifierCV()], 2).map(task, range(40), 40, "run"))
        assert os.getpid() not in dict(done)
        assert len(set(done)) == 40
        assert min(count for _, count in done) == 1
