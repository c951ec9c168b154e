"""A quick version of tests/benchmarks/study_honesty.py."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from omicsig import evaluate
from omicsig.datasets import simulate_study
from omicsig.zerosum import ZeroSumClassifier, ZeroSumClassifierCV

pytestmark = pytest.mark.filterwarnings("ignore:The panel is empty")


@pytest.mark.parametrize("model", [ZeroSumClassifierCV(alphas=10, cv=3), make_pipeline(SelectKBest(), GaussianNB())])
def test_repeated_samples_of_noise_give_chance(model):
    studies = (simulate_study(30, 200, effect=0, samples_per_subject=3, random_state=seed) for seed in range(30))
    results = [evaluate(model, data, cv=3, permutations=4, n_jobs=1) for data in studies]
    estimate, low, high = np.array([result.metrics.loc["auc"] for result in results]).T
    assert estimate.mean() == pytest.approx(0.5, abs=0.06)  # under three standard errors
    assert sum(result.p_value <= 0.2 for result in results) <= 11  # 6 are expected
    assert ((low <= 0.5) & (high >= 0.5)).sum() >= 26


def test_the_interval_covers_the_true_auc():
    covered = []
    for seed in range(40):
        data = simulate_study(40, 30, effect=0.7, samples_per_subject=2, random_state=seed)
        result = evaluate(ZeroSumClassifier(), data, cv=5, n_jobs=1)
        weights = result.panel["weight"]
        # Features are independent and normal, so a linear score's AUC has a closed form.
        true = norm.cdf(weights @ data.features["effect"][weights.index] / np.sqrt(2 * weights @ weights))
        _, low, high = result.metrics.loc["auc"]
        covered.append(low <= true <= high)
        assert high - low < 0.6
    assert sum(covered) >= 35
