"""A simulated cohort of lung-transplant patients, sampled for years."""

import numpy as np
import pandas as pd

from omicsig._core.estimator import generator
from omicsig.dataset import Dataset

_YEAR = 365
_LEAD = 1.5 * _YEAR  # how long before onset the markers start to move


def simulate_transplant_cohort(
    n_patients: int = 60,
    n_features: int = 300,
    *,
    n_markers: int = 6,
    n_drifting: int = 20,
    effect: float = 1.5,
    before_onset: str | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> Dataset:
    """Simulate log2 intensities from the visits of lung-transplant patients, some with chronic rejection (BOS).

    Patients are sampled about twice a year for three to six years, and about half develop BOS. Every feature
    has a level of its own in each patient. As BOS comes late, features that only drift with time differ between
    the classes too.

    Parameters
    ----------
    n_patients, n_features : int, default=60, 300
    n_markers : int, default=6
        Features that move over the 18 months before onset and then stay. Two in three rise; the others fall.
    n_drifting : int, default=20
        Features that rise or fall by half a standard deviation a year in every patient.
    effect : float, default=1.5
        How far markers move, in standard deviations. With 0, only time tells the classes apart.
    before_onset : str, optional
        The label of the samples taken before a patient's onset. By default they are unlabelled. "stable" makes
        them controls, and any other text an auxiliary label.
    random_state : int or Generator, default=0

    Returns
    -------
    Dataset
        The target `status` is "BOS" from onset on, and "stable" in patients who never develop it. The sample
        table also has `patient`, `age`, `transplanted_at`, `sampled_at`, `stage` (0 to 3), `event` (whether the
        patient develops BOS), `ended_at` (the date of onset, or else of the last contact) and `duration` (days
        from the sample to that date; empty from onset on). The feature table gives each feature's `kind`:
        "marker", "drift" or "noise".

    Examples
    --------
    >>> data = simulate_transplant_cohort(20, 50)
    >>> data.classes, data.groups.nunique()
    (('stable', 'BOS'), 20)
    >>> data.features["kind"].value_counts().to_dict()
    {'noise': 24, 'drift': 20, 'marker': 6}
    """
    if min(n_markers, n_drifting) < 0 or n_markers + n_drifting > n_features:
        msg = f"n_markers ({n_markers}) and n_drifting ({n_drifting}) must fit in n_features ({n_features})."
        raise ValueError(msg)
    if n_patients < 4:
        msg = f"n_patients must be at least 4, so that each class has two; got {n_patients}."
        raise ValueError(msg)
    rng = generator(random_state)
    visits = _visits(n_patients, rng)
    patient, day, onset = (visits[name].to_numpy() for name in ("patient", "day", "onset"))

    kind = np.repeat(["marker", "drift", "noise"], [n_markers, n_drifting, n_features - n_markers - n_drifting])
    place = np.arange(n_features)
    values = 0.6 * rng.normal(size=(n_patients, n_features))[patient] + 0.8 * rng.normal(size=(len(day), n_features))
    progress = np.clip(1 + (day - onset) / _LEAD, 0, 1)
    values += np.outer(progress, (kind == "marker") * np.where(place % 3 == 2, -effect, effect))
    values += np.outer(day / _YEAR, (kind == "drift") * np.where(place % 2, -0.5, 0.5))
    values = values * rng.lognormal(-0.5, 0.25, n_features) + rng.normal(12, 2, n_features)

    order = rng.permutation(n_features)
    names = pd.Index([f"peak{j + 1:0{len(str(n_features))}}" for j in place], name="feature")
    samples = _sample_table(visits, before_onset)
    return Dataset(
        pd.DataFrame(values[:, order], samples.index, names),
        samples,
        features=pd.DataFrame({"kind": kind[order]}, names),
        target="status",
        positive="BOS",
        negative="stable",
        subject="patient",
        covariates=["age"],
        sampled_at="sampled_at",
        started_at="transplanted_at",
        duration="duration",
        event="event",
        notes=["Simulated data."],
    )


def _visits(n_patients: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row per visit, with times in days since the transplant. `onset` is infinite in stable patients."""
    age = rng.integers(25, 70, n_patients)
    last = rng.integers(3 * _YEAR, 6 * _YEAR, n_patients)
    risk = (age - 47) / 25 + rng.normal(size=n_patients)
    onset = np.where(risk > np.median(risk), rng.integers(_YEAR, last - _YEAR), np.inf)
    transplant = pd.Timestamp("2010-01-01") + pd.to_timedelta(rng.integers(0, 5 * _YEAR, n_patients), unit="D")
    patients = pd.DataFrame({"age": age, "last": last, "onset": onset, "transplanted_at": transplant})
    days = 90 + 182 * np.arange(12) + rng.integers(-45, 46, (n_patients, 12))
    patient, visit = np.nonzero(days < last[:, None])
    return patients.iloc[patient].assign(patient=patient, visit=visit + 1, day=days[patient, visit])


def _sample_table(visits: pd.DataFrame, before_onset: str | None) -> pd.DataFrame:
    ids = [f"P{number + 1:0{len(str(visits['patient'].max() + 1))}}" for number in visits["patient"]]
    visits = visits.set_axis([f"{patient}-{visit:02}" for patient, visit in zip(ids, visits["visit"], strict=True)])
    day, onset, start = visits["day"], visits["onset"], visits["transplanted_at"]
    event, ill, end = np.isfinite(onset), day >= onset, np.minimum(onset, visits["last"])
    columns = {
        "patient": ids,
        "status": np.where(ill, "BOS", np.where(event, np.array(before_onset, dtype=object), "stable")),
        "age": visits["age"],
        "transplanted_at": start,
        "sampled_at": start + pd.to_timedelta(day, unit="D"),
        "stage": np.clip(np.floor(1 + (day - onset) / _YEAR), 0, 3).astype(int),
        "event": event.astype(int),
        "ended_at": start + pd.to_timedelta(end, unit="D"),
        "duration": (end - day).mask(ill),
    }
    return pd.DataFrame(columns).rename_axis("sample")
