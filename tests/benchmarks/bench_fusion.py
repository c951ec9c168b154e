"""Kernel fusion beside its grid in NumPy and scikit-learn, and RMA beside preprocessCore, on simulated data."""

import runpy
import time
import warnings

import numpy as np
import pandas as pd
from harness import SHARED, Job, best_time, python, rscript

PEER = SHARED / "peers" / "fusion.py"
ARRAYS, PROBE_SETS, SET_SIZE = 36, 22_000, 11


def noise():
    from omicsig.datasets import simulate_multiomics

    return simulate_multiomics(effect=0)


def paper_model():
    from omicsig.fusion import KernelFusionClassifierCV, daemen_settings

    return KernelFusionClassifierCV(**daemen_settings(), class_weight=None, n_jobs=1)


def timed(call):
    start = time.process_time()
    result = call()
    return time.process_time() - start, result


def grid():
    data = noise()
    X, y = data.X, data.y
    seconds, model = best_time(lambda: paper_model().fit(X, y))
    return seconds, f"best cell {model.best_score_:.3f}"


def nested():
    from omicsig import StudyWarning, evaluate
    from omicsig.validation import LeaveOneSubjectOut

    warnings.simplefilter("ignore", StudyWarning)  # about the AUC of leave-one-out, which is not used
    data = noise()
    seconds, result = best_time(lambda: evaluate(paper_model(), data, cv=LeaveOneSubjectOut(), n_jobs=1))
    return seconds, f"balanced accuracy {result.metrics.loc['balanced_accuracy', 'estimate']:.3f}"


def peer_grid(tool, every, repeats):
    import sklearn.compose
    import sklearn.feature_selection
    import sklearn.linear_model  # noqa: F401  (not timed)

    data, peer = noise(), runpy.run_path(str(PEER))[f"with_{tool}"]
    views, y = [view.to_numpy().copy() for view in data.views.values()], np.where(data.y == "responder", 1.0, -1.0)
    seconds, (accuracy, scale) = timed(lambda: peer(views, y, every))
    return seconds * scale * repeats, f"best cell {accuracy:.3f}" if scale * repeats == 1 else ""


def large():
    from omicsig.fusion import KernelFusionClassifierCV

    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    values = rng.standard_normal((1200, 60_000))
    values[:, ::2000] += 0.5 * y[:, None]
    X = pd.DataFrame(values, columns=[f"{view}:{j}" for view in "abc" for j in range(20_000)], copy=False)
    KernelFusionClassifierCV().fit(X.iloc[:300, :100], y[:300])
    seconds, model = timed(lambda: KernelFusionClassifierCV(n_jobs=1).fit(X[:1000], y[:1000]))
    return seconds, f"accuracy {model.score(X[1000:], y[1000:]):.3f}"


def single(tool):
    from sklearn.linear_model import RidgeClassifier

    from omicsig.fusion import LSSVMClassifier

    X, y = np.random.default_rng(0).standard_normal((200, 20_000)), np.arange(200) % 2
    model = LSSVMClassifier(kernel="linear") if tool == "omicsig" else RidgeClassifier()
    seconds, _ = best_time(lambda: model.fit(X, y))
    return seconds, f"first decision {model.decision_function(X[:1] / 2)[0]:.9f}"


def arrays(path, job):
    from omicsig.preprocessing import RMA, QuantileNormalizer

    X = np.fromfile(path).reshape(ARRAYS, -1)
    step = RMA(pd.Series(np.arange(X.shape[1]) // SET_SIZE)) if job == "rma" else QuantileNormalizer()
    seconds, result = best_time(lambda: step.fit_transform(X), budget=1)
    return seconds, f"SD {result.std(ddof=1):.9g}"


def jobs(folder):
    def peer(*arguments):
        return python(peer_grid, *arguments) if PEER.exists() else None

    peers = {"NumPy": peer("numpy", 1, 1), "scikit-learn (2 cells, scaled)": peer("sklearn", 530, 1)}
    yield Job("Fusion grid of 1,050 cells, leave-one-out, 36 x 14,010", python(grid), peers)
    yield Job("The same, nested", python(nested), {"NumPy (one grid, scaled)": peer("numpy", 1, 36)})
    yield Job("Fusion with default tuning, 1,000 x 3 views of 20,000", python(large), {})
    yield Job("Linear LS-SVM, 200 x 20,000", python(single, "omicsig"), {"RidgeClassifier": python(single, "sklearn")})

    rng, path, shape = np.random.default_rng(0), folder / "probes", (ARRAYS, PROBE_SETS * SET_SIZE)
    signal = rng.normal(6, 2, PROBE_SETS).repeat(SET_SIZE) + rng.normal(0, 0.7, shape[1]) + rng.normal(0, 0.3, shape)
    np.round(rng.normal(100, 12, shape) + 2**signal).tofile(path)
    for job, name in (("rma", "RMA"), ("quantiles", "Quantile normalisation")):
        command = rscript("rma.R", path, ARRAYS, SET_SIZE, job, needs=["preprocessCore"])
        yield Job(f"{name}, {ARRAYS} x {shape[1]:,} probes", python(arrays, path, job), {"preprocessCore": command})
