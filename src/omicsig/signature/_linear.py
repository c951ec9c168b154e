"""A linear signature as one weighted sum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omicsig._core.arrays import Floats
from omicsig._core.operations import Affine, Branches, ColumnWise, Linear, Log, Operation, Select, Softmax, run, walk
from omicsig.signature._content import Content

INTERCEPT = "(intercept)"


@dataclass(frozen=True)
class WeightedSum:
    """Each feature is prepared on its own (imputed, logged), then weighed; `finish` is a softmax or nothing."""

    prepare: tuple[Operation, ...]
    linear: Linear
    finish: tuple[Operation, ...]


def weighted_sum(content: Content, purpose: str) -> WeightedSum:
    chain = content.operations
    start = next((place for place, step in enumerate(chain) if not _prepares(step)), len(chain))
    end = len(chain) - isinstance(chain[-1], Softmax)
    other = [step for step in walk(chain[start:end]) if not isinstance(step, Affine | Linear | Select | Branches)]
    other += [step for step in chain[:start] if isinstance(step, Log)][1:]
    if other:
        msg = f"{purpose} needs a score that is a weighted sum of the features, and this has a {other[0].kind!r} step."
        raise ValueError(msg)
    n_scores = len(content.readout.columns("score"))
    linear = _fold(chain[start:end], len(content.features), Linear(np.eye(n_scores), np.zeros(n_scores)))
    return WeightedSum(chain[:start], linear, chain[end:])


def _prepares(step: Operation) -> bool:
    return isinstance(step, Log) or (isinstance(step, ColumnWise) and step.takes_nan)


def _fold(chain: tuple[Operation, ...], n_inputs: int, after: Linear) -> Linear:
    """The one `Linear` that equals `chain` followed by `after`."""
    if not chain:
        return after
    step = chain[0]
    at_origin = step.apply(np.zeros((1, n_inputs)))[0]
    after = _fold(chain[1:], len(at_origin), after)
    weights = np.zeros((n_inputs, len(after.intercept)))
    if isinstance(step, Select):
        np.add.at(weights, step.columns, after.weights)
    elif isinstance(step, Branches):
        for branch, share in zip(step.chains, np.split(after.weights, np.cumsum(step.widths)[:-1]), strict=True):
            weights += _fold(branch, n_inputs, Linear(share, after.intercept)).weights
    elif isinstance(step, Affine):
        weights = np.reshape(step.scale, (-1, 1)) * after.weights
    elif isinstance(step, Linear):
        weights = step.weights @ after.weights
    return Linear(weights, at_origin @ after.weights + after.intercept)


def weights_table(content: Content) -> pd.DataFrame:
    form = weighted_sum(content, "A table of weights")
    columns: dict[str, Any] = dict(zip(content.readout.columns("weight"), form.linear.weights.T, strict=True))
    for step in form.prepare:
        if isinstance(step, Log):
            columns |= {"log_base": step.base, "log_offset": step.offset}
    fills: Floats = run(form.prepare, np.full((1, len(content.features)), np.nan))[0]
    if not np.isnan(fills).all():
        columns["if_missing"] = fills
    table = pd.DataFrame(columns, index=content.features.astype(object))
    table = table.join(content.panel.select_dtypes(exclude=["number", "bool"]))
    table = table.reindex([*table.index, INTERCEPT])
    table.loc[INTERCEPT, content.readout.columns("weight")] = form.linear.intercept
    table["predicted"] = [None] * len(content.features) + [content.readout.describe(".15g")]
    return table.rename_axis("feature")
