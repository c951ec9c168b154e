"""Error rates of the survival tests on simulated cohorts with repeated samples.

python tests/benchmarks/study_survival.py [COHORTS] [TEXT]

Runs the designs whose name holds TEXT, on 500 cohorts each by default.
"""

import sys
import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.stats import chi2
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

from omicsig import StudyWarning, evaluate
from omicsig.datasets import simulate_transplant_cohort
from omicsig.forest import ForestPanelClassifier
from omicsig.stats import q_values
from omicsig.survival import cox, cox_screen, marker_follow_up, risk_analysis, time_dependent_auc
from omicsig.validation import LeaveOneSubjectOut


def noise(seed, n_patients=40, n_features=200, **options):
    return simulate_transplant_cohort(n_patients, n_features, n_markers=0, n_drifting=0, random_state=seed, **options)


def rejections(risk):
    naive, clustered = (
        (np.nan, np.nan) if risk.logrank is None else (risk.logrank.naive_statistic, risk.logrank.statistic)
    )
    p_values = {"ignoring subjects": chi2.sf(naive, 1), "by subject": chi2.sf(clustered, 1), "p_value": risk.p_value}
    return {name: p <= 0.05 for name, p in (p_values | {"adjusted": risk.tests.at["adjusted", "p_value"]}).items()}


def fixed_scores(seed, n_patients):
    data = noise(seed, n_patients, 1)
    return rejections(risk_analysis(data, score=data.X.columns[0], cap=1095))


def out_of_fold(seed, cv):
    """The hardest case: the very samples that are tested were labelled with their patient's outcome."""
    model = make_pipeline(SelectKBest(k=5), LinearDiscriminantAnalysis(priors=[0.5, 0.5]))
    return rejections(risk_analysis(evaluate(model, noise(seed, before_onset="BOS"), cv=cv, n_jobs=1), cap=1095))


def forest(seed):
    model = ForestPanelClassifier(n_estimators=100, n_jobs=1)
    return rejections(risk_analysis(evaluate(model, noise(seed, 30, 50), cv=LeaveOneSubjectOut(), n_jobs=1), cap=1095))


def screen(seed):
    table = cox_screen(noise(seed, n_features=500), [])
    wald = q_values(chi2.sf((table["coef"] / table["se"]) ** 2, 1))
    return {"Wald by subject": wald.min() <= 0.05, "q_value": table["q_value"].min() <= 0.05}


def proportional_hazards(seed):
    rng = np.random.default_rng(seed)
    score, onset = rng.normal(size=40), rng.exponential(size=40)
    patients = pd.DataFrame({"score": score, "duration": np.minimum(onset, 1.5), "event": onset < 1.5})
    table = patients.loc[np.arange(160) // 4].reset_index(names="subject")
    test = cox(table.assign(score=table["score"] + rng.normal(0, 0.5, 160)), "score").proportional_hazards.iloc[-1]
    return {"ignoring subjects": chi2.sf(test["naive_statistic"], 1) <= 0.05, "p_value": test["p_value"] <= 0.05}


def marker(seed):
    data = noise(seed, 30, 1)
    test = marker_follow_up(data, stage="stage", log_base=2).tests.iloc[0]
    return {"ignoring subjects": test["naive_p_value"] <= 0.05, "p_value": test["p_value"] <= 0.05}


def auc_of_cohort(seed, n, lost):
    rng, patient = np.random.default_rng(seed), np.arange(4 * n) // 4
    risk = rng.normal(size=n)
    onset, end = rng.exponential(np.exp(-risk)), rng.exponential(lost, n)
    table = pd.DataFrame({"duration": np.minimum(onset, end), "event": onset < end}).loc[patient]
    table = table.assign(subject=patient, score=risk[patient] + rng.normal(0, 0.5, 4 * n))
    return time_dependent_auc(table, "score", 0.7).iloc[0]


@cache
def true_auc():
    return auc_of_cohort(0, 200_000, lost=1e9)["estimate"]


def auc_interval(seed):
    auc = auc_of_cohort(seed + 1, 60, lost=3)
    return {"misses the true AUC": not auc["low"] <= true_auc() <= auc["high"]}


DESIGNS = {
    "risk: fixed scores, 20 patients": partial(fixed_scores, n_patients=20),
    "risk: fixed scores, 60 patients": partial(fixed_scores, n_patients=60),
    "risk: 5 x 5 folds, 40 patients": partial(out_of_fold, cv=None),
    "risk: one patient left out, 40 patients": partial(out_of_fold, cv=LeaveOneSubjectOut()),
    "risk: forest panel, one patient left out, 30 patients": forest,
    "screen: any call among 500 features, 40 patients": screen,
    "proportional-hazards check, 40 patients": proportional_hazards,
    "marker follow-up, 30 patients": marker,
    "time-dependent AUC interval, 60 patients": auc_interval,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)
    n_cohorts, only = int(sys.argv[1]) if sys.argv[1:] else 500, "".join(sys.argv[2:])
    print("| Design | Share of cohorts at the 5% level |\n|---|---|")
    for name, design in DESIGNS.items():
        if only in name:
            rates = pd.DataFrame(map(design, range(n_cohorts))).mean()
            print(f"| {name} | {', '.join(f'{test} {rate:.1%}' for test, rate in rates.items())} |", flush=True)
