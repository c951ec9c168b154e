"""A whole lung-transplant study on simulated data: from raw spectra to whether the score predicts rejection."""

import warnings

import pandas as pd
from sklearn.pipeline import make_pipeline

import omicsig
from omicsig.datasets import simulate_spectra, simulate_transplant_cohort
from omicsig.forest import ForestPanelClassifier
from omicsig.preprocessing import LogTransformer
from omicsig.rankprod import rank_product
from omicsig.spectra import PeakExtractor, quality
from omicsig.survival import marker_follow_up, risk_analysis
from omicsig.validation import LeaveOneSubjectOut

cohort = simulate_transplant_cohort(n_patients=30, n_features=30, n_drifting=4, effect=3)
data = simulate_spectra(cohort, n_replicates=1, n_points=2000)
print(data)

checks = quality(data.X)
print("\nSpectra to look at", checks.loc[checks["poor"], "problem"].value_counts().to_string(header=False), sep="\n")

# A first look uses all samples, so nothing from it is passed on to the model.
peaks = make_pipeline(PeakExtractor(snr=5), LogTransformer(offset=1e-6))
heights = pd.DataFrame(peaks.fit_transform(data.X), data.X.index, peaks.get_feature_names_out())
table = omicsig.Dataset(heights, data.samples, **vars(data.roles))
ranked = rank_product(table).sort_values("p_value")
print("\nRank products", ranked[["higher_in", "fold_change", "q_value"]].head(8), sep="\n")

# Peaks, rank products, panel and forest are all learnt again without each patient in turn.
model = make_pipeline(*peaks, ForestPanelClassifier(n_estimators=100))
warnings.filterwarnings("ignore", ".*pools the scores")  # as leaving out one patient must; the AUC errs low
result = omicsig.evaluate(model, data, cv=LeaveOneSubjectOut())
print("", result, sep="\n")

# Samples from before onset had no label, and were never trained on. Do their scores foretell it?
print("", risk_analysis(result, cap=3 * 365), sep="\n")

# These markers were chosen on the same patients: to confirm them, follow them in others.
print("", marker_follow_up(table, ranked.index[:3], stage="stage", log_base=2), sep="\n")
