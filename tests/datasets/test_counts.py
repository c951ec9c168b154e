import numpy as np
import pytest

from omicsig.datasets import simulate_counts


def test_age_and_depth_are_confounded_as_asked():
    data = simulate_counts(2000, 50, effect=0, age_effect=0, age_gap=12, depth_ratio=2)
    means = data.samples.assign(depth=data.X.sum(axis=1)).groupby("group")[["age", "depth"]].mean()
    assert means["age"].diff().iloc[1] == pytest.approx(-12, abs=1.5)
    assert means.loc["cancer", "depth"] / means.loc["control", "depth"] == pytest.approx(2, rel=0.1)


def test_only_the_marked_genes_follow_the_disease_or_age():
    data = simulate_counts(2000, 50, n_informative=10, effect=1)
    logged = np.log1p(data.X).sub(np.log1p(data.X).mean(axis=1), axis=0)
    for mark, cause in (("informative", data.y == "cancer"), ("age_related", data.samples["age"])):
        assert ((logged.corrwith(cause).abs() > 0.15) == data.features[mark]).all()


def test_cohorts_share_genes_and_no_subject():
    first, second = (simulate_counts(10, 200, cohort=cohort) for cohort in (0, 1))
    assert first.features.equals(second.features)
    assert not set(first.groups) & set(second.groups)
    assert first.X.equals(simulate_counts(10, 200).X)
