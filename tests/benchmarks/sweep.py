"""Timing one call on one simulated study: the studies, and the stopwatch.

Each contender runs in a forked process, so that the study is simulated once, the peak of memory is the contender's
own, and a slow peer can be stopped.
"""

import contextlib
import math
import multiprocessing
import os
import resource
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from harness import rscript

from omicsig import Dataset

SIZES = [(40, 500), (200, 20_000), (2_000, 20_000), (50_000, 3_000), (200, 450_000)]
# For a call that takes a score for each sample, and no table.
BY_SAMPLES = {"sizes": (SIZES[0], SIZES[2], SIZES[3]), "most_features": 20}
N_NEW = 100
MOST_BYTES = 11 * 2**30


class Study:
    """Correlated features, of which the first 20 differ between cases and controls, and 100 more samples to score.

    `table` is "log" (log2 intensities), "gaps" (the same with the lowest tenth missing, as an instrument misses them),
    "raw" (those as intensities) or "counts".
    """

    def __init__(self, n_samples, n_features, table, folder, seed=0):
        rng, n = np.random.default_rng([n_samples, n_features, seed]), n_samples + N_NEW
        case = rng.permutation(n) % 2
        X = rng.standard_normal((n, n_features))
        level, loadings = rng.normal(20, 2, n_features), rng.normal(0, 0.25, (4, n_features))
        for row, factors in zip(X, rng.standard_normal((n, 4)), strict=True):
            row += factors @ loadings + level + rng.normal(0, 0.2)
        X[:, :20] += np.outer(case - 0.5, np.resize([0.8, -0.8], 20))
        risk = (X[:, :10] - level[:10]) @ np.resize([0.25, -0.25], 10)
        for row in X if table != "log" else ():
            if table == "counts":
                row[:] = rng.poisson(np.exp2((row + level) / 2 - 15))
            else:
                row[row + rng.standard_normal(n_features) < 16.8] = np.nan
        if table == "raw":
            np.exp2(X, out=X)
        X.setflags(write=False)
        ends = rng.exponential([500 * np.exp(-risk), np.full(n, 800)])
        samples = pd.DataFrame(
            {
                "y": case,
                "level": risk + rng.normal(0, 0.5, n),
                "duration": np.ceil(ends.min(axis=0)),
                "event": (ends[0] < ends[1]).astype(int),
                "batch": np.take(list("ABCD"), rng.permutation(n) % 4),
                "age": rng.integers(30, 80, n),
                "score": risk,
            },
            index=[f"s{row}" for row in range(n)],
        )
        self.X, self.X_new = X[:n_samples], X[n_samples:]
        self.samples, self.samples_new = samples[:n_samples], samples[n_samples:]
        self.y, self.y_new = case[:n_samples], case[n_samples:]
        self.names, self.folder = pd.Index([f"f{column}" for column in range(n_features)]), folder

    @property
    def frame(self):
        return pd.DataFrame(self.X, self.samples.index, self.names, copy=False)

    @property
    def frame_new(self):
        return pd.DataFrame(self.X_new, self.samples_new.index, self.names, copy=False)

    def data(self, **roles):
        """As a Dataset, by default of cases against controls."""
        return Dataset(self.frame, self.samples, **(roles or {"target": "y"}))

    def auc(self, scores):
        """Of scores for the new samples."""
        scores = np.asarray(scores)
        return float((np.sign(scores[self.y_new == 1, None] - scores[self.y_new == 0]).mean() + 1) / 2)

    @cached_property
    def files(self):
        self.X.tofile(self.folder / "X.f64")
        self.X_new.tofile(self.folder / "X_new.f64")
        pd.concat([self.samples, self.samples_new]).to_csv(self.folder / "samples.csv")
        return self.folder, *self.X.shape


@dataclass
class R:
    """A peer in R. `run` is timed and gives the figure to compare; see peers/sweep.R for what it can use."""

    packages: str
    run: str
    setup: str = ""


