"""What each way of calling an estimator costs, relative to a bare array. Prints a Markdown table. Needs Linux.

python tests/benchmarks/interfaces.py SAMPLES FEATURES [ESTIMATOR ...]

Every public estimator runs with the quick settings of its contract case, which make any overhead stand out. A
transformer runs in front of a filter and a linear model. `evaluate` is on a Dataset, with two folds, and counts as the
three fits that it makes. Where the array takes over `SLOW` seconds, the other ways are not timed.
"""

import one_thread  # noqa: F401, I001

import importlib
import sys
import time
import warnings
from functools import cache

import numpy as np
from harness import HERE
from sklearn.pipeline import Pipeline, make_pipeline
from sweep import measure

import omicsig
from omicsig.datasets import simulate_spectra, simulate_study
from omicsig.differential import DifferentialSelector
from omicsig.preprocessing import ProteinSum
from omicsig.spectra import PeakExtractor
from omicsig.testing import Case, all_estimators
from omicsig.validation import SubjectKFold, train
from omicsig.validation._fitting import Fitter
from omicsig.validation._study import Study

WAYS = ["DataFrame", "Pipeline", "evaluate", "Signature.predict"]
SLOW = 15
simulated = cache(simulate_study)


def as_spectra(data):
    n_samples, n_points = data.X.shape
    return simulate_spectra(n_samples=n_samples, n_replicates=1, n_points=n_points, n_peaks=min(n_points // 100, 150))


def case_of(estimator, data):
    """The contract's case, unless that suits only a small table."""
    case = importlib.import_module("testing.test_contract").case_of(estimator)
    if estimator is ProteinSum:
        return Case(ProteinSum({name: place // 4 for place, name in enumerate(data.X.columns)}), case.prepare)
    return Case(case.estimator, as_spectra) if estimator is PeakExtractor else case


def seconds(call):
    """The best of as many runs as fit in a third of a second, and the result."""
    times = []
    while sum(times) < 0.3 and len(times) < 10:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def contender(case, data, *, array_only):
    data, model = case.prepare(data) if case.prepare else data, case.model()
    if isinstance(model, Pipeline) and case.outcome == "binary":
        model.steps.insert(1, ("filter", DifferentialSelector(5)))
    study, everyone = Study.of(data), np.arange(len(data))
    named = study.matrix is None or any(getattr(part, "needs_feature_names", False) for part in Fitter(model).parts)
    plain, frame = study.frame if named else study.matrix, study.frame
    folds = list(SubjectKFold(2).split(None, study.outcome(everyone)))

    def fit_and_predict(model, X, rows=everyone, test=None):
        training, new = (X, X) if test is None else (X.take(rows, axis=0), X.take(test, axis=0))
        fitted = Fitter(model).fit(training, study.outcome(rows), lambda name: study.metadata(name, rows), seed=0)
        fitted.predict(new)
        return fitted

    def times():
        """For each way, its seconds and those of the same work on an array."""
        on_array, fitted = seconds(lambda: fit_and_predict(model, plain))
        scoring, signature = seconds(lambda: fitted.predict(plain))[0], omicsig.Signature(train(model, data))
        halves = seconds(lambda: [fit_and_predict(model, plain, *fold) for fold in folds])[0]
        return [
            (seconds(lambda: fit_and_predict(model, frame))[0], on_array),
            (seconds(lambda: fit_and_predict(make_pipeline("passthrough", model), frame))[0], on_array),
            (seconds(lambda: omicsig.evaluate(model, data, cv=folds))[0], on_array - scoring + halves),
            (seconds(lambda: signature.predict(frame))[0], scoring),
        ]

    return (lambda: bool(fit_and_predict(model, plain))) if array_only else times


def timing(estimator, shape):
    outcome = case_of(estimator, small := simulated(40, 500)).outcome
    contender(case_of(estimator, small), simulated(40, 500, kind=outcome), array_only=False)()  # compiles
    case = case_of(estimator, data := simulated(*shape, kind=outcome))
    trial = measure(lambda data: contender(case, data, array_only=True), data, SLOW)
    return (
        measure(lambda data: contender(case, data, array_only=False), data, 300) if trial.outcome == "done" else trial
    )


def main():
    warnings.simplefilter("ignore")
    n_samples, n_features, *only = sys.argv[1:]
    sys.path.append(str(HERE.parent))
    print("| Estimator | Array, ms |", " | ".join(WAYS), "|\n|---|--:|" + "--:|" * len(WAYS))
    ratios = []
    for estimator in (each for each in all_estimators() if not only or each.__name__ in only):
        if (timed := timing(estimator, (int(n_samples), int(n_features)))).outcome != "done":
            print(f"| {estimator.__name__} | {timed.outcome} {timed.figure:.80} |", flush=True)
            continue
        ratios.append([this / array for this, array in timed.figure])
        cells = (f"{this / array:.2f} ({1000 * (this - array):+.1f} ms)" for this, array in timed.figure)
        print(f"| {estimator.__name__} | {1000 * timed.figure[0][1]:.1f} |", " | ".join(cells), "|", flush=True)
    print(f"| Median of {len(ratios)} | |", " | ".join(f"{ratio:.2f}" for ratio in np.median(ratios, axis=0)), "|")


if __name__ == "__main__":
    main()
