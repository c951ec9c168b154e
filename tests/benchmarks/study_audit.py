"""How often the audit raises an alarm, in simulated studies whose truth is known."""

import sys

import numpy as np
import pandas as pd
from study_compare import Centroids

from omicsig import Dataset, audit, evaluate
from omicsig.datasets import simulate_study


def study(seed, *, effect=0.0, lean=0.5, age_gap=None, n_subjects=60, samples_per_subject=1):
    """Two sites shift every feature. A share `lean` of each class comes from its own; cases are `age_gap` older."""
    data = simulate_study(n_subjects, 100, effect=effect, samples_per_subject=samples_per_subject, random_state=seed)
    rng, subject = np.random.default_rng([seed, 1]), pd.factorize(data.groups)[0]
    is_case = (data.y == "case").to_numpy()
    site = is_case == (rng.random(n_subjects) < lean)[subject]
    age = rng.normal(size=n_subjects)[subject] + (age_gap or 0) * is_case
    X = data.X + np.outer(site, rng.normal(0, 0.7, 100)) + np.outer(age, rng.normal(0, 0.5 * bool(age_gap), 100))
    roles = {"target": "outcome", "positive": "case", "subject": "subject", "batch": "site"}
    return Dataset(X, data.samples.assign(site=site, age=age), covariates=["age"] if age_gap else [], **roles)


SETTINGS = {
    "No markers; 80% of each class from its own site": {"lean": 0.8},
    "The same, 40 subjects x 3 samples, 85%": {"lean": 0.85, "n_subjects": 40, "samples_per_subject": 3},
    "Markers; 80% of each class from its own site": {"lean": 0.8, "effect": 1.2},
    "Markers; sites unrelated to class": {"effect": 1.2},
    "No markers; sites unrelated to class; 40 subjects x 3 samples": {"n_subjects": 40, "samples_per_subject": 3},
    "No markers; cases older, and features follow age": {"age_gap": 1.5},
}

if __name__ == "__main__":
    n_studies = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print("| Study | Mean AUC | `batch_alone` alarm | Any alarm | `within_strata` ok | `added_value` ok |")
    print("|---|---|---|---|---|---|")
    for name, options in SETTINGS.items():
        runs = []
        for seed in range(n_studies):
            checks = audit(evaluate(Centroids(), study(seed, **options), n_jobs=1), n_jobs=1)
            passed = checks.loc[["within_strata", "added_value"], "status"] == "ok"
            runs.append((checks.at["chance", "estimate"], "batch_alone" in checks.alarms, bool(checks.alarms), *passed))
        auc, *shares = np.mean(runs, axis=0)
        print(f"| {name} | {auc:.2f} | {' | '.join(f'{share:.0%}' for share in shares)} |", flush=True)