@dataclass
class Call:
    """A public call and its peers.

    `ours` and each peer in Python take a `Study`, prepare what is not to be timed, and return a function without
    arguments. That is timed, and gives a figure to compare, such as an AUC. `sizes` are those that the job has.
    A job on scores alone sets `most_features`, so that no table is simulated in vain.
    """

    name: str
    ours: Callable
    peers: dict = field(default_factory=dict)
    table: str = "log"
    sizes: tuple = tuple(SIZES)
    most_features: int = SIZES[-1][1]


@dataclass
class Timing:
    """`outcome` is "done", "stopped" (at `seconds`), "refused", "out of memory", "failed" or "not installed"."""

    outcome: str
    seconds: float = math.inf
    figure: object = ""
    megabytes: float = math.nan


def measure(contender, study, limit):
    """Time a contender, and stop it after `limit` seconds of user time.

    Short calls are repeated for half a second, and those of under 1 s run at least three times. One of under 6 s is
    repeated once if it spent a fifth of them in the system: a virtual machine can take 30 times as long to hand out
    memory that has lain idle for some seconds.
    """
    if isinstance(contender, R):
        return _in_r(contender, study, limit)
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_in_child, args=(contender, study, sender))
    child.start()
    sender.close()
    timing = Timing("failed")
    with contextlib.suppress(EOFError):
        if (timing := receiver.recv()) == "started":
            ended = _ends_within(limit, child.pid, lambda: not child.is_alive())
            timing = Timing("failed") if ended else Timing("stopped", limit)
            child.kill()
            while True:
                timing = receiver.recv()
    child.join()
    return timing


def _ends_within(limit, pid, has_ended):
    """Watch a process's processor time from outside: a timer inside it would coarsen its own clock."""

    def spent():
        return int(Path(f"/proc/{pid}/stat").read_text().split()[13]) / 100

    start = spent()
    while not has_ended():
        if spent() - start > limit:
            return False
        time.sleep(0.05)
    return True


def _limit_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


def _megabytes(kind):
    return int(Path("/proc/self/status").read_text().partition(f"{kind}:")[2].split()[0]) / 1024


def _in_child(contender, study, sender):
    _limit_memory()
    warnings.simplefilter("ignore")
    start, times = time.process_time(), []
    try:
        call = contender(study)
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        before = _megabytes("VmRSS")
        sender.send("started")
        system = os.times().system
        while (
            (sum(times) < 0.5 and len(times) < 30)
            or (len(times) < 3 and min(times) < 1)
            or (len(times) == 1 and times[0] < min(6, 5 * (os.times().system - system)))
        ):
            start = time.process_time()
            figure = call()
            times.append(time.process_time() - start)
            sender.send(Timing("done", min(times), figure, _megabytes("VmHWM") - before))
    except ImportError:
        sender.send(Timing("not installed"))
    except MemoryError:
        sender.send(Timing("out of memory"))
    except ValueError as error:
        sender.send(Timing("refused", time.process_time() - start, str(error)[:300]))


def _in_r(peer, study, limit):
    command = rscript("sweep.R", *study.files, peer.packages, peer.setup or "0", peer.run)
    if command is None:
        return Timing("not installed")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, preexec_fn=_limit_memory, **pipes) as process:
        said = []
        for line in process.stdout:
            if line == "started\n":
                break
            said.append(line)
        ended = _ends_within(limit, process.pid, lambda: process.poll() is not None)
        process.kill()
        said = "".join([*said, process.stdout.read()])
    if "timed" in said:
        seconds, figure, *_ = said.rpartition("timed")[2].split()
        return Timing("done", float(seconds), figure)
    if not ended:
        return Timing("stopped", limit)
    outcome = "not installed" if "no package" in said else "out of memory" if "allocate" in said else "failed"
    return Timing(outcome, figure=said[-300:])
