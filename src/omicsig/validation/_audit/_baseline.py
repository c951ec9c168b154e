"""Plain models of a few sample columns, which the omics score has to beat."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge

from omicsig._core.arrays import Floats
from omicsig.validation._association import cumulative_hazard, unit_columns
from omicsig.validation._covariates import as_numbers, tidy_covariate


def covariate_matrix(samples: pd.DataFrame, names: Sequence[Hashable]) -> Floats:
    """Sample columns as numbers. A gap becomes a column of its own, as being unrecorded may follow the outcome."""
    blocks = [np.empty((len(samples), 0))]
    for name in names:
        column = tidy_covariate(samples, name)
        blocks.append(as_numbers(column).to_numpy())
        if (unknown := column.isna() | column.isin([np.inf, -np.inf])).any():
            blocks.append(unknown.to_numpy(float)[:, None])
    matrix = np.hstack(blocks)
    is_indicator = np.isin(matrix, (0, 1)).all(axis=0)
    return np.where(is_indicator, matrix, unit_columns(matrix) * len(matrix) ** 0.5)


def baseline_scores(headline: str, train: Floats, truth: Floats, test: Floats) -> Floats:
    """Fit a logistic, linear or proportional-hazards model with a light ridge, and score `test`."""
    if headline == "r":
        return Ridge().fit(train, truth[:, -1]).predict(test)[:, None]
    if headline == "concordance":  # with the baseline hazard held fixed, Cox's model is a Poisson regression
        exposure = cumulative_hazard(*truth.T)
        used = exposure > 0
        model = PoissonRegressor(alpha=1 / exposure.sum(), solver="newton-cholesky")
        return test @ model.fit(train[used], truth[used, 1] / exposure[used], exposure[used]).coef_[:, None]
    model = LogisticRegression(max_iter=1000).fit(train, truth[:, 0])
    return model.decision_function(test)[:, None] if len(model.classes_) == 2 else model.predict_proba(test)
