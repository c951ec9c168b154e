"""Compare two models on the leukaemia study, check the winner against age and sex, and write the report."""

from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import omicsig
from omicsig.differential import DifferentialSelector
from omicsig.zerosum import ZeroSumClassifierCV

data = omicsig.datasets.load_leukemia().with_samples(covariates=["age", "sex"])
models = {
    "zero-sum": ZeroSumClassifierCV(),
    "t-test and ridge": make_pipeline(DifferentialSelector(k=20), RidgeClassifier(alpha=10)),
}
comparison = omicsig.compare(models, data, cv=5)  # leave cv out for five repeats, and steadier figures
print(comparison)

checks = omicsig.audit(comparison)
print(checks)

omicsig.write_report(comparison, "report.html", title="BCR/ABL in adult ALL", prevalence=0.25, include=[checks])
