"""The AUC and panel size of a zero-sum model on real studies, by its settings. Prints a Markdown table."""

import warnings

import numpy as np
import pandas as pd
from harness import SHARED

import omicsig
from omicsig.zerosum import ZeroSumClassifierCV


def shared_study(name, file, log=False, **roles):
    X, samples = (pd.read_csv(SHARED / "data" / name / part, index_col=0) for part in (file, "samples.csv"))
    return omicsig.Dataset(np.log2(X) if log else X, samples, **roles)


STUDIES = {
    "Leukaemia, BCR/ABL": omicsig.datasets.load_leukemia(),
    "Leukaemia, ALL against AML (Golub)": shared_study("golub", "X.csv.gz", target="class", positive="AML"),
    "Childhood tumours, 4 classes (SRBCT)": shared_study("srbct", "expression.csv.gz", target="class"),
    "Breast cancer miRNA, 3 classes (TCGA)": shared_study("breast_tcga", "mirna.csv.gz", target="subtype"),
    "Crohn's disease microbiome": shared_study("crohn", "x.csv", log=True, target="diagnosis", positive="CD"),
}

if __name__ == "__main__":
    warnings.simplefilter("ignore", omicsig.StudyWarning)
    print('| Study | Defaults | `rule="1se"` | `standardize=True` |\n|---|--:|--:|--:|')
    for name, data in STUDIES.items():
        results = [
            omicsig.evaluate(ZeroSumClassifierCV(**options), data)
            for options in ({}, {"rule": "1se"}, {"standardize": True})
        ]
        cells = [f"{result.metrics.loc['auc', 'estimate']:.3f} ({len(result.panel)})" for result in results]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
