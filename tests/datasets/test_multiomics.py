import numpy as np
import pytest

from omicsig.datasets import simulate_multiomics


def test_only_the_flagged_markers_differ_and_by_the_stated_effect():
    data = simulate_multiomics(1500, 1500, n_genes=20, n_proteins=8, n_markers=3, effect=0.8)
    by_class = data.X.groupby(data.y)
    effects = (by_class.mean().diff().iloc[1] / by_class.std().mean()).abs()
    assert np.abs(effects - 0.8 * data.features["marker"]).max() < 0.15
    assert data.features["marker"].groupby(lambda name: name.split(":")[0]).sum().tolist() == [0, 3, 0, 3]


def test_samples_lack_whole_views_but_never_all():
    views = simulate_multiomics(n_genes=10, missing_views=0.9).views.values()
    lacking = np.array([view.isna().mean(axis=1) for view in views])
    assert set(lacking.ravel()) == {0, 1}
    assert lacking.sum(axis=0).max() == 3


def test_a_percentage_is_refused():
    with pytest.raises(ValueError, match="For 20%, pass 0.2"):
        simulate_multiomics(missing_views=20)
