"""Keeping the folds and permutations that are done, so that a run that was killed can go on."""

import itertools
import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from omicsig._core.files import PathLike, replacing
from omicsig._core.text import plain
from omicsig.validation._folds import Fold
from omicsig.validation._predictions import Predictions
from omicsig.validation._runner import Job, Runner

Compute = Callable[[Iterable[Job], int, str], Iterable[Any]]


class Checkpoint:
    """Results as JSON files, in a subfolder named by a hash of everything that they depend on."""

    def __init__(self, folder: PathLike, runner: Runner, folds: list[Fold], final: Any, compute: Compute) -> None:
        study = runner.study
        # A step's code can change while its name does not, so the final model's scores count too.
        scores = runner.score_with(final, np.flatnonzero(study.labelled)).score
        tables = [
            study.frame.to_numpy(),
            study.frame.index.tolist(),
            study.frame.columns.tolist(),
            study.samples.to_csv(),
        ]
        roles = [study.y, study.classes, study.trainable, study.subject, study.batches, study.times]
        splits = [repr(runner.cv) if hasattr(runner.cv, "split") else None, [(fold.train, fold.test) for fold in folds]]
        versions = [version(name) for name in ("omicsig", "scikit-learn", "numpy")]
        try:
            key = joblib.hash([tables, roles, splits, versions, runner.fitter.model, runner.seed, scores], "sha1")
        except pickle.PicklingError as error:
            msg = "A checkpoint must recognise the model, and cannot if it holds a lambda or a local function or class."
            raise ValueError(msg) from error
        self._folder, self._compute = Path(folder, key), compute
        self._folder.mkdir(parents=True, exist_ok=True)

    def results(self, jobs: Iterable[Job], total: int, unit: str) -> Iterator[Any]:
        """The results in order: those that were kept, and then new ones."""
        jobs = iter(jobs)
        for done, job in enumerate(jobs):
            if (kept := self._read(unit, done, job)) is not None:
                yield kept
                continue
            for number, result in enumerate(self._compute(itertools.chain([job], jobs), total - done, unit), done):
                with replacing(self._folder / f"{unit}-{number}.json") as draft:
                    draft.write_text(json.dumps(_encoded(result)), encoding="utf-8")
                yield result

    def _read(self, unit: str, number: int, job: Job) -> Any:
        try:
            kept = json.loads((self._folder / f"{unit}-{number}.json").read_bytes())
        except (FileNotFoundError, ValueError):  # what is missing or damaged is computed again
            return None
        if isinstance(job, int):
            return kept
        panel = pd.Series(kept["weights"], kept["features"], float, "weight")
        fold = replace(job[1], panel=panel, notes=tuple(kept["notes"]), seconds=kept["seconds"])
        return fold, Predictions(**{name: np.array(values) for name, values in kept["predictions"].items()})


def _encoded(result: Any) -> Any:
    if not isinstance(result, tuple):
        return float(result)
    fold, predictions = result
    return {
        "features": [plain(name) for name in fold.panel.index],
        "weights": fold.panel.tolist(),
        "notes": fold.notes,
        "seconds": fold.seconds,
        "predictions": {name: values.tolist() for name, values in vars(predictions).items()},
    }
