import numpy as np
import pandas as pd
import pytest
from scipy import stats

from omicsig.swarm import particle_swarm

BOX = dict.fromkeys("abcd", (-5.0, 5.0))


def bowl(**setting):
    return sum((value - centre) ** 2 for value, centre in zip(setting.values(), (1, -2, 3, 0), strict=True))


def test_the_swarm_beats_as_many_random_tries():
    searched = [particle_swarm(bowl, BOX, n_jobs=1, random_state=seed).best_loss for seed in range(5)]
    drawn = [particle_swarm(bowl, BOX, n_particles=1000, n_rounds=1, n_jobs=1, random_state=seed) for seed in range(5)]
    assert np.mean(searched) < np.mean([found.best_loss for found in drawn]) / 3


def test_particles_start_on_a_latin_hypercube_and_keep_to_bounds_and_speed():
    history = particle_swarm(bowl, BOX, n_particles=10, n_jobs=1).history
    start = history.query("round == 1")[list(BOX)]
    assert (np.arange(-5, 5) == np.sort(np.floor(start), axis=0).T).all()
    assert history[list(BOX)].abs().max(axis=None) <= 5
    assert history.groupby("particle")[list(BOX)].diff().abs().max(axis=None) == pytest.approx(10 / 3)
    rounds = history.groupby("round")
    assert rounds["best_loss"].first().tolist() == rounds["loss"].min().cummin().tolist()


def test_no_setting_is_evaluated_twice():
    seen = []

    def loss(k, kind):
        seen.append((k, kind))
        return abs(k - 3) + (kind is None)

    found = particle_swarm(loss, {"k": [1, 2, 3, 3, 4], "kind": [None, "x"]}, n_jobs=1)
    assert len(seen) == len(set(seen)) == found.n_evaluations == 8
    assert (found.best_params, found.best_loss, len(found.history)) == ({"k": 3, "kind": "x"}, 0, 1000)


def test_the_seed_decides_and_the_threads_do_not():
    one, two, other = (
        particle_swarm(bowl, BOX, n_particles=8, n_rounds=3, n_jobs=n_jobs, random_state=seed).history
        for n_jobs, seed in ((1, 0), (2, 0), (1, 1))
    )
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(other)


def test_distributions_set_the_scale():
    space = {"C": stats.loguniform(1e-6, 1e6), "k": stats.randint(1, 9)}
    best = particle_swarm(lambda C, k: abs(np.log10(C) + 4) + len(range(k)), space, n_jobs=1).best_params
    assert best == {"C": pytest.approx(1e-4, rel=0.2), "k": 1}


@pytest.mark.parametrize(
    ("loss", "space", "options", "cause"),
    [
        (lambda x: np.nan, {"x": [1]}, {}, "NaN for {'x': 1}"),
        (lambda x: np.inf, {"x": [1, 2]}, {}, "infinite for all 2"),
        (abs, {"x": []}, {}, "give a list"),
        (abs, {"x": "abc"}, {}, "give a list"),
        (abs, {}, {}, "space is empty"),
        (abs, {"x": [1]}, {"n_rounds": 0}, "1 or more"),
    ],
)
def test_bad_searches_are_refused(loss, space, options, cause):
    with pytest.raises(ValueError, match=cause):
        particle_swarm(loss, space, n_jobs=1, **options)
