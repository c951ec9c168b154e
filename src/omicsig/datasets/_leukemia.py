"""The one real study that comes with the package."""

from importlib.resources import files
from typing import Any, Literal

import numpy as np
import pandas as pd

from omicsig._core.text import require_choice
from omicsig.dataset import Dataset

_TASKS: dict[str, dict[str, Any]] = {
    "bcr_abl": {"target": "mol.biol", "positive": "BCR/ABL", "negative": "NEG"},
    "lineage": {"target": "lineage", "positive": "T"},
    "relapse": {"duration": "rfs_days", "event": "rfs_event"},
}


def load_leukemia(task: Literal["bcr_abl", "lineage", "relapse"] = "bcr_abl", *, all_patients: bool = False) -> Dataset:
    """Gene expression in adult acute lymphoblastic leukaemia: 12,625 probe sets, as log2 RMA values.

    From Chiaretti et al., Blood 103:2771 (2004), as published in the Bioconductor package ALL by Xiaochun Li,
    under the Artistic License 2.0.

    Parameters
    ----------
    task : {"bcr_abl", "lineage", "relapse"}, default="bcr_abl"
        The BCR/ABL fusion against no known lesion (NEG) in the B lineage, 79 patients; T against B lineage, all
        128; or days from remission to relapse, for the 88 with both dates.
    all_patients : bool, default=False
        Keep all 128. Those outside the task are then unlabelled, or have an auxiliary label.

    Examples
    --------
    >>> load_leukemia()
    Dataset: 79 samples x 12,625 features
      target    mol.biol: BCR/ABL 37 (positive), NEG 42
      subjects  each sample is its own
      missing   none
    """
    require_choice("task", task, _TASKS)
    folder = files("omicsig.datasets") / "data"
    with (folder / "leukemia_samples.csv").open() as text:
        samples = pd.read_csv(text, index_col="sample", parse_dates=["date_diagnosis", "date_cr", "date_last_seen"])
    with (folder / "leukemia.npz").open("rb") as packed, np.load(packed) as arrays:
        # Ten-thousandths as three planes of bytes, lowest first, which compress better than whole numbers.
        values = np.tensordot([1.0, 2.0**8, 2.0**16], arrays["bytes"], 1).T / 10_000
        X = pd.DataFrame(values, index=samples.index, columns=arrays["probes"].astype(str))
    if task == "bcr_abl":
        samples["mol.biol"] = samples["mol.biol"].mask(
            (samples["lineage"] == "T") & (samples["mol.biol"] == "NEG"), "NEG (T lineage)"
        )
    data = Dataset(X, samples, **_TASKS[task])
    return data if all_patients else data.subset(data.labelled)
