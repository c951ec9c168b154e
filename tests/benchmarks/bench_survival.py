"""The Cox screen beside R, and each survival function beside the lifelines call that does its job."""

from functools import partial

import numpy as np
import pandas as pd
from harness import SHARED, Job, best_time, python, rscript

COVARIATES = ["x0", "x1", "x2"]


def jobs(folder):
    if (SHARED / "data/all").is_dir():
        samples = pd.read_csv(SHARED / "data/all/samples.csv", index_col=0).dropna(subset="rfs_days")
        outcome = pd.DataFrame({"duration": samples["rfs_days"], "event": samples["rfs_event"].astype(int)})
        outcome.join(pd.read_csv(SHARED / "data/all/X.csv.gz", index_col=0)).to_csv(folder / "all.csv", index=False)
        peers = {"R coxph.fit": rscript("survival_screen.R", folder / "all.csv", needs=["survival"])}
        yield Job("Cox screen, leukaemia 88 x 12,625", python(screen, folder / "all.csv"), peers)
    for task in ("Kaplan-Meier", "log-rank", "Cox", "concordance", "clustered Cox"):
        # lifelines' clustered errors take time in the square of the rows.
        for n in (100, 5_000 if task == "clustered Cox" else 100_000):
            peers = {"lifelines": python(theirs, task, n, needs=["lifelines"])}
            yield Job(f"{task}, {n:,} simulated rows", python(ours, task, n), peers)


def screen(path):
    from omicsig import Dataset
    from omicsig.survival import cox_screen

    table = pd.read_csv(path)
    data = Dataset(table.iloc[:, 2:], table.iloc[:, :2], duration="duration", event="event")
    seconds, result = best_time(lambda: cox_screen(data))
    return seconds, f"sum of LRT {result['lrt'].sum():.3f}"


def simulate(n):
    """Follow-up in whole days, as studies record it."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=COVARIATES)
    onset, lost = rng.exponential(1000 * np.exp(-0.5 * table["x0"])), rng.uniform(0, 3000, n)
    outcome = {"duration": np.ceil(np.minimum(onset, lost)), "event": 1 * (onset < lost)}
    return table.assign(**outcome, arm=1 * (table["x0"] > 0), patient=np.arange(n) // 4)


def ours(task, n):
    from omicsig.stats import concordance
    from omicsig.survival import cox, kaplan_meier, logrank

    table = simulate(n)
    calls = {
        "Kaplan-Meier": lambda: kaplan_meier(table).table["survival"].iloc[n // 100],
        "log-rank": lambda: logrank(table, "arm").statistic,
        "Cox": lambda: cox(table, COVARIATES)["coef"].iloc[0],
        "clustered Cox": lambda: cox(table, COVARIATES, subject="patient")["se"].iloc[0],
        "concordance": lambda: concordance(table["duration"], table["event"], table["x0"]),
    }
    seconds, value = best_time(calls[task], budget=0.5)
    return seconds, f"{value:.6g}"


def theirs(task, n):
    from lifelines import CoxPHFitter, KaplanMeierFitter
    from lifelines.statistics import multivariate_logrank_test
    from lifelines.utils import concordance_index

    table = simulate(n)
    duration, event = table["duration"], table["event"]
    fit = partial(CoxPHFitter().fit, duration_col="duration", event_col="event")
    calls = {
        "Kaplan-Meier": lambda: KaplanMeierFitter().fit(duration, event).survival_function_.iloc[n // 100 + 1, 0],
        "log-rank": lambda: multivariate_logrank_test(duration, table["arm"], event).test_statistic,
        "Cox": lambda: fit(table.drop(columns=["arm", "patient"])).params_.iloc[0],
        "clustered Cox": lambda: fit(table.drop(columns="arm"), cluster_col="patient").standard_errors_.iloc[0],
        "concordance": lambda: concordance_index(duration, -table["x0"], event),
    }
    seconds, value = best_time(calls[task], budget=0.5)
    return seconds, f"{value:.6g}"
