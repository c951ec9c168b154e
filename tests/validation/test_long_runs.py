"""Runs that outlast a process: on a cluster, from a checkpoint, and stopped by hand."""

import os
import signal
import subprocess
import sys
import time

import joblib
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.linear_model import RidgeClassifier

from omicsig import Dataset, evaluate
from omicsig.datasets import simulate_study

DATA = simulate_study(20, 8, samples_per_subject=2)
SETTINGS = {"cv": 3, "permutations": 12}


def assert_same(one, other):
    for name in ("metrics", "scores", "panel"):
        assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert_array_equal(one.null, other.null)


class Counted(RidgeClassifier):
    fits, dies_at = 0, None

    def fit(self, X, y):
        Counted.fits += 1
        if Counted.fits == Counted.dies_at:
            raise KeyboardInterrupt
        return super().fit(X, y)


def counted_run(folder, model=None, data=DATA, dies_at=None, **settings):
    Counted.fits, Counted.dies_at = 0, dies_at
    result = evaluate(model or Counted(), data, n_jobs=1, checkpoint=folder, **SETTINGS | settings)
    return result, Counted.fits


def test_a_stopped_run_goes_on_from_its_checkpoint(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        counted_run(tmp_path, dies_at=1 + 3 + 5 * 3 + 2)  # the final fit, the folds, five permutations and a bit
    result, fits = counted_run(tmp_path)
    assert fits == 1 + 7 * 3
    assert_same(result, counted_run(None)[0])
    next(tmp_path.glob("*/permutation-11.json")).write_text("")
    assert counted_run(tmp_path, permutations=13)[1] == 1 + 2 * 3


def test_a_checkpoint_serves_no_other_data_or_settings(tmp_path):
    _, all_fits = counted_run(tmp_path)
    nudged = DATA.X.copy()
    nudged.iloc[0, 0] += 1e-9
    others = [
        {"model": Counted(alpha=2)},
        {"random_state": 1},
        {"data": Dataset(nudged, DATA.samples, **vars(DATA.roles))},
        {"data": DATA.with_samples(positive="control")},
        {"data": DATA.with_samples(subject=None)},
    ]
    assert [counted_run(tmp_path, **other)[1] for other in others] == [all_fits] * len(others)


@pytest.mark.filterwarnings("default")  # of sockets and threads that Dask leaves to the garbage collector
def test_a_cluster_gives_the_same_result_though_a_worker_is_lost(tmp_path):
    distributed = pytest.importorskip("distributed")
    driver = os.getpid()

    class KillsOneWorker(RidgeClassifier):
        def fit(self, X, y):
            if os.getpid() != driver:
                with (tmp_path / "fits").open("a") as log:
                    log.write(".")
                    if log.tell() == 12:
                        os._exit(1)
            return super().fit(X, y)

    class CountsItsJourneys(str):
        def __reduce__(self):
            journeys.append(1)
            return str, (str(self),)

    journeys = []
    data = DATA.with_samples(DATA.samples.assign(remark=[CountsItsJourneys("x"), *["y"] * 39]))
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster), joblib.parallel_config("dask"):
        result = evaluate(KillsOneWorker(), data, **SETTINGS)
    assert (tmp_path / "fits").stat().st_size > 2 + 11 * 3  # more than the cluster's share: some were done twice
    assert len(journeys) == 1
    assert_same(result, evaluate(RidgeClassifier(), DATA, n_jobs=1, **SETTINGS))


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_run_that_would_take_days(tmp_path):
    program = f"""
import signal, omicsig
signal.signal(signal.SIGINT, signal.default_int_handler)
data = omicsig.datasets.simulate_study(20, 8)
model = omicsig.zerosum.ZeroSumClassifier()
omicsig.evaluate(model, data, cv=2, permutations=10**8, early_stop=False, n_jobs=2, checkpoint={str(tmp_path)!r})
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True) as run:
        try:
            while run.poll() is None and not any(tmp_path.glob("*/permutation-3.json")):
                time.sleep(0.1)
            run.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in run.communicate(timeout=120)[1]
        finally:
            run.kill()
