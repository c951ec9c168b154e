"""The platelet study of Best et al. (2015), healthy against lung cancer, and edgeR's answers on it."""

import functools
import json
from types import SimpleNamespace

import pandas as pd


@functools.cache
def load_platelets(shared):
    folder, answers = shared / "data" / "platelets", shared / "reference" / "swarm"
    samples = pd.read_csv(folder / "samples.csv", index_col=0).dropna(subset="split")
    all_counts = pd.read_csv(folder / "counts.csv.gz", index_col=0, low_memory=False).loc[samples.index]

    def answer(name):
        return pd.read_csv(answers / name, index_col=0)

    genes = answer("edger_genes.csv.gz")
    return SimpleNamespace(
        samples=samples,
        all_counts=all_counts,
        counts=all_counts[genes.index],
        train=(samples["split"] == "train").to_numpy(),
        genes=genes,
        answer=answer,
        scalars=json.loads((answers / "scalars.json").read_text()),
    )
