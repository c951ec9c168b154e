"""Preparing a protein table, on simulated intensities."""

import numpy as np
import pandas as pd
from harness import Job, best_time, python, rscript

N_BATCHES = 4


def read(path, n_samples):
    return pd.DataFrame(np.fromfile(path).reshape(n_samples, -1)).add_prefix("p")


def mean_change(corrected, values):
    return f"mean change {np.abs(corrected - values.to_numpy()).mean():.5f}"


def our_combat(path, n_samples):
    from omicsig.preprocessing import ComBat

    values = read(path, n_samples)
    table = values.assign(plate=np.arange(n_samples) % N_BATCHES)
    seconds, corrected = best_time(lambda: ComBat("plate").fit_transform(table))
    return seconds, mean_change(corrected, values)


def combaters_combat(path, n_samples):
    import combaters

    values = read(path, n_samples)
    matrix, batch = np.ascontiguousarray(values), np.arange(n_samples) % N_BATCHES
    seconds, result = best_time(lambda: combaters.combat(matrix, batch))
    return seconds, mean_change(result["adjusted"], values)


def our_pipeline(path, n_samples):
    from omicsig.preprocessing import intensity_pipeline

    raw = read(path, n_samples)
    seconds, prepared = best_time(lambda: intensity_pipeline().fit_transform(raw))
    return seconds, f"mean {prepared.mean():.5f}"


def pandas_pipeline(path, n_samples):
    def prepare():
        logs = np.log2(raw.where(raw > 0))
        logs = logs.loc[:, logs.notna().mean() >= 0.2]
        logs = logs.sub((logs - logs.median()).median(axis=1), axis=0)
        return np.where(logs.isna(), logs.min(), logs)

    raw = read(path, n_samples)
    seconds, prepared = best_time(prepare)
    return seconds, f"mean {prepared.mean():.5f}"


def jobs(folder):
    rng = np.random.default_rng(0)
    for n, p in [(60, 800), (1000, 8000)]:
        batch = np.arange(n) % N_BATCHES
        noise = rng.normal(0, 1, (n, p)) * rng.uniform(0.7, 1.4, (N_BATCHES, p))[batch]
        logs = rng.normal(22, 2, p) + rng.normal(0, 0.5, (N_BATCHES, p))[batch] + noise
        logs.tofile(log_path := folder / f"logs{n}")
        np.where(logs > 20, 2**logs, 0).tofile(raw_path := folder / f"raw{n}")
        yield Job(
            f"ComBat, {n:,} x {p:,}, {N_BATCHES} batches",
            python(our_combat, log_path, n),
            {
                "sva": rscript("combat.R", log_path, n, N_BATCHES, needs=["sva"]),
                "combaters": python(combaters_combat, log_path, n, needs=["combaters"]),
            },
        )
        yield Job(
            f"Log, filter, normalise and impute, {n:,} x {p:,}",
            python(our_pipeline, raw_path, n),
            {
                "pandas": python(pandas_pipeline, raw_path, n),
                "matrixStats": rscript("intensities.R", raw_path, n, needs=["matrixStats"]),
            },
        )
