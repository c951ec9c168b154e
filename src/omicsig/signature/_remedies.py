"""Ways to do without features that a new platform does not measure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats, Mask
from omicsig._core.inputs import columns_by_name, to_matrix
from omicsig._core.operations import Affine, Impute, Linear, Select, narrow, run
from omicsig._core.text import counted
from omicsig.signature._content import Content
from omicsig.signature._linear import WeightedSum, weighted_sum

REMEDIES = ("refit", "share", "floor")


def with_floor(content: Content, kept: Mask, floor: float) -> Content:
    """`floor` stands in for the features that are not kept, and for gaps in the others."""
    source = np.maximum(np.cumsum(kept) - 1, 0)  # a lost feature copies any column, which is then zeroed
    widen = () if kept.all() else (Select(source), Affine(0.0, kept.astype(float), np.where(kept, 0.0, floor)))
    return replace(content, features=content.features[kept], operations=(Impute(floor), *widen, *content.operations))


def with_shared_weight(content: Content, kept: Mask) -> Content:
    """The lost weights are spread evenly, so that the sum stays zero."""
    form = weighted_sum(content, "missing='share'")
    weights, tied = form.linear.weights, _zero_sum_features(content, form)
    if not tied[~kept].all():
        msg = "missing='share' is for features whose weights sum to zero, and these do not. Use 'refit' or 'floor'."
        raise ValueError(msg)
    return _reweighed(content, form, kept, _shared(weights, kept, tied)[kept], form.linear.intercept)


def with_refit(content: Content, kept: Mask, old: pd.DataFrame) -> Content:
    """The weights with which the kept features best give the old platform's scores; a zero sum stays zero."""
    form = weighted_sum(content, "missing='refit'")
    if len(old) < 2 * kept.sum():
        msg = (
            f"missing='refit' needs {2 * kept.sum()} specimens to fit {counted(kept.sum(), 'weight')}; got {len(old)}. "
            "Use 'share', or train the model again without the missing features."
        )
        raise ValueError(msg)
    values = run(form.prepare, to_matrix(columns_by_name(old, content.features)))
    scores, tied = form.linear.apply(values), _zero_sum_features(content, form)
    start = _shared(form.linear.weights, kept, tied)[kept]
    centred, tied = values[:, kept] - values[:, kept].mean(axis=0), tied[kept]
    free = np.eye(len(tied)) - np.outer(tied, tied) / max(tied.sum(), 1)  # the changes that keep the sum
    residuals = scores - scores.mean(axis=0) - centred @ start
    weights = start + free @ np.linalg.lstsq(centred @ free, residuals, rcond=1e-9)[0]
    return _reweighed(content, form, kept, weights, (scores - values[:, kept] @ weights).mean(axis=0))


def _zero_sum_features(content: Content, form: WeightedSum) -> Mask:
    """All but the clinical covariates if their weights sum to zero, and else none."""
    covariates = content.panel.index[content.panel["covariate"].eq(True)] if "covariate" in content.panel else []
    measured = ~content.features.isin(covariates)
    weights = form.linear.weights[measured]
    return measured & (np.abs(weights.sum(axis=0)) <= 1e-6 * np.abs(weights).sum(axis=0)).all()


def _shared(weights: Floats, kept: Mask, tied: Mask) -> Floats:
    if (heirs := kept & tied).sum() < 2 and tied.any():
        msg = f"A zero-sum score compares features, so it needs at least two; the new platform has {heirs.sum()}."
        raise ValueError(msg)
    return weights + np.outer(heirs, weights[tied & ~kept].sum(axis=0)) / max(heirs.sum(), 1)


def _reweighed(content: Content, form: WeightedSum, kept: Mask, weights: Floats, intercept: Floats) -> Content:
    features = content.features[kept]
    panel = content.panel.reindex(features)
    per_class = dict(zip(content.readout.columns("weight"), weights.T, strict=True))
    return replace(
        content,
        features=features,
        operations=(*narrow(form.prepare, np.flatnonzero(kept))[0], Linear(weights, intercept), *form.finish),
        panel=panel.assign(**{"weight": np.linalg.norm(weights, axis=1)} | per_class),
    )
