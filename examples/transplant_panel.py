"""A panel for chronic rejection from repeated visits of few patients, on a simulated lung-transplant cohort."""

import pandas as pd

import omicsig
from omicsig.datasets import simulate_transplant_cohort
from omicsig.forest import Contrast, ForestPanelClassifier, TimeContrast
from omicsig.rankprod import rank_product

data = simulate_transplant_cohort(n_patients=30, n_features=100, effect=2, before_onset="before onset")
kind = data.features["kind"]
print(data)

# Rejection comes late, so without the one-year window features that only drift with time are called too.
calls = {f"window={window}": rank_product(data, window=window)["q_value"] <= 0.05 for window in (365, None)}
print("\nFeatures called by rank products", pd.DataFrame(calls).groupby(kind).sum(), sep="\n")

# The study's two contrasts: ill against not ill, and the first year against later ones before any onset.
not_ill = ["stable", "before onset"]
model = ForestPanelClassifier([Contrast("BOS", not_ill), TimeContrast(not_ill)])
result = omicsig.evaluate(model, data, cv=5)
print("", result, sep="\n")
print("\nThe panel, and how often the folds chose each feature", result.panel.join(kind), sep="\n")

# No forest was trained on a sample from before onset, and no patient is scored by a model that saw them.
early = data.y == "before onset"
days_left = pd.cut(data.samples.loc[early, "duration"], [0, 180, 365, 730, 2000])
print("\nMean score by days to onset", result.scores["score"].groupby(days_left, observed=True).mean(), sep="\n")
