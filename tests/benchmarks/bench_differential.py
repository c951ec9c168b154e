"""The per-feature tests beside limma and SciPy."""

import time

import numpy as np
import pandas as pd
from harness import Job, best_time, python, rscript

STUDIES = {
    "leukaemia": "leukaemia 79 x 12,625",
    "gaps": "simulated 200 x 5,000, 20% missing, 8 batches and age",
    "large": "simulated 1,000 x 20,000",
}


def jobs(folder):
    for name, title in STUDIES.items():
        data = study(name)
        data.X.to_numpy().tofile(folder / "X.bin")
        data.samples.to_csv(folder / "samples.csv", index=False)
        peers = {"limma": rscript("limma.R", folder / "X.bin", len(data), folder / "samples.csv", needs=["limma"])}
        yield Job(f"Moderated t, {title}", python(ours, "moderated_t", name), peers)
    title = STUDIES["leukaemia"]
    yield Job(f"Rank sum, {title}", python(ours, "rank_sum", "leukaemia"), {"SciPy": python(mann_whitney)})
    peers = {"SciPy's rankdata on each pair, no test": python(ranks_by_hand)}
    yield Job(f"Rank product, {title}", python(ours, "rank_product", "leukaemia"), peers)
    yield Job(f"Rank product, {STUDIES['large']}", python(large_rank_product), {})


def study(name):
    from omicsig import Dataset
    from omicsig.datasets import load_leukemia

    if name == "leukaemia":
        data = load_leukemia()
        data = data.subset(data.labelled)
        return Dataset(data.X, (data.y == data.classes[1]).astype(int).to_frame("y"), target="y")
    rng, (n, p) = np.random.default_rng(0), (200, 5000) if name == "gaps" else (1000, 20000)
    X, samples = rng.normal(size=(n, p)) * rng.lognormal(0, 0.4, p), pd.DataFrame({"y": np.arange(n) % 2})
    X[1::2, :100] += 0.3
    if name == "large":
        return Dataset(pd.DataFrame(X), samples, target="y")
    X[rng.random(X.shape) < 0.2] = np.nan
    samples = samples.assign(plate=np.repeat(list("ABCDEFGH"), 25), age=rng.integers(30, 80, n))
    return Dataset(pd.DataFrame(X), samples, target="y", batch="plate", covariates=["age"])


def ours(function, name):
    from omicsig import differential, rankprod

    data, test = study(name), getattr(rankprod if function == "rank_product" else differential, function)
    seconds, table = best_time(lambda: test(data), budget=1)
    if function == "rank_product":
        return seconds, f"best rank product {table['rank_up'].min():.2f}"
    return seconds, f"sum of log p {np.log(table['p_value']).sum():.4f}"


def large_rank_product():
    from omicsig.rankprod import rank_product

    data, start = study("large"), time.process_time()
    called = rank_product(data)["q_value"] <= 0.05
    return time.process_time() - start, f"{called[:100].sum()} of 100 found, {called[100:].sum()} false"


def classes():
    data = study("leukaemia")
    return data.X[data.y == 1].to_numpy(), data.X[data.y == 0].to_numpy()


def mann_whitney():
    from scipy.stats import mannwhitneyu

    cases, controls = classes()
    seconds, result = best_time(lambda: mannwhitneyu(cases, controls), budget=1)
    return seconds, f"sum of log p {np.log(result.pvalue).sum():.4f}"


def ranks_by_hand():
    from scipy.stats import rankdata

    (cases, controls), start = classes(), time.process_time()
    logs = np.mean([np.log(rankdata(controls - case, axis=1)).mean(axis=0) for case in cases], axis=0)
    return time.process_time() - start, f"best rank product {np.exp(logs.min()):.2f}"
