"""A simulated table of log intensities."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from omicsig._core.text import require_choice
from omicsig.dataset import Dataset


def simulate_study(
    n_subjects: int = 60,
    n_features: int = 500,
    *,
    kind: Literal["binary", "multiclass", "regression", "survival"] = "binary",
    n_markers: int = 6,
    effect: float = 1.0,
    samples_per_subject: int = 1,
    subject_correlation: float = 0.8,
    loading_sd: float = 0.0,
    random_state: int = 0,
) -> Dataset:
    """Simulate log intensities in which a few known markers follow the outcome.

    Each feature has a level between 6 and 14, and Gaussian noise with a standard deviation of 1. Levels and
    markers are the same for every seed, so two seeds give two cohorts of one population, with different ids.

    Parameters
    ----------
    n_subjects, n_features : int
    kind : {"binary", "multiclass", "regression", "survival"}, default="binary"
        The target `outcome` is "case" or "control"; "A", "B" or "C"; or a standard normal number. Survival has
        `duration` and `event` instead, with a log hazard that is standard normal.
    n_markers : int, default=6
        The first features are the markers. They go up and down in turn; `features["effect"]` says by how much.
    effect : float, default=1.0
        A marker's shift between classes, or per unit of the outcome. 0 gives pure noise.
    samples_per_subject : int, default=1
    subject_correlation : float, default=0.8
        The share of the noise variance that a subject's samples have in common.
    loading_sd : float, default=0
        The spread of a constant added to each sample, as uneven loading does.
    random_state : int, default=0

    Examples
    --------
    >>> simulate_study(n_subjects=10, n_features=50, samples_per_subject=3)
    Dataset: 30 samples x 50 features
      target    outcome: case 15 (positive), control 15
      subjects  10 (subject), with 3 samples each
      missing   none
      note      Simulated data.
    """
    require_choice("kind", kind, ("binary", "multiclass", "regression", "survival"))
    if not 0 <= subject_correlation <= 1 or min(n_subjects, n_features, samples_per_subject) < 1:
        msg = "subject_correlation is a share from 0 to 1, and there must be at least one subject, feature and sample."
        raise ValueError(msg)
    rng, marker = np.random.default_rng(random_state), np.arange(n_features)
    effects = np.where(marker < n_markers, effect * (-1.0) ** marker, 0.0)
    roles: dict[str, Any] = {"target": "outcome"}
    state: np.ndarray
    if kind == "binary":
        state = rng.permutation(n_subjects) % 2
        columns, roles["positive"] = {"outcome": np.array(["control", "case"])[state]}, "case"
    elif kind == "multiclass":
        state = rng.permutation(n_subjects) % 3
        columns = {"outcome": np.array(["A", "B", "C"])[state]}
    else:
        state = rng.normal(size=n_subjects)
        columns = {"outcome": state}
    if kind == "survival":
        onset, last_seen = rng.exponential(np.exp(-state)), rng.exponential(3.0, n_subjects)
        columns = {"duration": np.minimum(onset, last_seen), "event": (onset <= last_seen).astype(int)}
        roles = {"duration": "duration", "event": "event"}

    own = np.sqrt(subject_correlation) * rng.normal(size=(n_subjects, n_features))
    own += effects * (state[:, None] == marker % 3 if kind == "multiclass" else state[:, None])
    subject = np.repeat(np.arange(n_subjects), samples_per_subject)
    X = own[subject] + np.sqrt(1 - subject_correlation) * rng.normal(size=(len(subject), n_features))
    X += 6 + 8 * (marker * 0.618034 % 1) + rng.normal(0, loading_sd, (len(subject), 1))

    names = np.array([f"S{random_state}-{number:04d}" for number in range(1, n_subjects + 1)])[subject]
    ids = pd.Index([f"{name}.{row % samples_per_subject + 1}" for row, name in enumerate(names)], name="sample")
    features = pd.DataFrame({"effect": effects}, index=[f"F{number:04d}" for number in marker + 1])
    samples = pd.DataFrame({"subject": names} | {name: values[subject] for name, values in columns.items()}, ids)
    frame = pd.DataFrame(X, ids, features.index)
    return Dataset(frame, samples, features=features, subject="subject", notes=["Simulated data."], **roles)
