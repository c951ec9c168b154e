import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestCentroid

from omicsig import Dataset, StudyWarning, evaluate
from omicsig.datasets import simulate_study
from omicsig.validation._permutations import Shuffler
from omicsig.validation._study import Study


def shuffles(subject, y, batch=None):
    samples = pd.DataFrame({"subject": subject, "y": y, "batch": batch})
    study = Study.of(Dataset(samples[[]].assign(x=0), samples, target="y", subject="subject", batch=batch and "batch"))
    shuffler, rng = Shuffler(study), np.random.default_rng(0)
    return {tuple(study.y[shuffler.draw(rng)]) for _ in range(200)}, round(np.exp(shuffler.log_arrangements))


def test_subjects_swap_their_one_label_whatever_their_size():
    assert shuffles(list("aaabc"), [1, 1, 1, 0, 0]) == ({(1, 1, 1, 0, 0), (0, 0, 0, 1, 0), (0, 0, 0, 0, 1)}, 3)


def test_labels_stay_within_batches():
    assert shuffles(list("abcd"), [1, 0, 1, 1], [1, 1, 2, 2]) == ({(1, 0, 1, 1), (0, 1, 1, 1)}, 2)


def test_a_paired_design_swaps_within_subjects():
    assert shuffles(list("aabb"), [0, 1, 0, 1]) == ({(0, 1, 0, 1), (1, 0, 0, 1), (0, 1, 1, 0), (1, 0, 1, 0)}, 4)


def test_a_missing_sample_leaves_a_design_paired():
    assert shuffles(list("aabbc"), [0, 1, 0, 1, 1])[1] == 4


def test_histories_stay_within_batches():
    assert shuffles(list("aabbcc"), [0, 1, 1, 0, 0, 0], [0, 1, 1, 0, 0, 0]) == ({(0, 1, 1, 0, 0, 0)}, 1)


def test_histories_move_whole():
    assert shuffles(list("aabbc"), [0, 1, 0, 0, 1]) == ({(0, 1, 0, 0, 1), (0, 0, 0, 1, 1)}, 2)


def test_the_p_value_counts_the_null_runs_and_stops_early_on_noise():
    noise = simulate_study(20, 10, effect=0)
    full = evaluate(NearestCentroid(), noise, cv=2, permutations=80, early_stop=False)
    as_good = full.null >= full.metrics.loc["auc", "estimate"] - 1e-12
    assert full.p_value == (1 + as_good.sum()) / 81
    early = evaluate(NearestCentroid(), noise, cv=2, permutations=10**6, n_jobs=2)
    runs = np.flatnonzero(as_good)[19] + 1
    assert (early.null.tolist(), early.p_value) == (full.null[:runs].tolist(), 20 / runs)
    assert evaluate(NearestCentroid(), simulate_study(30, 10, effect=3), cv=3, permutations=19).p_value == 0.05


def test_a_class_that_is_a_batch_cannot_be_significant():
    data = simulate_study(20, 10, effect=3)
    with pytest.warns(StudyWarning, match="only 1 way"):
        result = evaluate(NearestCentroid(), data.with_samples(data.y.to_frame("site"), batch="site"), permutations=5)
    assert result.p_value == 1
